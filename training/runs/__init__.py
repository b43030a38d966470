"""A run's folder: its checkpoint, its log, and the weights that it starts from."""
