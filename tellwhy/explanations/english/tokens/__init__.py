"""A sentence as tokens, with the columns and cell values that it names."""
