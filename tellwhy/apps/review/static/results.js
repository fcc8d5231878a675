// What the last training found.

import { get, onlyLatest, state, watch } from "./api.js";
import { inBrief, rowLink } from "./cells.js";
import * as dom from "./dom.js";

const { $, chips, count, empty, fill, h, interval, notice, number, percent, range } = dom;

const latest = onlyLatest();

const card = (title, ...content) => h("div.card.padded", h("h2", title), content);
const table = (header, rows) =>
  h(
    "div.scrolls",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          header.map((name) => h("th", name)),
        ),
      ),
      h("tbody", rows),
    ),
  );

export const standIn = () =>
  state.model?.is_stand_in &&
  h(
    "p.muted",
    "These predictions are from a quick stand-in. Plain tellwhy train may make another model, and the command under Results makes this one.",
  );

function quality({ estimate, why_none }) {
  if (!estimate) {
    return card(
      "Accuracy",
      h("div.figure.large", h("b", "Unknown")),
      h(
        "p.muted",
        why_none
          ? why_none[0].toUpperCase() +
              why_none
                .slice(1)
                .replace(/ in `tellwhy review`(, or in a sheet from `tellwhy suggest`)?/, "")
          : "Only rows drawn at random can show how good the model is. Answer about 100, and retrain.",
      ),
      h("div", h("a.button.primary", { href: "#label" }, "Label rows")),
    );
  }
  const { accuracy, rows } = estimate;
  return card(
    "Accuracy",
    h(
      "div.figure.large",
      h("b", percent(accuracy.value)),
      h("span.muted", `95% interval ${range(accuracy)}`),
    ),
    interval(accuracy),
    h(
      "p.muted",
      `From ${count(rows, "row")} drawn at random from ${state.pool}, each predicted without its own answer.`,
      state.multi_label && " A row is right if all its labels are.",
      " Explanations that you wrote to mend these very rows make it look better than it is.",
    ),
  );
}

function thresholds({ thresholds }) {
  const row = ({ precision, min_confidence, kept }) =>
    h(
      "tr",
      h("td", percent(precision)),
      min_confidence === null
        ? h("td.muted", { colSpan: 2 }, "No threshold shows it")
        : [h("td", h("code", String(min_confidence))), h("td", percent(kept))],
    );
  return card(
    "Keep only the sure rows",
    table(["For a precision of", "--min-confidence", "Rows kept"], thresholds.map(row)),
  );
}

function byLabel({ estimate, shares }) {
  const cell = (title, figure) =>
    figure
      ? h(
          "td.measured",
          { title },
          h("span", percent(figure.value), " ", h("small.muted", range(figure))),
          interval(figure),
        )
      : h("td.measured.muted", { title }, "–");
  const row = ([name, share]) => {
    const own = estimate?.labels.find(({ label }) => label === name) ?? {};
    const bar = h("progress", { max: 1, value: share ?? 0, ariaHidden: true });
    return h(
      "tr",
      h("th", { scope: "row" }, name),
      share === null
        ? cell(header[1])
        : h("td.measured", { title: header[1] }, h("span", percent(share)), bar),
      estimate && [own.precision, own.recall].map((each, at) => cell(header[at + 2], each)),
    );
  };
  const header = ["Label", "Share of the pool", ...(estimate ? ["Precision", "Recall"] : [])];
  return card(
    "Labels",
    table(
      header,
      Object.entries(shares)
        .sort((a, b) => b[1] - a[1])
        .map(row),
    ),
  );
}

function mistakes({ total, rows }) {
  const entry = (row) =>
    rowLink(
      row,
      inBrief(row.cells),
      h(
        "div.chips",
        h("span.muted", "You"),
        chips(row.answer.labels),
        h("span.muted", "Model"),
        chips(row.guess.labels, "wrong"),
      ),
    );
  const none = state.answered
    ? "It gets every answered row right."
    : "You have answered no rows yet.";
  return card(
    "Still wrong",
    h(
      "p.muted",
      total
        ? `It gets ${number(total)} of your ${count(state.answered, "answered row")} wrong.`
        : none,
    ),
    h("div", rows.map(entry)),
    total > rows.length && h("a", { href: "#rows/mistakes/afresh" }, `See all ${number(total)}`),
  );
}

function moves(moved) {
  if (!moved)
    return card(
      "Moved",
      h("p.muted", "After the next training, the rows whose label changed show here."),
    );
  const move = ([before, after, rows]) =>
    h("div.move", h("div.chips", chips(before), "→", chips(after)), h("b", number(rows)));
  return card(
    "Moved",
    h(
      "p.muted",
      `The last training changed the label of ${number(moved.total)} of ${count(moved.compared, "row")}.`,
    ),
    h("div", moved.moves.map(move)),
    moved.total > 0 && h("a", { href: "#rows/moved/afresh" }, "See the rows"),
  );
}

function warnings(texts) {
  const summary = h("summary", `${count(texts.length, "warning")} from the training`);
  return (
    texts.length > 0 &&
    h(
      "details.notice.warn",
      { open: texts.length < 3 },
      summary,
      texts.map((text) => h("p", text)),
    )
  );
}

function shipping(command) {
  const copy = () => navigator.clipboard.writeText(command).then(() => dom.toast("Copied."));
  return card(
    "Ship it",
    h("p.muted", "The page replaces its own models as you retrain. To keep this one, run:"),
    h("div.command", h("code", command), h("button", { onclick: copy }, "Copy")),
  );
}

function draw(results) {
  const isTraining = state.job?.kind === "training" && state.job.state === "running";
  const train = (text) =>
    !isTraining && h("button.primary", { onclick: () => $("train").click() }, text);
  if (!results) {
    const [title, text] = isTraining
      ? ["Training…", "You can go on labelling meanwhile."]
      : [
          "No model yet",
          "Train one from the task and your answers so far. It needs no answers to start.",
        ];
    return fill($("results-view"), empty(title, [text, " ", state.teacher], train("Train")));
  }
  fill(
    $("results-view"),
    state.model?.is_stale &&
      notice(
        "info",
        "The answers, the task or the pool have changed since this model was trained.",
        train("Retrain"),
      ),
    standIn(),
    warnings(results.warnings),
    h("div.pair", quality(results), results.estimate && thresholds(results.estimate)),
    byLabel(results),
    h("div.pair", mistakes(results.mistakes), moves(results.moved)),
    shipping(results.command),
  );
}

export function showResults() {
  if ($("results-view").hidden) return;
  latest(get("results"), draw, (error) => fill($("results-view"), notice("bad", error.message)));
}

watch((now) => [now.model, now.job?.state, now.answers_version, now.task_version], showResults);
