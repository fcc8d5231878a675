// The task's labels: their descriptions, and adding, renaming and merging them.

import { post, refresh, state } from "./api.js";
import { $, h, toast } from "./dom.js";
import { Editor, place, sentence } from "./editor.js";

export let descriptions = [];

function renaming(name, attempt) {
  const field = h("input", {
    placeholder: "A new name",
    ariaLabel: `New name for ${name}`,
    required: true,
  });
  const others = state.labels.map((label) => label.name).filter((other) => other !== name);
  const rename = (after) => {
    const into = others.find((other) => other.toLowerCase() === after.trim().toLowerCase());
    if (into && !confirm(`Merge “${name}” into “${into}”? Its answers and rules go along.`)) return;
    attempt(async () => {
      await post("label", { before: name, after });
      toast(`“${name}” is now “${after}”, also in your answers.`);
    });
  };
  const merge = h(
    "select",
    { ariaLabel: `Merge ${name} into` },
    h("option", { value: "" }, "Merge into…"),
    others.map((other) => h("option", { value: other }, other)),
  );
  merge.onchange = () => {
    if (merge.value) rename(merge.value);
    merge.value = "";
  };
  const onsubmit = (event) => {
    event.preventDefault();
    rename(field.value);
  };
  return h("form.renaming", { onsubmit }, field, h("button", "Rename"), merge);
}

function descriptionEditor({ name, description }) {
  const text = sentence(description, "No description", `Description of ${name}`);
  const editor = new Editor({
    kind: "description",
    title: name,
    fields: { text },
    extras: renaming(name, (change) => editor.attempt(change)),
    edit: () => ({ label: name, before: editor.written, after: text.value }),
    onSaved(values) {
      editor.saved = values;
      editor.written = values[0].trim().replace(/\s+/g, " ");
    },
    onConflict: async () => {
      const now = (await refresh()).labels.find((label) => label.name === name)?.description ?? "";
      editor.saved = [(editor.written = now)];
      return `It now reads “${now}”. Save again to replace that.`;
    },
  });
  return Object.assign(editor, { name, written: description, among: names() });
}

const names = () => JSON.stringify(state.labels.map(({ name }) => name));

export function drawDescriptions() {
  const editors = state.labels.map((label) => {
    const own = descriptions.find((editor) => editor.name === label.name);
    const isCurrent = own?.written === label.description && own.among === names();
    return own?.isDirty || isCurrent ? own : descriptionEditor(label);
  });
  descriptions = place($("descriptions"), editors, descriptions);
}

$("new-label").onsubmit = async (event) => {
  event.preventDefault();
  const { label } = event.target.elements;
  try {
    await post("label", { after: label.value });
    toast(`“${label.value}” is added. Under Label, your earlier answers wait for a second look.`);
    label.value = "";
    await refresh();
  } catch (error) {
    toast(error.message);
  }
};
