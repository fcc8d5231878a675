"""A task, and its rows' labels and texts."""
