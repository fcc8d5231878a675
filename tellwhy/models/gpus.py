"""Whether torch can compute on this machine's cards. It is imported only once that is asked."""

import logging
import re
from functools import cache

from tellwhy.errors import last_line

logger = logging.getLogger(__name__)


def usable_gpus() -> int:
    """The cards that torch can compute on. Any other counts as none, and a warning says why."""
    import torch

    if not torch.cuda.device_count():
        return 0
    if problem := gpu_problem():
        _warn_once(f"This machine's GPU is left unused, as torch cannot use it: {problem}")
        return 0
    return torch.cuda.device_count()


def gpu_problem() -> str | None:
    """Why torch cannot use a card here. It counts cards by NVML, which answers with any driver."""
    import torch

    try:
        torch.cuda.init()
    except (AssertionError, RuntimeError) as error:
        return last_line(error)
    built_for = re.findall(r"sm_(\d+)", " ".join(torch.cuda.get_arch_list()))
    least = min(map(int, built_for), default=0)
    for card in map(torch.cuda.get_device_properties, range(torch.cuda.device_count())):
        if 10 * card.major + card.minor < least:
            return (
                f"The {card.name} has compute capability {card.major}.{card.minor}, and this "
                f"torch needs {least / 10}."
            )
    return None


@cache
def _warn_once(message: str) -> None:
    logger.warning("%s", message)
