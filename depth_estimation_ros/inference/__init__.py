"""The model file, the network, and the runtimes that run it."""
