"""Random histories, played against a plain model of what the answers should be."""

import csv
import json
import random
from dataclasses import replace

import pytest

from tellwhy.apps.suggest.choosing import at_random
from tellwhy.apps.suggest.filled_in import add_sheet
from tellwhy.data.io.reading import open_source
from tests.answers.stores import store_with

PEOPLE = ("first", "second")


class History:
    """The model is `given`: for each row, the answers that are not undone, the oldest first."""

    def __init__(self, folder, seed):
        self.folder, self.path, self.chance = folder, folder / "answers.jsonl", random.Random(seed)
        self.kind = ("text", "table with ids", "table")[seed % 3]
        self.labels, self.renamed, self.sheets = ["a", "b", "c", "d"], {}, []
        self.given = {number: [] for number in range(12)}
        self.export()

    def today(self, label):
        return self.today(self.renamed[label]) if label in self.renamed else label

    def voices(self, number):
        voices = {}
        for name, label, settles in self.given[number]:
            voices = ({} if settles else voices) | {name: self.today(label)}
        return voices

    def reopen(self):
        """Each person has a store of their own on the one file."""
        task = {"labels": self.labels, "renamed": self.renamed}
        task["explanations"] = [{"text": "Rich.", "label": self.labels[0], "when": "income > 5"}]
        self.stores = {
            name: store_with(self.path, self.rows, task, self.kind == "text") for name in PEOPLE
        }
        self.keys = dict(zip(self.numbers, self.stores["first"].pool.rows.keys, strict=True))

    def export(self):
        chance = self.chance
        self.numbers = chance.sample(range(12), chance.randint(9, 12))
        names = [
            "text",
            "income",
            *["id"] * (self.kind != "table"),
            *chance.sample(["x", "y"], chance.randint(0, 2)),
        ]
        chance.shuffle(names)
        space, income = chance.choice(["", " "]), chance.choice([float, "{}.00".format, str])
        cells = (
            {
                "text": f"the row number {n}{space}",
                "income": income(n),
                "id": n,
                "x": n % 2,
                "y": "same",
            }
            for n in self.numbers
        )
        self.rows = [{name: row[name] for name in names} for row in cells]
        self.reopen()

    def pick(self):
        name, number = self.chance.choice(PEOPLE), self.chance.choice(self.numbers)
        self.stores[name].refresh()
        return name, number, self.stores[name]

    def answer(self):
        (name, number, store), label = self.pick(), self.chance.choice(self.labels)
        key, voices = self.keys[number], self.voices(number)
        answer = store.answer(key, next(store.pool.cells([key])), label, "", name, True)
        settles = len(set(voices.values())) > 1
        store.add([replace(answer, settles=tuple(voices) if settles else ())])
        self.given[number].append((name, label, settles))

    def undo(self):
        name, number, store = self.pick()
        if name in self.voices(number):
            store.undo(self.keys[number], name, blind=False)
            own = [at for at, each in enumerate(self.given[number]) if each[0] == name]
            del self.given[number][own[-1]]

    def rename(self):
        old = self.labels.pop(self.chance.randrange(len(self.labels)))
        self.renamed[old] = f"label {len(self.renamed)}"
        self.labels.append(self.renamed[old])
        self.reopen()

    def merge_labels(self):
        if len(self.labels) > 2:
            old = self.labels.pop()
            self.renamed[old] = self.chance.choice(self.labels)
            self.reopen()

    def fill_in_a_sheet(self):
        name, _, store = self.pick()
        if all(map(store.is_answered, store.pool.positions)):
            return
        rows = [
            row | {"label": self.chance.choice(self.labels)}
            for row in at_random(store, 2).to_pylist()
        ]
        with (sheet := self.folder / f"{len(self.sheets)}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        numbers = [int(row["text"].split()[-1]) for row in rows]
        assert add_sheet(open_source(sheet), store, name) == len(rows)
        for number, row in zip(numbers, rows, strict=True):
            self.given[number].append((name, row["label"], False))
        self.sheets.append((sheet, name, numbers))

    def import_a_sheet_again(self):
        for sheet, name, numbers in self.chance.sample(self.sheets, min(len(self.sheets), 1)):
            if set(numbers) & set(self.numbers):
                self.stores[name].refresh()
                assert add_sheet(open_source(sheet), self.stores[name], name) == 0

    def merge_branches(self):
        """A merge may put the lines in any order, and repeat some."""
        lines = self.path.read_text().split("\n") if self.path.exists() else []
        lines += self.chance.sample(lines, len(lines) // 4)
        self.path.write_text("\n".join(self.chance.sample(lines, len(lines))))

    def kill(self):
        line = json.dumps({"row": self.rows[0], "label": self.labels[0]})
        with self.path.open("a") as file:
            file.write("\n" + line[: self.chance.randrange(1, len(line))])
        self.reopen()

    def check(self):
        wanted = {n: set(own.values()) for n in self.given if (own := self.voices(n))}
        for store in self.stores.values():
            store.refresh()
            found = {key: [each] for key, each in store.persons.items()} | store.disputed
            numbers = {key: int(own[0].row["text"].split()[-1]) for key, own in found.items()}
            labels = {key: {self.today(each.label) for each in own} for key, own in found.items()}
            assert {numbers[key]: labels[key] for key in found} == wanted and len(found) == len(
                wanted
            )
            assert all(self.keys[n] == key for key, n in numbers.items() if n in self.keys)


@pytest.mark.parametrize("seed", range(30))
def test_no_answer_is_lost_moved_or_reverted(tmp_path, seed):
    history = History(tmp_path, seed)
    steps = [
        *[history.answer] * 7,
        *[history.undo, history.import_a_sheet_again] * 2,
        *[history.rename, history.merge_labels, history.export, history.fill_in_a_sheet],
        *[history.merge_branches, history.kill],
    ]
    for _ in range(50):
        history.chance.choice(steps)()
        history.check()
