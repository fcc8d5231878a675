// A row's cells, in full and in brief.

import { state } from "./api.js";
import { h, marked } from "./dom.js";

const LONG_CELL = 80;
const BRIEF_TEXT = 240;
const BRIEF_CELLS = 7;
const MENTIONS = ["aspect", "subject", "object"];

/** A cell that holds an object becomes a cell for each key, named as in a task: `data.text`. */
function unnested([name, value]) {
  const asCell = ([key, inner]) => [
    `${name}.${key}`,
    typeof inner === "string" ? inner : JSON.stringify(inner),
  ];
  try {
    if (!value.startsWith('{"')) return [[name, value]];
    const entries = Object.entries(JSON.parse(value)).filter(([, inner]) => inner !== null);
    return entries.map(asCell).flatMap(unnested);
  } catch {
    return [[name, value]];
  }
}

/** The cells that are prose, and the others. */
function split(written) {
  const cells = written.flatMap(unnested);
  const texts = state.text_columns.map((name) => name.toLowerCase());
  const isProse = ([name, value]) => texts.includes(name.toLowerCase()) || value.length > LONG_CELL;
  let prose = cells.filter(isProse);
  if (state.is_text && !prose.length) {
    prose = cells.toSorted((one, other) => other[1].length - one[1].length).slice(0, 1);
  }
  return [prose, cells.filter((cell) => !prose.includes(cell))];
}

export function inFull(cells) {
  if (!cells.length) return h("p.muted", "This row is empty.");
  const [prose, others] = split(cells);
  const mentions = others.filter(([name]) => MENTIONS.includes(name)).map(([, value]) => value);
  const isNamed = prose.length > 1 || !state.is_text;
  const field = ([name, value]) => h("div", h("dt", name), h("dd", { dir: "auto" }, value));
  return [
    prose.map(([name, text]) => [
      isNamed && h("h3", name),
      h(`p.prose.${text.length > 400 ? "long" : ""}`, { dir: "auto" }, marked(text, mentions)),
    ]),
    others.length > 0 && h(`dl.${state.is_text ? "minor" : "fields"}`, others.map(field)),
  ];
}

/** One or two lines: the prose, a table's first cell, and the cells in these columns. */
export function inBrief(cells, marks = [], columns = state.model?.columns) {
  const [prose, others] = split(cells);
  const isShown = ([name], at) =>
    columns?.some((column) => `${name}.`.startsWith(`${column}.`)) ||
    (!state.is_text && (!at || !columns?.length));
  const shown = others.filter(isShown).slice(0, BRIEF_CELLS);
  return h(
    "span.brief",
    { dir: "auto" },
    marked(prose.map(([, text]) => text).join(" — "), marks, BRIEF_TEXT),
    shown.map(([name, value]) => h("span.cell", h("span.muted", name), " ", marked(value, marks))),
    !cells.length && h("span.muted", "An empty row"),
  );
}

export function rowLink(row, ...content) {
  return h("a.row-link", { href: `#row/${row.key}` }, content);
}
