"""`mono-depth bench`, which times the back ends, the Python API, the node and the commands."""
