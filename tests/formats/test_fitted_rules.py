"""Fitted rules as format 3 stores them. Never regenerate the manifest: add the next format's."""

from pathlib import Path

import tellwhy

USUAL = {"sales": 20, "cost": 20, "paid": False, "note": "ok", "ordered": "2026-12-01", "team": "b"}


def test_each_stored_rule_decides_its_row():
    changes = [
        {"cost": 1},
        {"note": "Rush it", "ordered": "2026-11-01"},
        {"sales": 55, "team": "a"},
        {"note": None},
        {"sales": 70},
        {"sales": 60},
    ]
    model = tellwhy.load(Path(__file__).parent / "3/rules")
    results = model.explain([USUAL | change for change in changes])
    assert [(row["prediction"], row["explanation"][:6]) for row in results] == [
        ("reject", "Rule 1"),
        ("review", "Rule 2"),
        ("review", "Rule 3"),
        ("reject", "Rule 4"),
        ("review", "Review"),
        ("approve", "Everyt"),
    ]
