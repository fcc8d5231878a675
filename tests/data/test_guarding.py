"""No output replaces a file that the command reads, or its other output."""

import pytest

from tellwhy.data.io.guarding import guarded, note_input, note_output
from tellwhy.data.io.options import ReadOptions
from tellwhy.data.io.reading import open_source
from tellwhy.errors import TellwhyError

PREDICT = "predict rows.csv --task task.yaml"


@pytest.fixture
def files(save, tmp_path, monkeypatch):
    save("rows.csv", "amount,label\n5000,hit\n5,miss\n1,2,3\n")
    save("why.csv", "Hit if amount is above 1000.\n")
    save("task.yaml", "labels: [hit, miss]\ndefault: miss\nexplanations: why.csv\n")
    save("run.yaml", "method: quexent\ntask: task.yaml\ntrain: rows.csv\nvalidation: rows.csv\n")
    (tmp_path / "link.csv").symlink_to("rows.csv")
    monkeypatch.chdir(tmp_path)
    return {path: path.read_bytes() for path in tmp_path.iterdir()}


@pytest.mark.parametrize(
    "command",
    [
        f"{PREDICT} -o out.jsonl --rejects ./out.jsonl",
        f"{PREDICT} -o out --rejects out/aside.jsonl",
        f"{PREDICT} -o out.csv --rejects task.yaml",
        f"{PREDICT} -o out.csv --rejects why.csv",
        f"{PREDICT} -o out.csv --rejects link.csv",
        f"{PREDICT} -o why.csv --rejects aside",
        f"{PREDICT} -o link.csv --rejects aside",
        "suggest rows.csv --task task.yaml -o why.csv --rejects aside",
        "check rows.csv --task task.yaml --write task.yaml --rejects aside",
        "check rows.csv --task task.yaml --write why.csv --rejects aside",
        "check rows.csv --task task.yaml --write a.html --report a.html --rejects aside",
        "evaluate rows.csv --task task.yaml --report a.html --rejects a.html",
        "compare rows.csv task.yaml task.yaml --rejects why.csv",
        "train run.yaml -o model --rejects run.yaml",
        "train run.yaml -o model --rejects task.yaml",
    ],
)
def test_a_clash_is_refused_and_no_file_changes(tellwhy_command, files, command):
    code, _, said = tellwhy_command(*command.split())
    assert code == 2 and "would overwrite" in said
    assert {path: path.read_bytes() for path in files} == files


def test_an_earlier_rejects_file_is_replaced_and_no_other(files, tmp_path):
    for _ in range(2):
        open_source("rows.csv", ReadOptions(rejects="aside"))
    assert (tmp_path / "aside").read_text().count("\n") == 1
    with pytest.raises(TellwhyError, match="holds something else"):
        open_source("rows.csv", ReadOptions(rejects="task.yaml"))


def test_a_folder_that_is_only_added_to_may_hold_other_files(tmp_path):
    with guarded():
        note_output("--output", tmp_path)
        note_output("--report", tmp_path / "report.html")
        note_input(tmp_path / "rows.csv")
        with pytest.raises(TellwhyError, match="would overwrite the input"):
            note_output("--output", tmp_path, replaces_folder=True)
