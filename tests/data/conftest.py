import os
from pathlib import Path

import pytest

from tellwhy.data.storage.places import Place
from tests.cluster.harness import s3_server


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


@pytest.fixture(scope="session")
def s3_variables():
    with s3_server("tables") as (_, variables):
        yield variables


@pytest.fixture
def s3(s3_variables, tmp_path, monkeypatch):
    """An empty folder on a local S3 server."""
    for name, value in s3_variables.items():
        monkeypatch.setenv(name, value)
    endpoint = s3_variables["AWS_ENDPOINT_URL"].removeprefix("http://")
    options = f"region=us-east-1&scheme=http&endpoint_override={endpoint}"
    return Place.at(f"s3://tables/{tmp_path.name}?{options}")
