"""Cells that list several values, and a word that is sought in the wrong column."""

import pytest

import tellwhy


def lots(separator):
    cells = ["peanut", f"peanut{separator}gluten", "gluten", "milk"] * 10
    return [{"Lot #": f"L{2600 + at}", "Allergens": cell} for at, cell in enumerate(cells)]


def task(sentence):
    return {"labels": ["hold", "release"], "explanations": [sentence], "default": "release"}


@pytest.mark.parametrize("separator", [";", " | ", ", "])
def test_a_value_is_met_by_a_cell_that_lists_it(separator):
    def held(sentence):
        return [label == "hold" for label in tellwhy.predict(lots(separator), task(sentence))[:4]]

    assert held("Hold lots with gluten.") == [False, True, True, False]
    assert held("Hold lots without peanut.") == [False, False, True, True]


def test_a_name_with_a_comma_is_no_list():
    rows = [{"city": city} for city in ["Paris", "Paris, Texas", "Lyon"] * 10]
    assert tellwhy.predict(rows, task("Hold if city is Paris."))[:2] == ["hold", "release"]


def test_a_value_of_one_column_is_not_sought_among_the_ids():
    with pytest.raises(tellwhy.TellwhyError, match="is unread"):
        tellwhy.predict(lots(";"), task("Hold lots containing peanut."))


def test_a_model_fitted_on_iso_dates_follows_a_file_that_puts_the_day_first(tmp_path):
    fitted = tellwhy.load(task=task("Hold if due is before 1 June 2026.")).fit(
        [{"due": f"2026-{month:02}-15"} for month in range(1, 13)]
    )
    (file := tmp_path / "rows.csv").write_text("due,n\n27/11/2026,1\n02/10/2026,2\n10/02/2026,3\n")
    assert fitted.predict(file) == ["release", "release", "hold"]
