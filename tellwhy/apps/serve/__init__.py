"""A model behind HTTP: one FastAPI app, run alone or by Ray Serve."""
