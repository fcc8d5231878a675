import pytest

from tellwhy.data.storage.places import Place
from tellwhy.data.storage.versions import _s3, read_versioned, remove_if, write_if


@pytest.fixture(params=["disk", "s3"])
def file(request, tmp_path):
    return (Place.at(tmp_path) if request.param == "disk" else request.getfixturevalue("s3")) / "f"


def test_only_the_holder_of_the_latest_version_changes_a_file(file):
    assert read_versioned(file) is None
    assert write_if(file, b"early", '"none"') is None
    first = write_if(file, b"one", None)
    assert write_if(file, b"late", None) is None
    assert read_versioned(file) == (b"one", first)
    second = write_if(file, b"two", first)
    assert write_if(file, b"stale", first) is None
    assert not remove_if(file, first)
    assert file.read() == file.read(final=True) == b"two"
    assert remove_if(file, second)
    assert not file.exists()


def test_a_put_has_no_checksum_that_googles_endpoint_would_refuse(s3):
    sent = []
    with _s3(s3 / "f") as (client, _):
        note = lambda request, **_: sent.extend(request.headers)  # noqa: E731
        client.meta.events.register("before-send.s3.PutObject", note)
    assert write_if(s3 / "f", b"one", None)
    assert "If-None-Match" in sent and not [name for name in sent if "checksum" in name.lower()]
