"""Public benchmarks, from their published layouts to task, row and run files."""
