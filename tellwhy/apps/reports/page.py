"""A page of sections. Every value is escaped, and the page may load and run nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tellwhy.data.storage.places import Place
from tellwhy.data.storage.staging import writing_to
from tellwhy.engine.nodes import refuse_if_it_would_vanish
from tellwhy.errors import TellwhyError
from tellwhy.terminal import plain


@dataclass(frozen=True)
class Shaded:
    text: str
    share: float


@dataclass(frozen=True)
class Section:
    heading: str
    note: str = ""
    chart: str | None = None  # a data URI
    header: Sequence[object] = ()
    rows: Sequence[Sequence[object]] = ()


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def check_destination(report: str) -> None:
    """Refuses a bad path before any work. No input ends in .html, so none is overwritten."""
    if not Place.at(report).name.lower().endswith(".html"):
        raise TellwhyError(f"--report {report} must end in .html.")
    refuse_if_it_would_vanish(report)


def write_page(report: str, title: str, sections: Iterable[Section]) -> None:
    import jinja2

    environment = jinja2.Environment(autoescape=True, finalize=plain, trim_blocks=True)
    environment.tests["shaded"] = lambda cell: isinstance(cell, Shaded)
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    page = template.render(title=title, sections=list(sections))
    with writing_to(report):
        Place.at(report).write(page.encode(errors="replace"))
