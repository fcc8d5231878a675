"""What a sentence concludes: its label, polarity and quantifier."""
