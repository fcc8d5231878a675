"""What each release stored. Never record one again: add the next release beside it.

Weights that several models share are links into `encoders/`.
"""

import json
import shutil
from pathlib import Path

HERE = Path(__file__).parent.resolve()
FIRST, SECOND, THIRD = RELEASES = [HERE / name for name in ("bd94995", "d95dc3b", "1d84d0c")]


def lines_of(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def restore(release, name, to):
    """Copies a recorded folder, as that release would have written it on this machine."""
    shutil.copytree(release / name, to, dirs_exist_ok=True)
    for file in to.rglob("run.json"):
        file.write_text(file.read_text().replace("$RELEASE", str(release)))
    return to
