"""Scores the estimator against sensor depth."""
