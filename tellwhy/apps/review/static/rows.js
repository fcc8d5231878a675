// Searching and listing the pool's rows, and downloading them labelled.

import { get, onlyLatest, post, setState, state, watch } from "./api.js";
import { inBrief, rowLink } from "./cells.js";
import * as dom from "./dom.js";
import { standIn } from "./results.js";

const { $, chips, count, empty, fill, h, marked, notice, number, percent, sameLabels } = dom;

const PAGE_ROWS = 50;
const LISTS = {
  all: ["All", "The pool has no rows."],
  answered: ["Your answers", "You have answered no rows yet."],
  teacher: ["Model-labelled", "No teacher has labelled any rows."],
  mistakes: ["Still wrong", "The answered rows that the model gets wrong show here."],
  disputed: ["Disputed", "No two people disagree on a row."],
  second: ["Second look", "No answer is older than a label."],
  moved: ["Moved", "The rows whose label changed between the last two trainings show here."],
};

const latest = onlyLatest();
let which = "all";
let start = 0;
let awaitedExport = null;

function verdicts({ answer, disputed, guess, before }) {
  const isWrong = answer && guess && !sameLabels(answer.labels, guess.labels);
  const sure =
    guess?.confidence && guess.labels.length > 0 && h("span.muted", percent(guess.confidence));
  return [
    h(
      "td.verdict",
      answer &&
        h("div.chips", chips(answer.labels), answer.teacher && h("small.muted", "model-labelled")),
      disputed.map(({ name, labels }) =>
        h("div.chips", h("small.muted", name ?? "You"), chips(labels)),
      ),
    ),
    h(
      "td.verdict",
      guess &&
        h(
          "div.chips",
          before && [chips(before, "none"), "→"],
          chips(guess.labels, isWrong ? "wrong" : "guess"),
          sure,
        ),
    ),
  ];
}

function line(row, words) {
  const cells = new Map(row.cells);
  const open = (event) => event.target.closest("a") || (location.hash = `#row/${row.key}`);
  if (state.is_text)
    return h(
      "tr",
      { onclick: open },
      h("td.text", rowLink(row, inBrief(row.cells, words, { inside: true }))),
      verdicts(row),
    );
  const cell = (name, at) => {
    const shown = marked(cells.get(name) || "–", words, { limit: 60, inside: true });
    return h("td", at ? shown : h("a", { href: `#row/${row.key}` }, shown));
  };
  return h("tr", { onclick: open }, verdicts(row), state.columns.map(cell));
}

function draw({ total, rows }) {
  if (!rows.length && start) return load(0);
  const words = $("query")
    .value.split(/\s+/)
    .flatMap((word) => [word, word.split(":").at(-1)]);
  if (!total) {
    const isFiltered = $("query").value.trim() || $("label-filter").value;
    return fill(
      $("listed"),
      isFiltered
        ? empty("No row matches", "Try fewer words, or another label or list.")
        : empty("Nothing here yet", LISTS[which][1]),
    );
  }
  const header = state.is_text
    ? ["Text", "Answer", "Model"]
    : ["Answer", "Model", ...state.columns];
  const turn = (text, to) =>
    h(
      "button",
      { disabled: to < 0 || to >= total, onclick: () => load(to) ?? scrollTo(0, 0) },
      text,
    );
  fill(
    $("listed"),
    state.rows_held < state.rows &&
      notice(
        "info",
        `The page holds ${number(state.rows_held)} of the pool's ${count(state.rows, "row")}. The download has them all.`,
      ),
    state.model?.predicted < state.rows_held &&
      notice(
        "info",
        `The model has labelled ${number(state.model.predicted)} of these rows. The download has it label them all.`,
      ),
    standIn(),
    h(
      "div.card.scrolls",
      h(
        `table.rows.${state.is_text ? "texts" : "cells"}`,
        h(
          "thead",
          h(
            "tr",
            header.map((name) => h("th", name)),
          ),
        ),
        h(
          "tbody",
          rows.map((row) => line(row, words)),
        ),
      ),
    ),
    h(
      "div.pages",
      h(
        "span.muted",
        `${number(start + 1)}–${number(start + rows.length)} of ${count(total, "row")}`,
      ),
      turn("Previous", start - PAGE_ROWS),
      turn("Next", start + PAGE_ROWS),
    ),
  );
}

function load(from = start) {
  if ($("rows-view").hidden) return;
  start = from;
  const isOfGuesses = ["all", "moved"].includes(which);
  const filter = $("label-filter");
  filter.disabled = isOfGuesses && !state.model;
  fill(filter.options[0], isOfGuesses ? "Any prediction" : "Any answer");
  if (filter.disabled) filter.value = "";
  const query = {
    which,
    start,
    query: $("query").value,
    ...(filter.value && { label: filter.value }),
  };
  latest(get("rows", query), draw, (error) => fill($("listed"), notice("bad", error.message)));
}

/** `afresh` is set by a link that promises a whole list, which an earlier search would cut short. */
export function showRows(list, afresh) {
  if (afresh) {
    $("query").value = $("label-filter").value = "";
    return location.replace(`#rows/${list}`);
  }
  const earlier = which;
  which = Object.hasOwn(LISTS, list) ? list : "all";
  const sizes = {
    teacher: state.model_labelled,
    disputed: state.disputed,
    second: state.second_look,
  };
  const pill = ([name, [title]]) =>
    (name === which || sizes[name] !== 0) &&
    h("a", { href: `#rows/${name}`, ariaCurrent: name === which ? "page" : null }, title);
  fill($("lists"), Object.entries(LISTS).map(pill));
  load(which === earlier ? start : 0);
}

async function prepareDownload() {
  const next = await post("export", { format: $("format").value });
  awaitedExport = next.job.id;
  setState(next);
  finishDownload();
}

function finishDownload() {
  $("download").disabled = state.job?.state === "running";
  if (state.job?.id !== awaitedExport || state.job.state !== "done") return;
  awaitedExport = null;
  h("a", { href: "api/download", download: "" }).click();
}

function drawLabelFilter() {
  const option = ({ name }) => h("option", { value: name }, name);
  fill($("label-filter"), h("option", { value: "" }), state.labels.map(option));
}

$("query").oninput = dom.debounced(120, () => load(0));
$("label-filter").onchange = () => load(0);
$("download").onclick = () => prepareDownload().catch((error) => dom.toast(error.message));
watch(({ labels }) => labels.map(({ name }) => name), drawLabelFilter);
watch(({ job }) => [job?.id, job?.state], finishDownload);
watch(
  (now) => [
    now.model?.id,
    now.model?.predicted,
    now.answers_version,
    now.task_version,
    now.pool_version,
  ],
  () => load(),
);
