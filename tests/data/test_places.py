import pytest

from tellwhy.data.storage.places import Place


@pytest.mark.parametrize(
    "uri",
    [
        "abfs://box@account.dfs.core.windows.net/models/first",
        "abfs://account.blob.core.windows.net/box/models/first/",
        "abfs://account@box/models/first",
    ],
)
def test_every_form_of_an_azure_uri_names_the_same_container(uri):
    place = Place.at(uri)
    assert (place.scheme, place.path) == ("abfs://account@", "box/models/first")
    assert Place.at(str(place)) == place
