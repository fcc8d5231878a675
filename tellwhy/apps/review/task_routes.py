"""The routes by which the page edits the task."""

from typing import Annotated, Any

from fastapi import FastAPI
from pydantic import BaseModel, Field, StringConstraints

from tellwhy.apps.review.conflicts import Conflict
from tellwhy.apps.review.project import Project
from tellwhy.apps.review.rewording import renamed, reworded
from tellwhy.apps.review.task_file import position_of
from tellwhy.data.io.yaml_files import validate
from tellwhy.data.task import editing
from tellwhy.data.task.definition import MAX_EXPLANATION_LENGTH, Explanation, Task
from tellwhy.data.task.glossary_editing import add_to_glossary, glossary_text, set_glossary
from tellwhy.data.task.label_editing import add_label
from tellwhy.errors import TellwhyError

Sentence = Annotated[str, Field(max_length=MAX_EXPLANATION_LENGTH)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=r"^[^\r\n]*$")]


class DescriptionEdit(BaseModel):
    label: str
    before: str = ""
    after: Sentence


class ExplanationEdit(BaseModel):
    before: Explanation | None = None  # None adds one
    after: Explanation | None = None  # None removes it


class Move(BaseModel):
    explanation: Explanation
    by: int  # places down


class LabelEdit(BaseModel):
    before: str | None = None  # None adds one
    after: Name  # the name of another label merges the two


class GlossaryEdit(BaseModel):
    before: str
    after: str


class ChosenReading(BaseModel):
    glossary: str


def add_explanation_routes(app: FastAPI, project: Project) -> None:
    task_file = project.task_file

    @app.get("/api/explanations")
    def explanations() -> Any:
        now, problem = project.now(), None
        task, previews = now.task, now.previews
        try:
            rules = previews.of_explanations(task, list(now.store.persons.items()))
        except TellwhyError as error:  # a mistake in the glossary, which must stay to be mended
            rules, problem = [[] for _ in task.explanations], str(error)
        written = (each.model_dump(exclude_defaults=True) for each in task.explanations)
        return {
            "explanations": [
                {"written": each, "rules": own} for each, own in zip(written, rules, strict=True)
            ],
            "problem": problem,
            "file": task_file.explanations_file,
            "glossary": None
            if task_file.problem
            else glossary_text(editing.editable_text(task_file.path)),
            "columns": previews.columns(task),
            "reads_descriptions": now.pool.is_text or previews.reads_descriptions(task),
            "is_ordered": task.combine == "first",
        }

    def as_meant(edit: ExplanationEdit) -> Explanation | None:
        now = project.now()
        if edit.before and edit.after:
            return reworded(now.task, edit.before, edit.after, now.previews.profile(now.task))
        return edit.after

    @app.post("/api/explanation/preview")
    def preview(edit: ExplanationEdit) -> Any:
        if (after := as_meant(edit)) is None:
            return []
        now = project.now()
        task, listed = now.task, list(now.task.explanations)
        at = position_of(edit.before, task) if edit.before else now.previews.place_for_new(task)
        listed[at : at + bool(edit.before)] = [after]
        draft = validate(Task, task.to_json() | {"explanations": listed}, "The task")
        return now.previews.of_explanations(draft, list(now.store.persons.items()), at)[0]

    @app.post("/api/explanation")
    def save(edit: ExplanationEdit) -> None:
        if not (edit.before or edit.after):
            raise TellwhyError("Write a sentence first.")
        preview(edit)  # refuses a `when` with a mistake in it
        now = project.now()
        place = 0 if edit.before else now.previews.place_for_new(now.task)
        task_file.explain(edit.before, as_meant(edit), place)

    @app.post("/api/explanation/move")
    def move(wanted: Move) -> None:
        def edit(text: str, task: Task) -> str:
            at = position_of(wanted.explanation, task)
            return editing.move_explanation(text, at, at + wanted.by)

        task_file.edit(edit)


def add_label_routes(app: FastAPI, project: Project) -> None:
    @app.post("/api/description/preview")
    def preview(edit: DescriptionEdit) -> Any:
        now = project.now()
        if (label := now.task.index_of(edit.label)) is None:
            raise Conflict(f"The task no longer has the label '{edit.label}'.")
        if not (now.pool.is_text or now.previews.reads_descriptions(now.task)):
            return []
        answers = list(now.store.persons.items())
        return [now.previews.of_description(now.task, answers, label, edit.after)]

    @app.post("/api/description")
    def describe(edit: DescriptionEdit) -> None:
        project.task_file.describe(edit.label, edit.before, edit.after)

    @app.post("/api/label")
    def name(edit: LabelEdit) -> None:
        previews = project.now().previews

        def change(text: str, task: Task) -> str:
            if edit.before is None:
                return add_label(text, edit.after)
            return renamed(text, edit.before, edit.after, previews.profile(task))

        project.task_file.edit(change)


def add_glossary_routes(app: FastAPI, project: Project) -> None:
    @app.post("/api/glossary")
    def save(edit: GlossaryEdit) -> None:
        previews = project.now().previews

        def change(text: str, _: Task) -> str:
            if glossary_text(text) != edit.before:
                raise Conflict("The glossary was changed in another tab, or in the file.")
            previews.require_readable(editing.task_of(edited := set_glossary(text, edit.after)))
            return edited

        project.task_file.edit(change)

    @app.post("/api/glossary/choice")
    def choose(reading: ChosenReading) -> None:
        previews = project.now().previews

        def change(text: str, _: Task) -> str:
            previews.require_readable(
                editing.task_of(edited := add_to_glossary(text, reading.glossary))
            )
            return edited

        project.task_file.edit(change)
