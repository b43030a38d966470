"""Cameras, calibrations, mounts, transforms and projection."""
