"""Training a fast student of any model."""
