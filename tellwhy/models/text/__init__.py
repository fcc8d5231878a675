"""What a task says of a text with no training: its rules, descriptions, names and guidelines."""
