"""`tellwhy sql`: a model's rules as an expression for a database."""

from tellwhy.data.io.reading import Source
from tellwhy.errors import TellwhyError, suggest
from tellwhy.explanations.rules.conditions import is_exact
from tellwhy.explanations.settling import named
from tellwhy.explanations.sql.policy import DIALECTS, as_sql
from tellwhy.loader.opening import OpenModel
from tellwhy.models.rules.model import RuleModel


def sql_for(opened: OpenModel, source: Source | None, dialect: str) -> str:
    """The rules as `predict` would settle them on the source. A fitted model needs none."""
    dialect = _known(dialect)
    if source is None and not opened.model:
        raise TellwhyError("Give the rows to read the task on: tellwhy sql INPUT --task TASK.")
    model = opened.model_for(source.batches if source else tuple)
    if not isinstance(model, RuleModel):
        rules = model.rulebook.active if model.rulebook else []
        vague = [rule for rule in rules if rule.condition and not is_exact(rule.condition)]
        subject = named(vague[0]) if vague else "This task or model"
        raise TellwhyError(
            f"{subject} needs a model that reads the text, which SQL cannot state. SQL takes a "
            "task of exact rules, with a 'default:' and no descriptions of its labels."
        )
    return as_sql(model.rulebook, *model.votes, dialect, opened.today)


def _known(dialect: str) -> str:
    for name, title in DIALECTS.items():
        if dialect.lower() in (name, title.lower()):
            return name
    raise TellwhyError(f"There is no dialect '{dialect}'. {suggest(dialect.lower(), DIALECTS)}")
