"""The built wheel, used away from the checkout. Its dependencies are this environment's."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.cluster.harness import ROOT


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("installed")
    shutil.copytree(ROOT / "tellwhy", source / "tellwhy")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--no-compile", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)
    return target


def test_it_holds_every_file_of_the_package(installed):
    def files(root):
        found = (path for path in root.glob("tellwhy/**/*") if path.is_file())
        return {path.relative_to(root) for path in found if path.suffix != ".pyc"}

    assert files(installed) == files(ROOT)


def test_its_demo_beats_the_majority_label_on_a_table_and_on_text(installed, tmp_path):
    done = subprocess.run(
        [installed / "bin/tellwhy", "demo"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(installed)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    scores = re.findall(r"rows: ([\d.]+)%\. The majority label's: ([\d.]+)%", done.stdout)
    assert len(scores) == 2 and all(float(own) > float(base) + 20 for own, base in scores)
    assert not list(tmp_path.iterdir())
