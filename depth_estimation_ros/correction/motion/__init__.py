"""Depth from the camera's own motion. docs/motion.md explains it."""
