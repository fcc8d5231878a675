"""Labelling a table by rules."""
