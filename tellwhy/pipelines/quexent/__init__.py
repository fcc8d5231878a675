"""QuExEnt: a curriculum of tasks, each a table with explanations."""
