"""Two tasks or models over the same rows: what moved, why, and whether it is better."""
