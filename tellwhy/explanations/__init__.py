"""A sentence to its label, polarity, quantifier and condition."""
