"""Reading and writing rows and settings."""
