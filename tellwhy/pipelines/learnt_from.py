"""A model's folder remembers its answers by digests, so that their loss cannot pass unseen."""

import hashlib
import json

from tellwhy.data.storage.places import Place
from tellwhy.data.task.answer_log import PERSON, AnswerLog
from tellwhy.data.task.splits import spread
from tellwhy.engine.run_folder import stored_identity
from tellwhy.errors import TellwhyError
from tellwhy.models.saved import MANIFEST

_RECORD = "run/answers.json"
_DIGESTS = 100


def remember_answers(path: str | None, model: Place) -> None:
    if path and (digests := _digests(path)):
        some = [digests[at] for at in spread(len(digests), _DIGESTS)]
        (model / _RECORD).write_json({"file": Place.at(path).name, "digests": some})


def require_answers(path: str | None, model: Place) -> None:
    """Refuses to replace a model whose answers are not, for the most part, in this file."""
    if not ((model / MANIFEST).exists() and stored_identity(model).get("answered")):
        return
    record = (model / _RECORD).read_json() if (model / _RECORD).exists() else {}
    wanted = set(record.get("digests", ()))
    has_any = path and AnswerLog(path).content().strip()
    if has_any and 2 * len(wanted.intersection(_digests(str(path)))) >= len(wanted):
        return
    where = f"{path} does not hold them" if path else "this run names no file of answers"
    name = record.get("file", "FILE")
    raise TellwhyError(
        f"The model in {model} learnt from answers, and {where}. Say where they are, as in "
        f"'answers: {name}' in the run file. To train without them, choose another folder."
    )


def _digests(path: str) -> list[str]:
    """Of people's records only, as a teacher's lines may be deleted to have it asked again."""
    records = (each for each in AnswerLog(path).read() if each.by == PERSON)
    written = (json.dumps([each.row, each.label, each.time]).encode() for each in records)
    return [hashlib.sha256(each).hexdigest()[:8] for each in written]
