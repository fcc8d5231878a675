"""Searching a run's settings."""
