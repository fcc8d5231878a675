"""`tellwhy doctor`: versions, devices, and what Ray, DeepSpeed and FAISS can use."""

import platform
from collections.abc import Callable, Iterator
from importlib.metadata import version

from tellwhy.errors import last_line
from tellwhy.machine import cores, has_nvidia_driver
from tellwhy.models.gpus import gpu_problem, usable_gpus

_PACKAGES = ("tellwhy", "torch", "transformers", "sentence-transformers", "pyarrow", "onnxruntime")


def findings() -> Iterator[tuple[str, str, bool]]:
    """Each part's name, what was found, and whether it works."""
    yield "Python", f"{platform.python_version()} on {platform.system()} {platform.machine()}", True
    parts: dict[str, Callable[[], str]] = {
        "Packages": lambda: ", ".join(f"{name} {version(name)}" for name in _PACKAGES),
        "Devices": _devices,
        "Ray": _ray,
        "DeepSpeed": _deepspeed,
        "FAISS": _faiss,
        "Models": _models,
    }
    for name, look in parts.items():
        try:
            yield name, look(), True
        except Exception as error:  # whatever is broken is what we are here to tell
            yield name, last_line(error), False


def _devices() -> str:
    import torch

    from tellwhy.models.precision import has_bf16

    def described(name: str, device: torch.device) -> str:
        return f"{name}, {'with' if has_bf16(device) else 'without'} bf16"

    gpus = [
        described(f"{card.name} ({card.total_memory >> 30} GiB)", torch.device("cuda", index))
        for index, card in enumerate(map(torch.cuda.get_device_properties, range(usable_gpus())))
    ]
    none = "no GPU" if torch.version.cuda else "no GPU (this torch is built without CUDA)"
    if has_nvidia_driver() and not gpus:
        none = f"no GPU that torch can use ({gpu_problem()})"
    return "; ".join([described(f"{cores()} CPU cores", torch.device("cpu")), *(gpus or [none])])


def _ray() -> str:
    from tellwhy.engine import nodes
    from tellwhy.engine.cluster import connect

    with connect() as cluster:
        which = "starts here, on loopback" if cluster.private else "joins a cluster"
        count, layout = len(nodes.alive()), cluster.for_training(None, None)
    return f"{version('ray')} {which}, with {count} node{'s' * (count > 1)}; trains on {layout}"


def _deepspeed() -> str:
    from tellwhy.engine.zero import accelerator
    from tellwhy.models.pretrained import default_device

    return f"{version('deepspeed')} on {accelerator(default_device())}; needs no compiler"


def _faiss() -> str:
    import faiss

    if not hasattr(faiss, "StandardGpuResources"):
        return f"{faiss.__version__}, CPU build"
    gpus = faiss.get_num_gpus()
    return f"{faiss.__version__}, GPU build, searching on {'GPUs' if gpus else 'the CPU'}"


def _models() -> str:
    from huggingface_hub import try_to_load_from_cache

    from tellwhy.config.common import DEFAULT_NLI_MODEL, SENTENCE_BERT
    from tellwhy.config.elv import GeneratorSettings, Predictor

    names = (DEFAULT_NLI_MODEL, Predictor().nli_model, GeneratorSettings().model, SENTENCE_BERT)
    missing = [
        n for n in names if not isinstance(try_to_load_from_cache(n, "model.safetensors"), str)
    ]
    return f"still to download: {', '.join(missing)}" if missing else "the defaults are all cached"
