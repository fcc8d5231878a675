import html
import json
import os
import re
import shutil
import subprocess

import pytest

from tests import tickets

HOSTILE = "<script>document.title='ran'</script><img src=x> $a_{$"


@pytest.fixture
def files(tmp_path):
    """Income decides, but for the last row, whose label is wrong."""
    rows = [
        {"income": n, "note": HOSTILE, "label": "yes" if n > 50 else "<b>no"} for n in range(99)
    ]
    rows.append({"income": 99, "note": HOSTILE, "label": "<b>no"})
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    explanations = [{"text": HOSTILE, "label": "yes", "when": "income > 50"}]
    task = {"labels": ["yes", "<b>no"], "explanations": explanations}
    (tmp_path / "task.yaml").write_text(json.dumps(task))
    return [tmp_path / "rows.json", "--task", tmp_path / "task.yaml", "--report"]


def cells(page, heading):
    section = page.partition(f"<h2>{heading}</h2>")[2].partition("</section>")[0]
    return [re.findall(r"<td[^>]*>(.*?)</td>", row, re.S) for row in section.split("<tr>")[2:]]


def test_an_evaluation_shows_what_happened(tellwhy_command, files, tmp_path):
    assert tellwhy_command("evaluate", *files, tmp_path / "report.html")[0] == 0
    page = (tmp_path / "report.html").read_text()
    assert cells(page, "Confusion matrix") == [["yes", "48", "0"], ["&lt;b&gt;no", "1", "51"]]
    assert cells(page, "Precision against coverage")[0] == ["0.0", "100.0%", "99.0%"]
    [mistake] = cells(page, "The most confident mistakes")
    assert mistake[0] == "100" and mistake[4].endswith("(income: 99)")
    assert cells(page, "Attention by explanation")[0][1:] == ["100.0%", "100.0%"]


@pytest.mark.parametrize(("command", "charts"), [("evaluate", 2), ("check", 0)])
def test_in_a_browser_users_text_stays_text_and_nothing_is_fetched(
    tellwhy_command, files, tmp_path, command, charts
):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on PATH")
    assert tellwhy_command(command, *files, tmp_path / "report.html")[0] == 0
    quiet = ["background-networking", "component-update", "sync", "gpu", "quic"]
    options = [f"--disable-{name}" for name in quiet] + ["--no-sandbox"] * (os.geteuid() == 0)
    options += ["--headless", "--no-first-run", f"--user-data-dir={tmp_path}/profile"]
    options += ["--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom"]
    shown = subprocess.run(
        [browser, *options, (tmp_path / "report.html").as_uri()],
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    assert "&lt;script&gt;" in shown and "<script" not in shown and "<b>" not in shown
    assert re.findall(r'<img [^>]*src="(.{5})', shown) == ["data:"] * charts


def test_a_report_can_overwrite_no_input(tellwhy_command, files):
    before = files[0].read_text()
    code, _, error = tellwhy_command("evaluate", *files, files[0])
    assert code == 2 and "must end in .html" in error and files[0].read_text() == before


def test_several_labels_a_row_are_scored_and_reported(tellwhy_command, tmp_path):
    """Row 4 lacks the label that a rule gives it, and has one that no rule does."""
    rows = "size,age,tags\n9,9,big|old\n9,1,big\n1,9,old\n9,1,rare\n1,1,[]\n1,1,\n"
    (tmp_path / "rows.csv").write_text(rows)
    task = {"labels": ["big", "old", "rare"], "target": "tags", "multi_label": True}
    task["separator"] = "|"
    task["explanations"] = ["If size is above 5, it is big.", "If age is above 5, it is old."]
    (tmp_path / "task.yaml").write_text(json.dumps(task))
    command = ["evaluate", tmp_path / "rows.csv", "--task", tmp_path / "task.yaml"]
    code, shown, errors = tellwhy_command(*command, "--report", tmp_path / "report.html")
    assert code == 0, errors
    assert "Micro-F1 80.0%" in shown and "80.0% of them have every label right" in shown
    assert "Write []" in errors
    page = (tmp_path / "report.html").read_text()
    assert cells(page, "The commonest mix-ups") == [["rare", "big", "1"]]
    [mistake] = cells(page, "The most confident mistakes")
    assert mistake[:3] == ["4", "rare", "big"]


@pytest.mark.parametrize("multi_label", [False, True])
def test_self_training_is_reported_by_round_and_explanation(
    tellwhy_command, word_encoder, tmp_path, multi_label
):
    right = 'Texts that contain "parcel" are almost always delivery.'
    wrong = 'Texts that contain "parcel" are often billing.'
    task = {**tickets.TASK, "explanations": [right, wrong], "multi_label": multi_label}
    (tmp_path / "task.yaml").write_text(json.dumps(task))
    tickets.write(tmp_path / "pool.jsonl", tickets.rows(150))
    run = {"method": "elv-est", "task": "task.yaml", "pool": "pool.jsonl"}
    run |= {"retrieval": {"model": word_encoder}, "predictor": {"entailment": False}}
    (tmp_path / "run.yaml").write_text(json.dumps(run))
    command = ["train", tmp_path / "run.yaml", "-o", tmp_path / "model", "linear.training.steps=25"]
    code, _, errors = tellwhy_command(*command, "--report", tmp_path / "report.html")
    assert code == 0, errors
    page = html.unescape((tmp_path / "report.html").read_text())
    rounds = json.loads((tmp_path / "model/run/metrics.json").read_text())["rounds"]
    assert [row[1] for row in cells(page, "Rounds")] == [str(r["accepted"]) for r in rounds]
    labelled = [str(each["explanations"][0]["labelled"]) for each in rounds[1:]]
    assert cells(page, "Rows labelled by each explanation")[0] == [right, *labelled]
    assert [row[0] for row in cells(page, "Pseudo-labels")] == list(tickets.WORDS)
    if not multi_label:
        [disputed] = cells(page, "Explanations that the model came to disagree with")
        assert disputed[0] == wrong and "disagrees" in disputed[2]
        assert sum(int(row[1]) for row in cells(page, "Pseudo-labels")) == rounds[1]["accepted"]
