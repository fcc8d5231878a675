"""A distilled model, which labels in one pass of an int8 encoder."""
