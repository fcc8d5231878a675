"""Loading Hugging Face models."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from tellwhy.data.storage.hub import TOKEN_ADVICE, locate, was_refused
from tellwhy.errors import TellwhyError
from tellwhy.machine import has_reserved_gpu, may_use_gpu
from tellwhy.models.gpus import gpu_problem, usable_gpus


def default_device() -> torch.device:
    """The GPU, if there is one that this process may use. One that it reserved must work."""
    if not may_use_gpu():
        return torch.device("cpu")
    if has_reserved_gpu() and (problem := gpu_problem()):
        raise TellwhyError(
            f"A worker on {socket.gethostname()} was given a GPU, and torch cannot use it: "
            f"{problem.rstrip('.')}. Mend that node, or keep to CPUs with gpus=0 or --gpus 0."
        )
    return visible_gpu() or torch.device("cpu")


def visible_gpu() -> torch.device | None:
    if not usable_gpus():
        return None
    # From 2.13 some products go to Triton, which needs a C compiler (pytorch issue 196977).
    if (native := getattr(torch.backends, "python_native", None)) and native.triton.enabled:
        native.triton.disable()
    return torch.device("cuda")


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
        if str(name).startswith((".", "/")) and not Path(name).exists():
            cause = "there is no such folder."
        advice = "Give a model's folder or its name on the Hugging Face Hub."
        if was_refused(error):
            advice += f" {TOKEN_ADVICE}"
        raise TellwhyError(f"Cannot load the model '{name}': {cause} {advice}") from None


def load_pretrained(kind: Any, name: str | Path, **options: Any) -> tuple[Any, Any]:
    """A model, in fp32 and ready to score, and its tokenizer. No code of theirs is run."""
    # On a GPU, transformers would otherwise fetch compiled layers from the Hub and run them.
    options |= {"trust_remote_code": False, "use_kernels": False}
    with loading(name):
        source, where = locate(name, "config.json")
        model = kind.from_pretrained(source, dtype=torch.float32, **where, **options)
    return model.eval(), load_tokenizer(name)


def is_transformer(name: str) -> bool:
    """A static model of sentence-transformers is none."""
    source, where = locate(name, "config.json")
    try:
        transformers.AutoConfig.from_pretrained(source, trust_remote_code=False, **where)
    except (OSError, ValueError):
        return False
    return True


def load_tokenizer(name: str | Path) -> Any:
    with loading(name):
        source, where = locate(name, "tokenizer_config.json", "tokenizer.json")
        return transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False, **where)


def save_pretrained(model: Any, tokenizer: Any, folder: Path) -> None:
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
