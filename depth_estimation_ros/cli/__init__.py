"""The `mono-depth` command: arguments and printing. Commands import late, so that --help is quick."""
