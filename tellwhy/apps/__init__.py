"""What people use around a model."""
