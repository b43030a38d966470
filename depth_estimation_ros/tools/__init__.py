"""The work behind the commands: predict, evaluate, engine, demo and bench."""
