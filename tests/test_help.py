import io

import pytest
import typer

from tellwhy import cli

COMMANDS = typer.main.get_command(cli.app).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_help_shows_every_flag_whole_within_80_columns(name, tellwhy_command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    code, shown, _ = tellwhy_command(name, "--help")
    options = [each for each in COMMANDS[name].params if each.param_type_name == "option"]
    flags = {
        flag for each in options if not each.hidden for flag in each.opts + each.secondary_opts
    }
    assert code == 0 and flags <= set(shown.replace(",", " ").split())
    assert max(map(len, shown.splitlines())) <= 80


def test_the_options_for_reading_files_have_a_section_of_their_own(tellwhy_command):
    before, after = tellwhy_command("predict", "--help")[1].split("If the input is misread:")
    assert "--explain" in before and "--encoding" in after


def test_a_label_that_stdout_cannot_encode_is_escaped(tmp_path, tellwhy_command, monkeypatch):
    (tmp_path / "rows.csv").write_text("size,label\n1,Kraków\n9,Łódź\n", "utf-8")
    task = "labels: [Kraków, Łódź]\nexplanations: [{text: Big., label: Łódź, when: size > 5}]"
    (tmp_path / "task.yaml").write_text(task, "utf-8")
    monkeypatch.setattr("sys.stdout", stdout := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert not tellwhy_command("evaluate", tmp_path / "rows.csv", "--task", tmp_path / "task.yaml")[
        0
    ]
    stdout.flush()
    assert rb"\u0141" in stdout.buffer.getvalue()
