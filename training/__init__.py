"""Training, export and rendered scenes: the part of the project that runs on a desktop."""
