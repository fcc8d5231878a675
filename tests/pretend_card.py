"""A device that is not the CPU, for a machine with no GPU. It needs a process of its own.

python -m tests.pretend_card REPORT.json [PATH ...]

Its tensors hold real values. Like CUDA's, they refuse to meet the CPU's in one operation, and to
become numpy arrays. The product trains on it through DeepSpeed's CPU code, in one process and in
fp32. So it shows nothing about CUDA's kernels, bf16, NCCL, FAISS-GPU or speed.
"""

import json
import os
import sys
import tempfile
import threading
import traceback
from collections import Counter
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("card")
torch.card.get_amp_supported_dtype = lambda: [torch.bfloat16]
torch.card.device = nullcontext

CARD, CPU, aten = torch.device("card", 0), torch.device("cpu"), torch.ops.aten
# CUDA takes the CPU's tensors as the source of a copy, and as indices into its own.
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
FROM_DATA = {torch.tensor, torch.as_tensor, torch.asarray}
operations = Counter()


class CardTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset()}
        tensor = cls._make_wrapper_subclass(
            cls, held.shape, dtype=held.dtype, device=CARD, **layout
        )
        tensor.held = held
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return dispatch(operation, args, kwargs or {})

    def __tensor_flatten__(self):
        return ["held"], None

    @staticmethod
    def __tensor_unflatten__(inner, *_):
        return CardTensor(inner["held"])

    def __deepcopy__(self, memo):
        copy = CardTensor(self.held.detach().clone()).requires_grad_(self.requires_grad)
        copy._is_param = isinstance(self, torch.nn.Parameter)
        return copy

    def __repr__(self):
        return f"CardTensor({self.held})"

    def tolist(self):
        return self.held.tolist()

    # Saving finds tied weights by their memory.
    def untyped_storage(self):
        return self.held.untyped_storage()

    def data_ptr(self):
        return self.held.data_ptr()


def dispatch(operation, args, kwargs):
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    on_card = any(isinstance(tensor, CardTensor) for tensor in tensors)
    if on_card:
        operations["on the card"] += 1
        kind = operation.overloadpacket
        may_mix = kind is aten.copy_ or (kind in INDEXING and isinstance(args[0], CardTensor))
        if not may_mix and any(t.ndim and not isinstance(t, CardTensor) for t in tensors):
            raise RuntimeError(f"Expected all tensors to be on the same device, in {operation}")
    if kwargs.get("device") is not None and kwargs["device"].type != "meta":
        on_card, kwargs = kwargs["device"].type == CARD.type, {**kwargs, "device": CPU}
    held_args, held_kwargs = tree_map_only(CardTensor, lambda tensor: tensor.held, (args, kwargs))
    result = operation(*held_args, **held_kwargs)
    if args and result is held_args[0] and operation._schema.is_mutable:
        return args[0]
    return tree_map_only(torch.Tensor, CardTensor, result) if on_card else result


class Operations(TorchDispatchMode):
    """Sees also the operations that make a tensor on the card from none that is there."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return dispatch(operation, args, kwargs or {})


class Constructors(TorchFunctionMode):
    """These functions reach a device without passing through torch's dispatcher."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is torch.Tensor.pin_memory:
            return args[0]
        is_for_card = torch.device(kwargs.get("device") or CPU).type == CARD.type
        if is_for_card and function in FROM_DATA and not isinstance(args[0], torch.Tensor):
            return function(*args, **{**kwargs, "device": CPU}).to(CARD)
        if function is torch.Tensor.__getitem__ and isinstance(args[1], list):
            args = args[0], torch.tensor(args[1], dtype=torch.int64)
        return function(*args, **kwargs)


def move(module, *args, to=torch.nn.Module.to, **kwargs):
    """Torch would swap each parameter for itself, which it refuses once an optimiser holds it."""
    devices = {tensor.device for tensor in [*module.parameters(), *module.buffers()]}
    return module if devices == {CARD} and args == (CARD,) else to(module, *args, **kwargs)


