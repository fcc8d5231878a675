// The labels to choose from. A few have number keys; many are found by typing.

import { state } from "./api.js";
import { $, fill, h } from "./dom.js";

const NUMBER_KEYS = "1234567890";

export const chosen = new Set();
export const hasMany = () => state.labels.length > NUMBER_KEYS.length;

let shown = [];
let highlighted = -1;
let onPick;
let isTouched = false;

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

/** Each label's key. A label that is a digit has that digit, so that `1` never saves 0. */
function numberKeys() {
  const isDigit = (name) => /^\d$/.test(name);
  const names = state.labels.map(({ name }) => name);
  const free = [...NUMBER_KEYS].filter((key) => !names.includes(key));
  return new Map(names.map((name) => [name, isDigit(name) ? name : free.shift()]));
}

export function drawLabels() {
  const keys = numberKeys();
  const [typed, isMany] = [plain($("filter").value).trim(), hasMany()];
  shown = state.labels
    .filter((label) => rank(label, typed) >= 0)
    .sort((one, other) => rank(one, typed) - rank(other, typed));
  highlighted = typed && shown.length ? 0 : -1;
  const button = ({ name, description }) =>
    h(
      "button.label",
      {
        onclick: (event) => pick(name, event),
        title: isMany ? description : "",
        tabIndex: isMany ? -1 : 0,
      },
      !isMany && h("kbd", keys.get(name)),
      h("span", h("b", name), !isMany && description && h("small", description)),
    );
  $("filter").hidden = $("meaning").hidden = !isMany;
  $("filter").placeholder = `Type to find one of ${state.labels.length} labels, then press Enter`;
  fill($("undo-key"), isMany ? "Ctrl Z" : "←");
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
  const isEmpty = !chosen.size && !$("filter").value;
  fill($("confirm"), isEmpty ? "No label applies " : "Save ", h("kbd", "Enter"));
  $("confirm").hidden = !state.multi_label && !chosen.size;
}

function pick(name, event) {
  if (!state.multi_label) return onPick([name], event);
  isTouched = true;
  if (!chosen.delete(name)) chosen.add(name);
  $("filter").value = "";
  drawLabels();
  focusLabels();
}

/** Whether anything was picked or typed for this row, which a stray second press cannot do. */
export const wasTouched = () => isTouched || Boolean($("filter").value);

/** The labels to save, with one that is typed but not yet picked. Null if that matches none. */
export function picked() {
  if (!$("filter").value.trim()) return [...chosen];
  const typed = shown[highlighted]?.name;
  return typed ? [...new Set([...(state.multi_label ? chosen : []), typed])] : null;
}

export function focusLabels() {
  (hasMany() ? $("filter") : $("question")).focus({ preventScroll: true });
}

/** Starts afresh for a row. `save` is called once a single label is picked. */
export function resetLabels(labels, save) {
  [onPick, isTouched] = [save, false];
  chosen.clear();
  for (const { name } of state.labels) if (labels.includes(name)) chosen.add(name);
  $("filter").value = "";
  drawLabels();
  focusLabels();
}

/** Acts on a key that is meant for the labels, and says whether it was. */
export function takeKey(key) {
  // Among many labels the arrows move. Only with none in hand does → skip the row.
  const sideways = !$("filter").value && { ArrowLeft: -1, ArrowRight: highlighted >= 0 && 1 }[key];
  const step = { ArrowDown: 1, ArrowUp: -1 }[key] || sideways;
  const numbered = [...numberKeys()].find(([, own]) => own === key)?.[0];
  if (!hasMany()) {
    if (numbered) pick(numbered);
    return Boolean(numbered);
  }
  if (step) {
    highlighted = Math.max(0, Math.min(highlighted + step, shown.length - 1));
    drawChoice();
  } else if (key === "Enter" && shown[highlighted]) {
    pick(shown[highlighted].name);
  } else if (key === "Escape" && ($("filter").value || highlighted >= 0)) {
    $("filter").value = "";
    drawLabels();
  } else {
    return key === "Enter" && Boolean($("filter").value); // a typo must not save the row
  }
  return true;
}

$("filter").oninput = drawLabels;
