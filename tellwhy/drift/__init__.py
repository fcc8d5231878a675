"""Summaries of the rows that a model was made from, and how a batch differs from them."""
