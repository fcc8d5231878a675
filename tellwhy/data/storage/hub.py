"""Whether to do without the Hugging Face Hub."""

from functools import cache
from pathlib import Path


def only_cached(name: str | Path, *files: str) -> bool:
    """Whether one of the model's `files` is cached, and the Hub is out of reach.

    Left to find that out, its library retries every file that a model might have for half a minute.
    """
    if Path(name).exists():
        return False
    import huggingface_hub as hub

    try:
        cached = any(type(hub.try_to_load_from_cache(str(name), file)) is str for file in files)
    except ValueError:  # not a model's name, as its loader will say
        return False
    return cached and _is_out_of_reach(str(name))


@cache
def _is_out_of_reach(name: str) -> bool:
    import huggingface_hub as hub

    try:
        hub.get_hf_file_metadata(hub.hf_hub_url(name, "config.json"))
    except Exception as error:  # its HTTP client's kinds change between releases
        return not isinstance(error, hub.errors.HfHubHTTPError)
    return False
