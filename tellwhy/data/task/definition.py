"""The task file: labels, and the explanations that speak of them."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from tellwhy.data.io.yaml_files import (
    Lines,
    Settings,
    lines_under,
    read_mapping,
    validate,
    write_mapping,
)
from tellwhy.data.task.glossary import Glossary
from tellwhy.data.task.renaming import todays_names
from tellwhy.errors import TellwhyError, suggest

logger = logging.getLogger(__name__)

MAX_EXPLANATIONS = 10_000
MAX_EXPLANATION_LENGTH = 20_000

Label = bool | int | float | str
Probability = Annotated[float, Field(ge=0, le=1)]
Tag = Annotated[
    str, BeforeValidator(lambda value: str(value) if isinstance(value, Label) else value)
]
NliLabels = list[Literal["entailment", "neutral", "contradiction"]]

_NUMBER = re.compile(r"[-+]?(0|[1-9]\d*)(\.\d+)?")


def _spelling(value: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(value)).split()).casefold()


def label_key(value: object) -> str:
    """What two spellings of one label share: `1`, `"1.0"`; `Yes`, `" yes"`, `True`."""
    text = _spelling(value)
    if _NUMBER.fullmatch(text):
        return format(Decimal(text).normalize(), "f")
    return {"true": "yes", "false": "no"}.get(text, text)


def _are_numbered_apart(one: Label, other: Label) -> bool:
    """Written as text, `1.1` and `1.10` are two labels, as two sections of a code are."""
    texts = isinstance(one, str) and isinstance(other, str)
    return texts and bool(_NUMBER.fullmatch(_spelling(one))) and _spelling(one) != _spelling(other)


def _with_description(item: Any) -> tuple[Any, Any]:
    """An item of a label list: `label`, `label: description` or `[label, description]`."""
    if isinstance(item, dict) and len(item) == 1:
        [item] = item.items()
    return (item[0], item[1]) if isinstance(item, list | tuple) and len(item) == 2 else (item, None)


Example = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Explanation(Settings):
    """A sentence. Any other key states a part of its reading instead of leaving it to be read."""

    text: Annotated[
        str,
        StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_EXPLANATION_LENGTH),
    ]
    label: Label | list[Label] | None = None
    negated: bool | None = None
    quantifier: Probability | str | None = None
    when: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_sentence(cls, content: Any) -> Any:
        return {"text": content} if isinstance(content, str) else content

    @property
    def stated_labels(self) -> list[Label]:
        if self.label is None:
            return []
        return self.label if isinstance(self.label, list) else [self.label]


class Task(Settings):
    labels: dict[Label, str | None]
    renamed: dict[Tag, Tag] = {}  # noqa: RUF012
    target: str = "label"
    default: Label | None = None
    guess: bool = False
    quantifiers: Literal["everyday", "clues"] | dict[str, Probability] = "everyday"
    combine: Literal["vote", "first"] = "vote"
    today: date | None = None
    weighing: Literal["equal", "agreement"] = "equal"
    explanations: list[Explanation] = Field(default=[], max_length=MAX_EXPLANATIONS)
    glossary: Glossary = Glossary()
    text: str | Annotated[list[str], Field(min_length=1)] = "text"
    shares: dict[Label, float] = {}  # noqa: RUF012
    examples: dict[Label, list[Example]] = {}  # noqa: RUF012
    fallback: Label | None = None
    metric: Literal["accuracy", "macro-f1", "micro-f1"] = "macro-f1"
    multi_label: bool = False
    separator: Annotated[str, StringConstraints(min_length=1)] | None = None
    max_length: Annotated[int, Field(ge=16)] | None = None
    nli_labels: NliLabels | None = None
    embeddings: Literal[False] | Annotated[str, StringConstraints(min_length=1)] | None = None
    tags: dict[Tag, Tag] = {}  # noqa: RUF012

    @field_validator("labels", mode="before")
    @classmethod
    def _describe_labels(cls, labels: Any) -> Any:
        if not isinstance(labels, list | tuple | dict):
            raise ValueError("give a list such as [approve, decline].")
        if isinstance(labels, dict):
            pairs = list(labels.items())
        else:
            pairs = [_with_description(item) for item in labels]
        seen: dict[str, list[Label]] = {}
        for label, _ in pairs:
            if not isinstance(label, Label) or not label_key(label):
                raise ValueError(f"{label!r} cannot be a label. If it is a word, quote it.")
            for earlier in (alike := seen.setdefault(label_key(label), [])):
                if not _are_numbered_apart(earlier, label):
                    mend = " If they are codes, quote them." * isinstance(label, float)
                    raise ValueError(f"'{earlier}' and '{label}' are the same label.{mend}")
            alike.append(label)
        return dict(pairs)

    @field_validator("renamed")
    @classmethod
    def _check_renamed(cls, renamed: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        if labels := info.data.get("labels"):
            todays_names(renamed, list(labels), label_key)
        return renamed

    @model_validator(mode="after")
    def _check_named_labels(self) -> Self:
        if len(self.labels) < (1 if self.multi_label else 2):
            raise ValueError("labels: a task needs at least two labels.")
        if self.separator and not self.multi_label:
            raise ValueError("separator is for cells with several labels. Add multi_label: true.")
        if self.multi_label and self.combine == "first":
            raise ValueError("'combine: first' picks one label, so it cannot go with multi_label.")
        named = [("default", self.default), ("fallback", self.fallback)]
        for number, explanation in enumerate(self.explanations, 1):
            named += [(f"explanation {number}", label) for label in explanation.stated_labels]
        named += [("shares", label) for label in self.shares]
        named += [("examples", label) for label in self.examples]
        for place, label in named:
            if label is not None and self.index_of(label) is None:
                raise ValueError(f"{place}: {self._unknown(label)}")
        return self

    @model_validator(mode="after")
    def _check_shares(self) -> Self:
        for label, share in self.shares.items():
            if not 0 < share < 1:
                raise ValueError(
                    f"shares: '{label}' has {share:g}. Give a share between 0 and 1, "
                    "such as 0.05 for 5%."
                )
        listed = ", ".join(f"{label}: {share:g}" for label, share in self.shares.items())
        if (total := round(sum(self.shares.values()), 6)) > 1 and not self.multi_label:
            raise ValueError(f"shares: these add up to {total:g}, which is over 1 ({listed}).")
        return self

    @property
    def text_columns(self) -> list[str]:
        return [self.text] if isinstance(self.text, str) else self.text

    @property
    def text_column(self) -> str:
        """The column that takes a row which is given as a bare text."""
        return self.text_columns[0]

    @cached_property
    def classes(self) -> list[Label]:
        return list(self.labels)

    @cached_property
    def _indices(self) -> dict[str, int]:
        """By `label_key` where that tells the labels apart, and by their own spelling."""
        keys = [label_key(label) for label in self.labels]
        uses = Counter(keys)
        indices = {key: index for index, key in enumerate(keys) if uses[key] == 1}
        indices |= {_spelling(label): index for index, label in enumerate(self.labels)}
        for old, new in todays_names(self.renamed, self.classes, label_key).items():
            indices[label_key(old)] = indices.get(_spelling(new), keys.index(label_key(new)))
        return indices

    def index_of(self, value: object) -> int | None:
        """The position of the label that `value` spells or was renamed to, or None."""
        if value is None:
            return None
        index = self._indices.get(_spelling(value))
        return self._indices.get(label_key(value)) if index is None else index

    def examples_of(self, position: int) -> list[str]:
        own = (texts for label, texts in self.examples.items() if self.index_of(label) == position)
        return [text for texts in own for text in texts]

    def _unknown(self, label: object) -> str:
        return f"'{label}' is not a label of the task. {suggest(str(label), map(str, self.labels))}"

    def to_json(self) -> dict[str, Any]:
        """The task file's content. Labels go in a list, as JSON keys would lose their type."""
        content = self.model_dump(exclude_defaults=True)
        if self.today:
            content["today"] = self.today.isoformat()
        described = any(self.labels.values())
        if described and not all(isinstance(label, str) for label in self.labels):
            content["labels"] = [[label, text] for label, text in self.labels.items()]
        elif not described:
            content["labels"] = self.classes
        for key in {"shares", "examples"} & content.keys():
            content[key] = {str(label): value for label, value in content[key].items()}
        if self.explanations:
            content["explanations"] = [
                item if len(item) > 1 else item["text"] for item in content["explanations"]
            ]
        return content


