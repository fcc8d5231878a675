"""An NLI model as an exported graph, which scores pairs without torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tellwhy.models.model import OnProgress
from tellwhy.models.nli.outputs import IMPOSSIBLE, output_order
from tellwhy.models.runtime.exported import Exported

NLI_MAX_LENGTH = 512  # texts come already cut, and the hypothesis must never be


def export_nli(name: str, file: Path) -> tuple[Tokenizer, dict[str, Any]]:
    from tellwhy.models.nli.network import export

    return export(name, file, NLI_MAX_LENGTH)


class PairGraph:
    def __init__(self, exported: Exported, nli_labels: Sequence[str] | None) -> None:
        self._exported, self._tokenizer = exported, exported.tokenizer()
        self._outputs = output_order(exported.settings["labels"], nli_labels, exported.name)

    def fingerprint(self) -> str:
        return repr((self._exported.fingerprint(), self._outputs))

    def score(
        self, pairs: Sequence[tuple[str, str]], report: OnProgress | None = None
    ) -> NDArray[np.float32]:
        """[pairs, 4], as `PairEncoder` gives them. A frozen model's attention is 0."""
        separator = self._exported.settings["separator"]
        read = self._tokenizer.encode_batch_fast(
            [(premise.replace("[SEP]", separator), hypothesis) for premise, hypothesis in pairs]
        )
        tokens = {
            "input_ids": [pair.ids for pair in read],
            "token_type_ids": [pair.type_ids for pair in read],
        }
        logits = self._exported.graph.run(tokens, report)
        scores = np.zeros((len(pairs), 4), np.float32)
        for column, at in enumerate(self._outputs):
            scores[:, column] = IMPOSSIBLE if at is None else logits[:, at]
        return scores
