import shutil
from pathlib import Path

import pytest

import tellwhy
from tellwhy.data.storage.places import Place
from tellwhy.errors import TellwhyError
from tellwhy.loader.kinds import manifest_of
from tellwhy.models.saved import list_files, write_manifest

RELEASED = Path(__file__).parents[1] / "formats" / "bd94995"


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("method", ["quexent", "elv-est", "student"])
def test_a_model_with_any_file_missing_is_refused(tmp_path, method, saved_again):
    copy = shutil.copytree(RELEASED / method, tmp_path / "model")
    folder = Place.at(copy)
    labels = tellwhy.load(copy).classes_
    if saved_again:
        manifest = manifest_of(folder)
        del manifest["format"]
        write_manifest(folder, manifest.pop("method"), manifest)
    for name in list_files(folder):
        aside = (copy / name).rename(tmp_path / "aside")
        with pytest.raises(TellwhyError, match=f"lacks {name}"):
            tellwhy.load(copy)
        aside.rename(copy / name)
    (copy / "README.md").unlink(missing_ok=True)
    shutil.rmtree(copy / "run", ignore_errors=True)
    assert tellwhy.load(copy).classes_ == labels
