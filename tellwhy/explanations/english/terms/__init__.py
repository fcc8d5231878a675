"""Rules for what is worked out from cells: arithmetic, time, sizes and statistics."""
