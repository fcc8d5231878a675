import os
from pathlib import Path

import pytest


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes to a file in the test's folder, and gives its path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("TELLWHY_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set TELLWHY_DATA to the folder that holds clues/ and elv/")
    return Path(folder)
