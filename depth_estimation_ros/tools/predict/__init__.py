"""Depth for files and bags."""
