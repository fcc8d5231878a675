"""The NLI model that the others score pairs of texts with."""
