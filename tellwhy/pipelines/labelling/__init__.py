"""Using a model: predicting, scoring, checking and suggesting."""
