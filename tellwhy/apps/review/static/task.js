// The task's explanations and descriptions.

import { get, onlyLatest, post, refresh, state, watch } from "./api.js";
import { $, fill, h, notice, toast } from "./dom.js";
import { Editor } from "./editor.js";

const latest = onlyLatest();
let explanations = [];
let descriptions = [];
let adding = null;

const sentence = (value, placeholder, ariaLabel) =>
  h("textarea", { value, placeholder, ariaLabel, rows: 1, maxLength: 20000 });
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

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
  };
  const after = () => {
    const [text, when, label] = Object.values(fields).map((field) => field.value.trim());
    const labels = label === stated ? written?.label : label || null;
    return text
      ? { ...written, text: text.replace(/\s+/g, " "), when: when || null, label: labels }
      : null;
  };
  const editor = new Editor({
    kind: "explanation",
    fields,
    extras: h(
      "details",
      { open: Boolean(written?.when || stated) },
      h("summary", "State the reading"),
      h("div.stated", h("label", "when", fields.when), h("label", "label", fields.label)),
    ),
    edit: () => ({ before: editor.written, after: after() }),
    onSaved: () => (editor === adding ? editor.clear() : (editor.isSaved = true)),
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
  editor.written = written;
  editor.clear = () => {
    editor.saved = ["", "", ""];
    editor.reset();
  };
  return editor;
}

function descriptionEditor({ name, description }) {
  const text = sentence(description, "No description", `Description of ${name}`);
  const editor = new Editor({
    kind: "description",
    title: name,
    fields: { text },
    edit: () => ({ label: name, before: editor.written, after: text.value }),
    onSaved: () => (editor.written = text.value.trim().replace(/\s+/g, " ")),
    onConflict: async () => {
      const now = (await refresh()).labels.find((label) => label.name === name)?.description ?? "";
      editor.saved = [(editor.written = now)];
      return `It now reads “${now}”. Save again to replace that.`;
    },
  });
  return Object.assign(editor, { name, written: description });
}

/** Lays the editors out anew. Those with unsaved text stay, whatever the file now says. */
function place(element, editors, earlier) {
  const unsaved = earlier.filter(
    (each) => each.isDirty && !each.isSaved && !editors.includes(each),
  );
  const focused = document.activeElement;
  const all = [...editors, ...unsaved];
  fill(
    element,
    all.map((editor) => editor.element),
    element === $("explanations") && adding.element,
  );
  if (element.contains(focused)) focused.focus({ preventScroll: true });
  return all;
}

function drawExplanations({ explanations: listed, problem, file }) {
  const spare = explanations.filter((editor) => !editor.isSaved);
  const editors = listed.map(({ written, rules }) => {
    const at = spare.findIndex((editor) => same(editor.written, written));
    const editor = at < 0 ? explanationEditor(written) : spare.splice(at, 1)[0];
    if (!editor.isDirty) editor.draw(rules);
    return editor;
  });
  adding ??= explanationEditor(null);
  adding.element.classList.add("new");
  explanations = place($("explanations"), editors, explanations);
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

function drawDescriptions() {
  const editors = state.labels.map((label) => {
    const own = descriptions.find((editor) => editor.name === label.name);
    return own?.isDirty || own?.written === label.description ? own : descriptionEditor(label);
  });
  descriptions = place($("descriptions"), editors, descriptions);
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
  if ([...explanations, ...descriptions, adding].some((editor) => editor?.isDirty))
    event.preventDefault();
});
watch(({ task_version, answers_version }) => [task_version, answers_version], showTask);
