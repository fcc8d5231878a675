"""What an NLI model's outputs mean."""

from collections.abc import Sequence

from tellwhy.errors import TellwhyError

IMPOSSIBLE = -1e4  # the logit of an output that the model lacks


def output_order(
    own: Sequence[str], stated: Sequence[str] | None, name: object
) -> list[int | None]:
    """Which of the model's outputs are entailment, neutral and contradiction."""
    if stated and len(stated) != len(own):
        raise TellwhyError(f"nli_labels names {len(stated)} outputs, but '{name}' has {len(own)}.")
    names = [label.lower() for label in stated or own]

    def find(*starts: str) -> int | None:
        return next((index for index, label in enumerate(names) if label.startswith(starts)), None)

    order = [find("entail"), find("neutral"), find("contradict", "not", "non")]
    if order[0] is None or order[2] is None:
        raise TellwhyError(
            f"'{name}' calls its outputs {', '.join(names[:5])}, which does not say which is "
            "entailment. If it is an NLI model, state their order, as in "
            "nli_labels: [contradiction, neutral, entailment]."
        )
    return order
