// The task's explanations and descriptions.

import { get, onlyLatest, post, state, watch } from "./api.js";
import { $, fill, h, notice, toast } from "./dom.js";
import { Editor, place, sentence } from "./editor.js";
import { drawGlossary, hasUnsavedGlossary } from "./glossary.js";
import { descriptions, drawDescriptions } from "./labels.js";

const latest = onlyLatest();
let explanations = [];
let adding = null;
let columns = [];

const withoutEmpty = (keys) =>
  Object.fromEntries(Object.entries(keys).filter(([, value]) => (value ?? null) !== null));
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

function whenHelp() {
  const column = ({ name, kind, values }) =>
    h("li", h("code", name), ` ${values.length ? values.join(", ") : kind}`);
  const examples = [
    "income > 50000 and not region = north",
    'text contains "refund"',
    'model("It sounds angry")',
  ];
  return [
    h(
      "p",
      "A when is a test such as ",
      examples.map((each, at) => [at > 0 && " or ", h("code", each)]),
      ". It may speak of:",
    ),
    h("ul", columns.map(column)),
  ];
}

/** `written` is the explanation as the file has it, or null for a new one. */
function explanationEditor(written) {
  const stated = written?.label === undefined ? "" : [written.label].flat().join(", ");
  const names = new Set([...state.labels.map(({ name }) => name), stated].filter(Boolean));
  const option = (name) => h("option", { value: name, selected: name === stated }, name);
  const hint = state.is_text
    ? "Add an explanation: Texts that mention “…” are usually …"
    : "Add an explanation: If … is above …, it is usually …";
  const fields = {
    text: sentence(written?.text ?? "", hint, written ? "Explanation" : "New explanation"),
    when: h("input", {
      value: written?.when ?? "",
      placeholder: "as the sentence says",
      spellcheck: false,
    }),
    label: h("select", h("option", { value: "" }, "as the sentence says"), [...names].map(option)),
    quantifier: h("input", {
      value: written?.quantifier ?? "",
      placeholder: "as the sentence says",
    }),
  };
  const help = h("div.help", whenHelp());
  const mover = (by, text, ariaLabel) => {
    const move = () =>
      editor.attempt(() => post("explanation/move", { explanation: editor.written, by }));
    return h("button.quiet", { onclick: move, ariaLabel }, text);
  };
  const movers = written && [mover(-1, "↑", "Move up"), mover(1, "↓", "Move down")];
  const after = () => {
    const [text, when, label, strength] = Object.values(fields).map((field) => field.value.trim());
    const labels = label === stated ? written?.label : label || null;
    const quantifier = strength && (Number.isNaN(+strength) ? strength : +strength);
    const keys = {
      when: when || null,
      label: labels,
      quantifier: quantifier === "" ? null : quantifier,
    };
    return text ? { ...written, text: text.replace(/\s+/g, " "), ...keys } : null;
  };
  const editor = new Editor({
    kind: "explanation",
    fields,
    extras: h(
      "details",
      { open: Object.keys(written ?? {}).length > 1 },
      h("summary", "State the reading"),
      h(
        "div.stated",
        ["when", "label", "quantifier"].map((name) => h("label", name, fields[name])),
      ),
      help,
    ),
    tools: movers,
    edit: () => ({ before: editor.written, after: after() }),
    onSaved(values, { after: saved }) {
      if (editor === adding) return editor.preview();
      editor.saved = values;
      // What was typed meanwhile stays, as a change to what was just saved.
      if (editor.isDirty) editor.written = withoutEmpty(saved);
      else editor.isSaved = true;
    },
    onConflict: () => {
      editor.written = null;
      return "Save again to add yours as a new one.";
    },
    onRemove:
      written &&
      (async () => {
        if (!confirm(`Remove this explanation from ${state.task_file}?\n\n${written.text}`)) return;
        await post("explanation", { before: written });
        editor.isSaved = true;
        toast("The explanation is removed.");
      }),
  });
  // The card for a new sentence is free at once for the next. A refused one comes back.
  editor.onSaving = (values) => {
    if (editor !== adding) return null;
    const set = (own) => Object.values(fields).forEach((field, at) => (field.value = own[at]));
    set(editor.saved);
    return () => (editor.isDirty ? toast(`Not saved: ${values[0]}`) : set(values));
  };
  return Object.assign(editor, { written, movers, help });
}

function drawExplanations({ explanations: listed, problem, file, ...task }) {
  columns = task.columns;
  drawGlossary(task.glossary);
  fill(
    $("describing"),
    task.reads_descriptions
      ? "Say what each label means, in words like those of its rows."
      : "The explanations alone label this table. A description is a note for people and teachers, and moves no row.",
  );
  const spare = explanations.filter((editor) => !editor.isSaved);
  const editors = listed.map(({ written, rules }, position) => {
    const at = spare.findIndex((editor) => same(editor.written, written));
    const editor = at < 0 ? explanationEditor(written) : spare.splice(at, 1)[0];
    if (!editor.isDirty) editor.draw(rules);
    editor.element.firstChild.dataset.number = position + 1;
    [editor.movers[0].disabled, editor.movers[1].disabled] = [
      !position,
      position + 1 === listed.length,
    ];
    return editor;
  });
  adding ??= explanationEditor(null);
  adding.element.classList.add("new");
  explanations = place($("explanations"), editors, explanations, adding);
  for (const editor of [...explanations, adding]) fill(editor.help, whenHelp());
  fill(
    $("task-problem"),
    problem && notice("bad", problem),
    file &&
      notice(
        "info",
        `Saving a change copies the explanations from ${file} into ${state.task_file}. From then on, ${file} is not read.`,
      ),
  );
}

export function showTask() {
  if ($("task-view").hidden) return;
  fill(
    $("saved-to"),
    "Changes are saved to ",
    h("code", state.task_file),
    ", which keeps its comments.",
  );
  drawDescriptions();
  latest(get("explanations"), drawExplanations, (error) =>
    fill($("task-problem"), notice("bad", error.message)),
  );
}

addEventListener("beforeunload", (event) => {
  if (
    hasUnsavedGlossary() ||
    [...explanations, ...descriptions, adding].some((editor) => editor?.isDirty)
  )
    event.preventDefault();
});
watch((now) => [now.task_version, now.answers_version, now.pool_version], showTask);
