"""Weights that let a fit ignore outliers."""

import numpy as np

from ..arrays import Array


def biweight(errors: Array, most_nearer: Array | float, most_farther: Array | float) -> Array:
    """Tukey's weights, which fall from 1 to 0 at the limit for each sign of error. Positive is farther."""
    return (1 - (errors / np.where(errors > 0, most_farther, most_nearer)) ** 2).clip(min=0) ** 2
