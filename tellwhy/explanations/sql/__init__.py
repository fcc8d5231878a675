"""A task's rules as one SQL expression."""