def load_task(source: str | Path | Mapping[str, Any] | Task) -> Task:
    """A task from its file, or from a mapping with the same keys."""
    if isinstance(source, Task):
        return source
    if isinstance(source, Mapping):
        content, origin, folder = dict(source), "the task", Path()
    else:
        content, origin, folder = read_mapping(Path(source)), str(source), Path(source).parent
    if content.get("explanations", []) is None:  # the key, with nothing under it yet
        del content["explanations"]
    if isinstance(content.get("explanations"), str):
        content["explanations"] = _read_explanations(folder / content["explanations"])
    lines: Lines = {}
    if {"glossary", "renamed"} & content.keys() and not isinstance(source, Mapping):
        lines = {**lines_under(Path(source), "glossary"), **lines_under(Path(source), "renamed")}
    task = validate(Task, content, origin, lines=lines)
    if lines:
        task.glossary.written_in(origin, lines)
    _warn_of_identical_descriptions(task)
    return task


def _warn_of_identical_descriptions(task: Task) -> None:
    first: dict[str, Label] = {}
    for label, text in task.labels.items():
        if text and (other := first.setdefault(_spelling(text).rstrip("."), label)) is not label:
            logger.warning(
                "The labels '%s' and '%s' have the same description, so it cannot tell them "
                "apart. Say what is particular to each.",
                other,
                label,
            )


def save_task(task: Task, path: Path) -> None:
    write_mapping(task.to_json(), path)


def _read_explanations(path: Path) -> list[dict[str, Any]]:
    """One sentence a line, or a table whose header names the keys of an explanation."""
    from tellwhy.data.io.decoding import read_text
    from tellwhy.data.io.reading import open_source

    try:
        is_delimited = path.stat().st_size and path.suffix in (".csv", ".tsv")
        lines = read_text(path).strip().splitlines() if is_delimited else []
    except OSError as error:
        raise TellwhyError(f"Cannot read the explanations in {path}: {error.strerror}.") from None
    header = {cell.strip(' "').casefold() for cell in re.split("[,;\t]", "".join(lines[:1]))}
    if path.suffix in (".csv", ".tsv") and not header & {"text", "explanation"}:
        sentences = (re.sub(r'^"(.*)"$', r"\1", line.strip()).replace('""', '"') for line in lines)
        return [{"text": sentence} for sentence in sentences if sentence]
    keys = {key: key for key in Explanation.model_fields} | {"explanation": "text"}
    return [
        {
            keys[name]: value
            for column, value in row.items()
            if (name := column.strip().casefold()) in keys and value not in (None, "")
        }
        for row in open_source(path).table().to_pylist()
    ]
