"""When a sentence applies: its condition, as a tree."""
