// The task's glossary, edited as the lines that its file has.

import { post, refresh } from "./api.js";
import { $, fill, notice, toast } from "./dom.js";

const [field, button] = $("glossary").elements;
let edited = ""; // the glossary that the field's text started from
let written = "";

export const hasUnsavedGlossary = () => field.value !== edited;

/** `text` is null while the task file cannot be read. */
export function drawGlossary(text) {
  written = text ?? written;
  if (!hasUnsavedGlossary()) field.value = edited = written;
}

field.oninput = () => (button.disabled = !hasUnsavedGlossary());

$("glossary").onsubmit = async (event) => {
  event.preventDefault();
  const after = field.value;
  try {
    await post("glossary", { before: edited, after });
    [edited, button.disabled] = [after, field.value === after];
    fill($("glossary-problem"));
    toast("Saved. Retrain to see what it changes.");
    await refresh();
  } catch (error) {
    const advice = error.isConflict
      ? ` It now reads:\n${written}\nSave again to replace that.`
      : "";
    if (error.isConflict) edited = written;
    fill($("glossary-problem"), notice("bad", error.message + advice));
  }
};
