"""Starts the real node and plays a camera to it, for the demo, benchmarks and tests."""
