"""Tasks, the files that hold rows, benchmark importers and synthetic tasks."""
