"""The quantifier values that generated CLUES-Synthetic (Srivastava et al., 2018)."""

CLUES_SCALE: dict[str, float] = {
    "always": 0.95,
    "certainly": 0.95,
    "definitely": 0.95,
    "usually": 0.70,
    "normally": 0.70,
    "generally": 0.70,
    "likely": 0.70,
    "typically": 0.70,
    "often": 0.50,
    "sometimes": 0.30,
    "frequently": 0.30,
    "occasionally": 0.20,
    "rarely": 0.10,
    "seldom": 0.10,
    "never": 0.05,
}
