"""What each release stored. Never record one again: add the next release beside it."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import pyarrow.fs

RELEASE = Path(__file__).parent.resolve() / "bd94995"
SECOND = RELEASE.with_name("d95dc3b")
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


def read(file, release=RELEASE):
    """A recorded file, as that release would have written it on this machine."""
    text = re.sub(r"\$STAMP\((.*?)\)", lambda found: stamp(release / found[1]), file.read_text())
    return text.replace("$RELEASE", str(release))


def recorded(name, release=RELEASE):
    return json.loads(read(release / name, release))


def restore(name, to, release=RELEASE):
    shutil.copytree(release / name, to, dirs_exist_ok=True)
    for file in (release / name).rglob("*.json"):
        (to / file.relative_to(release / name)).write_text(read(file, release))
    return to
