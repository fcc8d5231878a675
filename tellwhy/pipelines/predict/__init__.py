"""Labelling and scoring rows with any model."""
