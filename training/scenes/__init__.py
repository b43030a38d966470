"""Rendered RGB-D scenes at real size, seen from robots' viewpoints. See docs/scenes.md."""

from .dataset import render_dataset
from .kinds import KINDS

__all__ = ["KINDS", "render_dataset"]
