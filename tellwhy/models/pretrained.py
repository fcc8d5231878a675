"""Loading Hugging Face models."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from tellwhy.data.storage.hub import only_cached
from tellwhy.data.storage.places import on_disk
from tellwhy.errors import TellwhyError


def default_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def loading(name: str | Path) -> Iterator[None]:
    """Keep the hub's chatter off the terminal, and turn its many errors into one of ours."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except TellwhyError:
        raise
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise TellwhyError(
            f"Cannot load the model '{name}': {cause} "
            "Give a model's folder or its name on the Hugging Face Hub."
        ) from None


def load_pretrained(kind: Any, name: str | Path, **options: Any) -> tuple[Any, Any]:
    """A model, in fp32 and ready to score, and its tokenizer. No code of theirs is run."""
    # On a GPU, transformers would otherwise fetch compiled layers from the Hub and run them.
    options |= {"trust_remote_code": False, "use_kernels": False}
    options["local_files_only"] = only_cached(name, "config.json")
    with loading(name):
        model = kind.from_pretrained(on_disk(name), dtype=torch.float32, **options)
    return model.eval(), load_tokenizer(name)


def load_tokenizer(name: str | Path) -> Any:
    offline = only_cached(name, "tokenizer_config.json", "tokenizer.json")
    with loading(name):
        return transformers.AutoTokenizer.from_pretrained(
            on_disk(name), trust_remote_code=False, local_files_only=offline
        )


def save_pretrained(model: Any, tokenizer: Any, folder: Path) -> None:
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
