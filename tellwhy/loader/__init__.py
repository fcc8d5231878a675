"""From what a user names, a model and a task, to a model."""
