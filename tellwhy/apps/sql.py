"""`tellwhy sql`: a model's rules as an expression for a database."""

from tellwhy.data.io.reading import Source
from tellwhy.errors import TellwhyError, suggest
from tellwhy.explanations.rules.conditions import is_exact
from tellwhy.explanations.settling import named
from tellwhy.explanations.sql.policy import DIALECTS, as_sql
from tellwhy.loader.opening import OpenModel
from tellwhy.models.quexent.table_labeller import TableLabeller


def sql_for(opened: OpenModel, source: Source | None, dialect: str) -> str:
    """The rules as `predict` would settle them on the source. A fitted model needs none."""
    dialect = _known(dialect)
    if source is None and not opened.is_fitted:
        raise TellwhyError("Give the rows to read the task on: tellwhy sql INPUT --task TASK.")
    labeller = opened.labeller(source.batches if source else tuple)
    if not isinstance(labeller, TableLabeller) or not labeller.table_task.form.is_exact:
        book = getattr(labeller, "rulebook", None)
        vague = [r for r in book.active if not is_exact(r.condition)] if book else []
        subject = named(vague[0]) if vague else "This task or model"
        raise TellwhyError(
            f"{subject} needs a model that reads the text, which SQL cannot state. SQL takes a "
            "task of exact rules, with a 'default:' and no descriptions of its labels."
        )
    strengths, gains = labeller.table_task.learned_values(labeller.learned)
    return as_sql(labeller.rulebook, strengths, labeller.rulebook.weights * gains, dialect)


def _known(dialect: str) -> str:
    for name, title in DIALECTS.items():
        if dialect.lower() in (name, title.lower()):
            return name
    raise TellwhyError(f"There is no dialect '{dialect}'. {suggest(dialect.lower(), DIALECTS)}")
