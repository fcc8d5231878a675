"""Reading an English sentence against a table."""
