"""QuExEnt: labelling a table from its explanations."""
