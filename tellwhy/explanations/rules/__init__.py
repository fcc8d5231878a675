"""Conditions as trees: evaluating them, printing them and counting their votes."""
