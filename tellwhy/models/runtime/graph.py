"""Running an ONNX graph on tokens, so that no row's result depends on the rows beside it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from tellwhy.data.storage.places import Place
from tellwhy.errors import TellwhyError
from tellwhy.machine import cores
from tellwhy.models.model import OnProgress

Ids = Sequence[Sequence[int]]  # of each row's tokens

_TOKENS_PER_BATCH = 384  # enough to pay for fetching the weights, and few enough to stay in cache


class Graph:
    def __init__(self, file: Place, remedy: str = "Copy the whole folder again.") -> None:
        # Its telemetry would record this machine's details.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # each thread takes whole batches, and never waits
        options.log_severity_level = 4  # its errors are raised too
        try:
            source = file.path if file.is_local else file.read()
            self.session = onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
        except Exception:  # the library's kinds have no common base
            state = "damaged" if file.exists() else "missing"
            raise TellwhyError(f"{file} is {state}. {remedy}") from None
        self.inputs = [given.name for given in self.session.get_inputs()]

    def run(
        self, tokens: Mapping[str, Ids], report: OnProgress | None = None
    ) -> NDArray[np.float32]:
        """The first output for one row or more. `tokens` has `input_ids`, and any other input."""
        lengths = list(map(len, tokens["input_ids"]))
        batches = list(_without_padding(lengths))

        def output(rows: list[int]) -> NDArray[np.float32]:
            given = {name: np.array([own[at] for at in rows]) for name, own in tokens.items()}
            given["attention_mask"] = np.ones_like(given["input_ids"])
            return self.session.run(None, {name: given[name] for name in self.inputs})[0]

        outputs, done, total = [], 0, sum(lengths)
        threads = ThreadPoolExecutor(cores())
        try:
            coming = (threads.map if min(len(batches), cores()) > 1 else map)(output, batches)
            for rows, some in zip(batches, coming, strict=True):
                outputs.append(some)
                done += len(rows) * lengths[rows[0]]
                if report:
                    report(done, total)
        finally:
            threads.shutdown(cancel_futures=True)  # so that Ctrl-C need not wait for them all
        return np.concatenate(outputs)[np.concatenate(batches).argsort()]


def _without_padding(lengths: list[int]) -> Iterator[list[int]]:
    """Positions in batches of one length. The longest come first, so that threads end together."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    for length, alike in groupby(order, lengths.__getitem__):
        rows, size = list(alike), max(1, _TOKENS_PER_BATCH // length)
        yield from (rows[start : start + size] for start in range(0, len(rows), size))
