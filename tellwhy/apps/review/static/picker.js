// The labels to choose from. A few have number keys; many are found by typing.

import { state } from "./api.js";
import { $, fill, h } from "./dom.js";

const NUMBER_KEYS = "1234567890";

export const chosen = new Set();
export const hasMany = () => state.labels.length > NUMBER_KEYS.length;

let shown = [];
let highlighted = -1;
let onPick;

const plain = (text) => text.toLowerCase().replace(/[\s_-]+/g, " ");

/** How well a label fits what was typed: 0 is best, and -1 is not at all. */
function rank({ name, description }, typed) {
  const [own, words] = [plain(name), typed.split(" ")];
  return [
    own === typed,
    own.startsWith(typed),
    words.every((word) => ` ${own}`.includes(` ${word}`)),
    words.every((word) => own.includes(word)),
    words.every((word) => `${own} ${plain(description)}`.includes(word)),
  ].indexOf(true);
}

export function drawLabels() {
  const [typed, isMany] = [plain($("filter").value).trim(), hasMany()];
  shown = state.labels
    .filter((label) => rank(label, typed) >= 0)
    .sort((one, other) => rank(one, typed) - rank(other, typed));
  highlighted = typed && shown.length ? 0 : -1;
  const button = ({ name, description }, at) =>
    h(
      "button.label",
      { onclick: () => pick(name), title: isMany ? description : "", tabIndex: isMany ? -1 : 0 },
      !isMany && h("kbd", NUMBER_KEYS[at]),
      h("span", h("b", name), !isMany && description && h("small", description)),
    );
  $("filter").hidden = $("meaning").hidden = !isMany;
  $("filter").placeholder = `Type to find one of ${state.labels.length} labels, then press Enter`;
  $("labels").className = isMany ? "many" : "few";
  fill($("labels"), shown.map(button), !shown.length && h("p.muted", "No label matches."));
  drawChoice();
}

function drawChoice() {
  shown.forEach(({ name }, at) => {
    const button = $("labels").children[at];
    button.ariaPressed = chosen.has(name);
    button.classList.toggle("highlighted", at === highlighted);
  });
  $("labels").children[highlighted]?.scrollIntoView({ block: "nearest" });
  fill($("meaning"), shown[highlighted]?.description);
  const removable = (name) => h("button.chip", { onclick: () => pick(name) }, `${name} ×`);
  fill($("chosen"), hasMany() && state.multi_label && [...chosen].map(removable));
  fill($("confirm"), chosen.size ? "Save " : "No label applies ", h("kbd", "Enter"));
  $("confirm").hidden = !state.multi_label && !chosen.size;
}

function pick(name) {
  if (!state.multi_label) return onPick([name]);
  if (!chosen.delete(name)) chosen.add(name);
  $("filter").value = "";
  drawLabels();
  focusLabels();
}

export function focusLabels() {
  (hasMany() ? $("filter") : $("question")).focus({ preventScroll: true });
}

/** Starts afresh for a row. `save` is called once a single label is picked. */
export function resetLabels(labels, save) {
  onPick = save;
  chosen.clear();
  labels.forEach((label) => chosen.add(label));
  $("filter").value = "";
  drawLabels();
  focusLabels();
}

/** Acts on a key that is meant for the labels, and says whether it was. */
export function takeKey(key) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  const numbered = shown[NUMBER_KEYS.indexOf(key)];
  if (!hasMany()) {
    if (numbered) pick(numbered.name);
    return Boolean(numbered);
  }
  if (step) {
    highlighted = Math.max(0, Math.min(highlighted + step, shown.length - 1));
    drawChoice();
  } else if (key === "Enter" && shown[highlighted]) {
    pick(shown[highlighted].name);
  } else if (key === "Escape" && $("filter").value) {
    $("filter").value = "";
    drawLabels();
  } else {
    return key === "Enter" && Boolean($("filter").value); // a typo must not save the row
  }
  return true;
}

$("filter").oninput = drawLabels;
