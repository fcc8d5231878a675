"""Models on the Hugging Face Hub, which are named `org/model` or `org/model@revision`."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from tellwhy.data.storage.places import Place, is_folder, on_disk

TOKEN_ADVICE = (
    "If it is a gated or private model on the Hugging Face Hub, get access to it there, "
    "and put your token in the environment variable HF_TOKEN."
)

_NAME = re.compile(r"(?P<repository>(\w[\w.-]*/)?\w[\w.-]*)(@(?P<revision>\w[\w./-]*))?")
_CONFIGS = ("config.json", "modules.json")  # every model has one of these


def is_hub_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and not is_folder(name)


def split_revision(name: str) -> tuple[str, str | None]:
    """A Hub model's repository, and its branch, tag or commit. A folder's name stays whole."""
    match = _NAME.fullmatch(name)
    return (match["repository"], match["revision"]) if match and is_hub_name(name) else (name, None)


def locate(name: str | Path, *files: str) -> tuple[str, dict[str, Any]]:
    """A model's folder or repository, and the options with which Hugging Face's loaders find it.

    They keep to the cache if it has one of the model's `files` and the Hub is out of reach or
    busy. Left to find that out, they retry every file that a model might have for minutes.
    """
    if not is_hub_name(str(name)):
        return on_disk(name), {}
    repository, revision = split_revision(str(name))
    offline = bool(_cached_commit(repository, revision, files)) and _is_out_of_reach(repository)
    return repository, {"revision": revision, "local_files_only": offline}


def pinned(name: str, ask_hub: bool = False) -> str:
    """A Hub model's name with the commit that it stands for here. Any other name stays the same.

    The commit is that of the cached model. With `ask_hub`, one that is not cached is looked up.
    """
    if not is_hub_name(name):
        return name
    import huggingface_hub as hub

    repository, revision = split_revision(name)
    commit = _cached_commit(repository, revision, _CONFIGS)
    if ask_hub and not commit:
        with suppress(Exception):  # its loader will say what is wrong, once the model is needed
            url = hub.hf_hub_url(repository, _CONFIGS[0], revision=revision)
            commit = hub.get_hf_file_metadata(url).commit_hash
    return f"{repository}@{commit}" if commit else name


def version_of(name: str) -> str:
    """Changes when the model does. A folder may be written again, so it is known by its files."""
    return Place.at(name).stamp() if is_folder(name) else pinned(name)


def was_refused(error: BaseException | None) -> bool:
    """Whether the error, or one that led to it, is the Hub asking for a token with access."""
    if error is None:
        return False
    status = getattr(getattr(error, "response", None), "status_code", None)
    return status in (401, 403) or was_refused(error.__cause__ or error.__context__)


def _cached_commit(repository: str, revision: str | None, files: tuple[str, ...]) -> str | None:
    import huggingface_hub as hub

    with suppress(ValueError):  # not a model's name, as its loader will say
        for file in files:
            path = hub.try_to_load_from_cache(repository, file, revision=revision)
            if isinstance(path, str):
                return Path(path).parent.name
    return None


@cache
def _is_out_of_reach(repository: str) -> bool:
    import huggingface_hub as hub

    try:
        hub.get_hf_file_metadata(hub.hf_hub_url(repository, "config.json"))
    except hub.errors.HfHubHTTPError as error:
        return error.response.status_code == 429 or error.response.status_code >= 500
    except Exception:  # its HTTP client's kinds change between releases
        return True
    return False
