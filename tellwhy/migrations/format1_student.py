"""How a student of format 1 was given its rows: the subject always after the text."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray
from tokenizers import Tokenizer

from tellwhy.models.student.inputs import Passage, StudentInput


class PairInput(StudentInput):
    pools = 2  # the text's mean, and the subject's

    def sequences(self, passage: Passage) -> tuple[str, str]:
        return passage["text"], passage["subject"]

    def padded(
        self, passages: Sequence[Passage], tokenizer: Tokenizer, padding: int = 0
    ) -> dict[str, NDArray[Any]]:
        inputs = super().padded([each | {"span": []} for each in passages], tokenizer, padding)
        return inputs | {"sides": inputs["sides"][:, : self.pools]}
