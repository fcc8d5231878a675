"""ELV: a text classifier with an explanation bank and a generator."""
