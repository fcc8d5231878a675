"""What release bd94995 stored. Never record it again: add the next release beside it."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import pyarrow.fs

RELEASE = Path(__file__).parent.resolve() / "bd94995"
RUNS = RELEASE / "runs"
ROWS = {
    "quexent": RELEASE / "loans.csv",
    "search": RELEASE / "loans.csv",
    "elv-est": RELEASE / "reviews.jsonl",
    "student": RELEASE / "reviews.jsonl",
}


def stamp(folder):
    """That release's hash of a model's paths, sizes and times."""
    items = pyarrow.fs.LocalFileSystem().get_file_info(
        pyarrow.fs.FileSelector(str(folder), recursive=True)
    )
    files = sorted((item.path, item.size, item.mtime_ns) for item in items if item.is_file)
    return hashlib.sha256(repr(files).encode()).hexdigest()[:16]


def read(file):
    """A recorded file, as that release would have written it on this machine."""
    text = re.sub(r"\$STAMP\((.*?)\)", lambda found: stamp(RELEASE / found[1]), file.read_text())
    return text.replace("$RELEASE", str(RELEASE))


def recorded(name):
    return json.loads(read(RELEASE / name))


def restore(name, to):
    shutil.copytree(RELEASE / name, to, dirs_exist_ok=True)
    for file in (RELEASE / name).rglob("*.json"):
        (to / file.relative_to(RELEASE / name)).write_text(read(file))
    return to
