"""Recorded input: bags, RGB-D data sets, pictures and videos."""
