"""The search space of each method, as data."""
