"""Sources that score a text for each label, and the combiner that weighs them."""
