"""What can be shown on Linux of how tellwhy fares elsewhere."""

import json
import os
import subprocess
import sys

# Libraries have their own branches for Windows, so only tellwhy's modules are denied anything.
AS_ON_WINDOWS = """
import builtins, os, signal, sys, types

LACKS = {
    "os": "uname fork getuid geteuid getpgid killpg setsid nice pread statvfs sysconf "
    "sched_getaffinity",
    "signal": "SIGKILL SIGHUP SIGPIPE SIGALRM SIGUSR1 SIGCHLD alarm setitimer",
}
ABSENT = {"deepspeed", "fcntl", "grp", "pwd", "resource", "termios", "uvloop"}
real_import, poorer = builtins.__import__, {}
for name, lacking in LACKS.items():
    poorer[name] = types.ModuleType(name)
    vars(poorer[name]).update(vars(sys.modules[name]))
    for key in lacking.split():
        vars(poorer[name]).pop(key, None)

def importing(name, scope=None, *more, **named):
    if (scope or {}).get("__name__", "").startswith("tellwhy"):
        if name in ABSENT:
            raise ModuleNotFoundError(name)
        if name in poorer:
            return poorer[name]
    return real_import(name, scope, *more, **named)

builtins.__import__ = importing
from tellwhy.cli import main

for command in ("predict rows.json -o out.csv --explain", "evaluate rows.json", "check rows.json"):
    sys.argv = ["tellwhy", *command.split(), "--task", "task.yaml"]
    try:
        main()
    except SystemExit as stop:
        assert not stop.code
"""


def test_rules_label_without_unix_calls_and_with_windows_encodings(tmp_path):
    rows = [{"people": n, "label": "Łódź" if n > 5 else "Köln"} for n in range(10)]
    task = "labels: [Łódź, Köln]\nexplanations:\n  - If people is above 5, it is Łódź.\n"
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    (tmp_path / "task.yaml").write_text(task, "utf-8")
    legacy = {
        "PYTHONIOENCODING": "cp1252",
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
    }
    done = subprocess.run(
        [sys.executable, "-c", AS_ON_WINDOWS],
        cwd=tmp_path,
        env=os.environ | legacy,
        capture_output=True,
        encoding="cp1252",
    )
    assert done.returncode == 0, done.stderr
    assert "Accuracy 100.0%" in done.stdout
    assert (tmp_path / "out.csv").read_text("utf-8").count(",Łódź,Łódź,") == 4
