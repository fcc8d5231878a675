import json
from pathlib import Path

import pytest

from tellwhy.data.datasets.importers import common
from tellwhy.data.datasets.importers.clues import import_clues
from tellwhy.data.datasets.importers.elv import import_elv
from tellwhy.data.datasets.importers.tacred import import_tacred
from tellwhy.data.task.definition import load_task
from tellwhy.errors import TellwhyError

TEXT_FILES = ("explained", "seeds", "train", "pool", "validation", "test")


def rows_of(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@pytest.fixture
def clues(save, tmp_path):
    for number in (96, 97):
        folder = f"clues/synthetic/combined_suite/task_{number}"
        save(f"{folder}/description.jsonl", '{"labels": ["zib", "not zib"]}')
        sentence = "If a not equal to 1 OR b equal to x , then it is often zib."
        save(f"{folder}/explanations.csv", f'"{sentence}"\r\n\r\n')
        for split in ("train", "valid", "test"):
            save(f"{folder}/{split}.jsonl", '{"a": 1, "b": "x", "kind": "zib"}')
    real = {
        "wine": {"Hue": 1.2, "lbl": 2.0, "target_key": ["1.0", "2.0"]},
        "dry-bean": {"Area": 5, "lbl": "small", "target_key": ["small", "large"]},
        "made-up": {"Tall": "Yes", "lbl": "No", "target_key": ["Yes", "No"]},
    }
    for name, row in real.items():
        for split in ("dev", "test"):
            save(f"clues/real/{name}/processed_data/{split}.jsonl", json.dumps(row))
    explanations = {name: {"all_exps": ["Small ones are rare.", " "]} for name in real}
    save("clues/real_explanations.json", json.dumps(explanations))
    flag = {"0": "No", "1": "Yes"}
    meanings = {"made-up": {"Wet": flag, "flooded": flag, "Tall": flag}}
    save("clues/real_tasks_semantics_remap.json", json.dumps(meanings))
    return tmp_path / "clues"


def test_clues_tasks_land_in_their_groups(clues, save, tmp_path, monkeypatch):
    monkeypatch.setattr(common, "_RUNS", save("runs/clues/run.yaml", "seed: 1").parents[1])
    out = tmp_path / "out"
    assert import_clues(clues, out) == 5
    tasks = {p.parent.relative_to(out).as_posix(): load_task(p) for p in out.rglob("task.yaml")}
    assert {name: task.target for name, task in tasks.items()} == {
        "synthetic/seen/task_96": "kind",
        "synthetic/novel/task_97": "kind",
        "real/development/wine": "label",
        "real/seen/dry-bean": "label",
        "real/novel/made-up": "flooded",
    }
    assert tasks["synthetic/seen/task_96"].tags == {
        "classes": "binary",
        "negation": "clause",
        "structure": "conjunction",
        "quantified": "yes",
    }
    assert rows_of(out / "real/development/wine/validation.jsonl") == [{"Hue": 1.2, "label": "2.0"}]
    assert not (out / "real/development/wine/train.jsonl").exists()
    assert (out / "run.yaml").read_text() == "seed: 1"


def test_a_broken_clues_file_is_named_and_nothing_is_left(clues, save, tmp_path):
    save("clues/real/wine/processed_data/test.jsonl", "{oops")
    with pytest.raises(TellwhyError, match=r"wine.*test\.jsonl is not laid out as published"):
        import_clues(clues, tmp_path / "new" / "out")
    assert not (tmp_path / "new").exists()


def test_an_importer_never_writes_over_its_source(clues):
    with pytest.raises(TellwhyError, match="already holds"):
        import_clues(clues, clues)


@pytest.mark.parametrize("importer", [import_clues, import_elv, import_tacred])
@pytest.mark.parametrize("source", [".", "missing"])
def test_a_wrong_source_says_what_to_give(tmp_path, importer, source):
    with pytest.raises(TellwhyError, match="Give "):
        importer(tmp_path / source, tmp_path / "out")


def save_elv(save, record, **special):
    for name in ("exp", "labeled", "train_data", "unlabeled", "valid_data", "test_data"):
        path = save(f"elv/any_{name}.json", json.dumps([special.get(name, record)]))
    return path.parent


def test_aspect_rows(save, tmp_path):
    record = {"id": "1", "sent": "The $T$ is loud.", "term": "fan", "label": -1}
    explained = {"sent": "My AT&T T works.", "term": "modem", "label": 1, "exp": "After $T$: works"}
    source = save_elv(save, record, exp=explained, labeled=record | {"label": 2})
    out = tmp_path / "out"
    assert import_elv(source, out) == dict.fromkeys(TEXT_FILES, 1)
    files = {name: rows_of(out / f"{name}.jsonl")[0] for name in TEXT_FILES}
    assert files["pool"] == {"id": "pool-1", "text": "The fan is loud.", "aspect": "fan"}
    assert files["seeds"]["label"] == files["test"]["label"] == "negative"
    assert files["explained"]["text"] == "My AT&T modem works."
    assert files["explained"]["explanation"] == "After T: works"
    task = load_task(out / "task.yaml")
    assert (task.fallback, task.metric, task.labels["neutral"]) == ("neutral", "macro-f1", None)


def test_relation_rows(save, tmp_path):
    relation = "Instrument-Agency(e2,e1)"
    record = {"sent": "A SUBJ-TITLE -LRB- ok -RRB- swings OBJ-O OBJ-O .", "rel": relation}
    seed = {"sent": "A SUBJ-O -LRB- ok -RRB- swings OBJ-O .", "rel": relation}
    import_elv(
        save_elv(save, record, exp=record | {"exp": "It swings"}, labeled=seed), tmp_path / "o"
    )
    texts = {rows_of(tmp_path / "o" / f"{name}.jsonl")[0]["text"] for name in TEXT_FILES}
    assert texts == {"A SUBJ (title) ( ok ) swings OBJ ."}
    task = load_task(tmp_path / "o" / "task.yaml")
    assert task.labels == {"no_relation": None, relation: "The SUBJ uses the OBJ."}
    assert (task.fallback, task.metric) == ("no_relation", "micro-f1")


def test_tacred_asks_for_explanations_and_then_takes_them(save, tmp_path, caplog):
    def record(verb, relation):
        return {
            "token": ["Ada", "Moss", verb, "Northwind", "-LRB-", "UK", "-RRB-"],
            "relation": relation,
            **{"subj_start": 0, "subj_end": 1, "subj_type": "PERSON"},
            **{"obj_start": 3, "obj_end": 3, "obj_type": "ORGANIZATION"},
        }

    records = [record(verb, "per:employee_of") for verb in ("joined", "serves")]
    for name in ("train", "dev", "test"):
        save(f"tacred/data/json/{name}.json", json.dumps([*records, record("saw", "no_relation")]))
    out = tmp_path / "out"
    counts = import_tacred(tmp_path / "tacred", out)
    assert counts == {"train": 3, "validation": 3, "test": 3, "seeds": 2, "pool": 1}
    assert rows_of(out / "pool.jsonl") == [
        {"id": "pool-1", "text": "SUBJ (person) serves OBJ (organization) ( UK )"}
    ]
    assert load_task(out / "task.yaml").labels["per:employee_of"] == "SUBJ works for OBJ."
    assert "tacred_exp.json" in caplog.text

    explained = {"sent": "SUBJ-PERSON wed OBJ-PERSON", "rel": "per:spouse", "exp": "It says wed"}
    save("tacred/data/json/tacred_exp.json", json.dumps([explained]))
    import_tacred(tmp_path / "tacred", out)
    assert rows_of(out / "explained.jsonl")[0]["explanation"] == "It says wed"
    assert "per:spouse" in load_task(out / "task.yaml").labels


def check_text_set(folder, names):
    task = load_task(folder / "task.yaml")
    files = {name: rows_of(folder / f"{name}.jsonl") for name in names}
    rows = [row for file in files.values() for row in file]
    assert len({row["id"] for row in rows}) == len(rows)
    assert all(row.get("aspect", "") in row["text"] for row in rows)
    assert not any("label" in row for row in files.pop("pool"))
    assert all(row["label"] in task.labels for file in files.values() for row in file)
    return task, files, rows


def test_the_shipped_reviews():
    folder = Path(__file__).parents[2] / "examples" / "reviews"
    _, files, rows = check_text_set(folder, set(TEXT_FILES) - {"train"})
    assert len({row["text"] for row in rows}) == len(rows)
    for row in files["explained"]:
        quoted = row["explanation"].split('"')[1::2]
        assert quoted and all(words in row["text"] for words in quoted)


@pytest.mark.parametrize(
    ("name", "labels", "tests"), [("restaurants", 3, 1120), ("semeval", 19, 2715)]
)
def test_the_published_elv_data(public_data, tmp_path, name, labels, tests):
    import_elv(public_data / "elv" / name, tmp_path)
    task, files, rows = check_text_set(tmp_path, TEXT_FILES)
    assert (len(task.labels), len(files["test"])) == (labels, tests)
    assert not any(mark in row["text"] for row in rows for mark in ("$T$", "SUBJ-", "-LRB-"))


def test_the_published_clues_data(public_data, tmp_path):
    import_clues(public_data / "clues", tmp_path)
    groups = ("synthetic/seen", "synthetic/novel", "real/seen", "real/development")
    assert [len(list((tmp_path / group).iterdir())) for group in groups] == [96, 48, 14, 6]
    assert load_task(tmp_path / "real/development/stroke-prediction/task.yaml").target == "stroke"
    for folder in tmp_path.glob("real/*/*"):
        task = load_task(folder / "task.yaml")
        assert {row[task.target] for row in rows_of(folder / "test.jsonl")} <= set(task.labels)
