// A row's cells, in full and in brief.

import { state } from "./api.js";
import { direction, h, marked } from "./dom.js";

const LONG_CELL = 80;
const BRIEF_TEXT = 240;
const BRIEF_CELLS = 7;
const MENTIONS = ["aspect", "subject", "object"];

const isText = (name) =>
  state.text_columns.some((each) => each.toLowerCase() === name.toLowerCase());
const shownValue = (value, marks, how) =>
  value ? marked(value, marks, how) : h("span.muted", "–");

/** A cell that holds an object, and is no text, becomes a cell for each key: `data.text`. */
function unnested([name, value]) {
  const asCell = ([key, inner]) => [
    `${name}.${key}`,
    typeof inner === "string" ? inner : JSON.stringify(inner),
  ];
  try {
    if (isText(name) || !value.startsWith('{"')) return [[name, value]];
    const entries = Object.entries(JSON.parse(value)).filter(([, inner]) => inner !== null);
    return entries.map(asCell).flatMap(unnested);
  } catch {
    return [[name, value]];
  }
}

/** The cells that are prose, and the others. */
function split(written) {
  const cells = written.flatMap(unnested);
  const isProse = ([name, value]) => isText(name) || value.length > LONG_CELL;
  return [cells.filter(isProse), cells.filter((cell) => !isProse(cell))];
}

export function inFull(cells) {
  if (!cells.length) return h("p.muted", "This row is empty.");
  const [prose, others] = split(cells);
  const mentions = others.filter(([name]) => MENTIONS.includes(name)).map(([, value]) => value);
  const isNamed = prose.length > 1 || !state.is_text;
  const field = ([name, value]) =>
    h("div", h("dt", name), h("dd", { dir: direction(value) }, shownValue(value)));
  return [
    prose.map(([name, text]) => [
      isNamed && h("h3", name),
      text.trim()
        ? h(
            `p.prose.${text.length > 400 ? "long" : ""}`,
            { dir: direction(text) },
            marked(text, mentions),
          )
        : h("p.prose.muted", "This row has no text."),
    ]),
    others.length > 0 && h(`dl.${state.is_text ? "minor" : "fields"}`, others.map(field)),
  ];
}

/** One or two lines: the prose, a table's first cell, and the cells in these columns. */
export function inBrief(cells, marks = [], { columns = state.model?.columns, inside } = {}) {
  const [prose, others] = split(cells);
  const isShown = ([name], at) =>
    columns?.some((column) => `${name}.`.startsWith(`${column}.`)) ||
    (!state.is_text && (!at || !columns?.length));
  const shown = others.filter(isShown).slice(0, BRIEF_CELLS);
  const text = prose
    .map(([, own]) => own.trim())
    .filter(Boolean)
    .join(" — ");
  return h(
    "span.brief",
    { dir: direction(text) },
    marked(text, marks, { limit: BRIEF_TEXT, inside }),
    !text && (state.is_text || !shown.length) && h("span.cell.muted", "No text"),
    shown.map(([name, value]) =>
      h("span.cell", h("span.muted", name), " ", shownValue(value, marks, { inside })),
    ),
  );
}

export function rowLink(row, ...content) {
  return h("a.row-link", { href: `#row/${row.key}` }, content);
}
