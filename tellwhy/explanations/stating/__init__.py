"""The parts of the `when:` language below its logic: names, formulas and values."""