@contextmanager
def in_this_thread():
    with Constructors(), Operations(), torch.autograd.set_multithreading_enabled(False):
        yield


def install():
    """Makes the card the GPU of the product and of DeepSpeed."""
    os.environ.update(DS_ACCELERATOR="cpu")
    os.environ.pop("RAY_ADDRESS", None)
    from deepspeed import get_accelerator

    from tellwhy.engine import worker
    from tellwhy.models import precision, pretrained
    from tellwhy.models.runtime import exported

    accelerator = get_accelerator()
    accelerator.device_name = accelerator.current_device_name = lambda *_: str(CARD)
    pretrained.visible_gpu = lambda: CARD
    exported.has_nvidia_driver = lambda: True
    precision.has_bf16 = worker.has_bf16 = lambda device: False
    torch.nn.Module.to = move
    torch.onnx.export = _disable_current_modes()(torch.onnx.export)  # it traces a copy on the CPU
    threading.Thread.run = in_this_thread()(threading.Thread.run)


def outcome(action):
    """What it raised, whether it used the card, and the kinds of models and sources that it ran."""
    from tellwhy.engine.zero import Engine
    from tellwhy.models.text.evidence.evidence import Evidence

    kinds, error = set(), None

    def learn(engine, *args, original=Engine.learn):
        assert engine._model.device == CARD
        kinds.add(type(engine._model).__name__)
        return original(engine, *args)

    def score(evidence, batch, original=Evidence.score):
        kinds.update(type(source).__name__ for source in evidence.sources)
        return original(evidence, batch)

    operations.clear()
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(Engine, "learn", learn),
        patch.object(Evidence, "score", score),
    ):
        try:
            with in_this_thread():
                action(Path(folder))
        except Exception:
            logs = [log.read_text() for log in Path(folder).rglob("error.log")]
            error = "\n".join(logs) or traceback.format_exc()
    return {"error": error, "used the card": bool(operations), "kinds": sorted(kinds)}


def actions(models):
    from tellwhy.data.io.containers import as_source
    from tellwhy.loader.opening import open_model
    from tellwhy.models.elv.learners import targets
    from tellwhy.pipelines import running
    from tellwhy.pipelines.distill import distilling
    from tellwhy.pipelines.predict.predicting import predict_to
    from tests import tickets
    from tests.gpu_paths import PATHS, walk

    def planted_mismatch(folder):
        with patch.object(targets, "to_device", lambda content, device: content):
            walk("linear learner", models, folder, 1)

    def predict(folder, gpus):
        opened = open_model(models.nli, {**tickets.TASK, "embeddings": models.words}, None)
        rows = as_source(tickets.rows(6), "text")
        predict_to(opened, rows, str(folder / "labelled.csv"), gpus=gpus)

    def driver(folder):
        """What `train` and `distill` do before they start their workers."""
        for name in ("quexent, neural", "the thorough recipe", "student"):
            with (
                patch.object(running, "run_job", side_effect=StopIteration),
                patch.object(distilling, "run_job", side_effect=StopIteration),
                suppress(StopIteration),
            ):
                PATHS[name](models, folder / "model")

    def tolerance(name):
        in_torch = any(word in name for word in ("exent", "generator", "entailment"))
        return 1e-4 if in_torch else 0.02  # on the CPU the others may be in int8

    return {
        **{name: lambda f, name=name: walk(name, models, f, tolerance(name)) for name in PATHS},
        "planted mismatch": planted_mismatch,
        "driver": driver,
        "predict": lambda folder: predict(folder, None),
        "predict --gpus 0": lambda folder: predict(folder, 0),
    }


def main(report, *names):
    install()
    from tests.gpu_paths import Models

    with tempfile.TemporaryDirectory() as folder:
        listed = actions(Models.made_in(Path(folder)))
        outcomes = {}
        for name in names or listed:
            outcomes[name] = outcome(listed[name])
            Path(report).write_text(json.dumps(outcomes))


if __name__ == "__main__":
    main(*sys.argv[1:])
