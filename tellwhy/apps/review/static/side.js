// Beside the row that is being labelled: the tally, the last answers, and what else waits.

import { get, onlyLatest, state, watch } from "./api.js";
import { inBrief, rowLink } from "./cells.js";
import * as dom from "./dom.js";

const { $, chips, count, fill, h, interval, notice, number, percent, range, sameLabels } = dom;

const WANTED_ANSWERS = 100; // enough for an interval of about ten points either way
const RECENT = 5;

const latest = onlyLatest();
let guesses = Promise.resolve();
let recent = [];

/** Asks for one guess at a time, or slow ones would take all of the browser's connections. */
export function withReason(target, isWanted, draw) {
  if (!state.model) return;
  guesses = guesses
    .then(async () => isWanted() && draw((target.guess = await get(`rows/${target.key}/guess`))))
    .catch(() => {}); // the stored guess stays, without its reason
}

export function guessLine({ labels, confidence, explanation }, kind = "") {
  return [
    h(
      "div.chips",
      h("span.muted", "Model"),
      chips(labels, kind),
      labels.length > 0 && confidence && h("span.muted", percent(confidence)),
    ),
    explanation && h("p.reason", explanation),
  ];
}

function drawRecent() {
  const entry = (row) => {
    const { answer, guess } = row;
    const agrees = guess && answer && sameLabels(guess.labels, answer.labels);
    return rowLink(
      row,
      inBrief(row.cells),
      h(
        "div.chips",
        h("span.muted", "You"),
        answer ? chips(answer.labels) : h("span.chip.wrong", "disputed"),
        agrees && h("span.agrees", "✓ The model agrees"),
      ),
      guess && answer && !agrees && guessLine(guess, "wrong"),
    );
  };
  fill(
    $("recent"),
    recent.map(entry),
    !recent.length &&
      h("p.muted", "Each answer is saved as you give it, in ", h("code", state.answers_file), "."),
  );
}

function loadRecent() {
  const use = (rows) => {
    recent = rows;
    drawRecent();
    if (rows.length) withReason(rows[0], () => recent === rows, drawRecent);
  };
  latest(get("recent", { count: RECENT }), use, () => {});
}

function drawTally() {
  const { answered, outside, random, model, distinct_rows, rows, model_labelled } = state;
  const wanted = Math.min(WANTED_ANSWERS, distinct_rows);
  const accuracy = model?.accuracy;
  const noun = distinct_rows < rows ? "different row" : "row";
  fill(
    $("tally"),
    h(
      "div.figure",
      h("b", number(answered)),
      h("span.muted", `of ${count(distinct_rows, noun)} answered`),
    ),
    random < wanted
      ? [
          h("p.muted", `${random} of the ${wanted} random rows that make a useful estimate`),
          h("progress", { max: wanted, value: random, ariaLabel: "Random answers" }),
        ]
      : h("p.muted", `${number(random)} of them were drawn at random.`),
    outside > 0 &&
      h("p.muted", `${number(outside)} more are for rows that have changed or left the pool.`),
    model_labelled > 0 && h("p.muted", `${number(model_labelled)} more are model-labelled.`),
    accuracy &&
      h(
        "a.summary",
        { href: "#results" },
        h(
          "div.figure",
          h("b", percent(accuracy.value)),
          h("span.muted", `accuracy (${range(accuracy)})`),
        ),
        interval(accuracy),
      ),
    state.teacher && h("p.muted", state.teacher),
  );
}

function drawAgreement() {
  const line = ([[one, other], agreed, rows]) =>
    h(
      "p.muted",
      `${one} and ${other} agree on ${number(agreed)} of ${count(rows, "row")} (${percent(agreed / rows)}).`,
    );
  fill($("agreement"), h("h2", "Agreement"), state.agreements.map(line)).hidden =
    !state.agreements.length;
}

export function drawQueues() {
  const waiting = (queue, size, text, action) =>
    size > 0 &&
    location.hash !== `#label/${queue}` &&
    notice("warn", text, h("a.button", { href: `#label/${queue}` }, action));
  const { disputed, second_look } = state;
  fill(
    $("queues"),
    waiting(
      "disputed",
      disputed,
      `People disagree on ${count(disputed, "row")}, which cannot train.`,
      "Settle",
    ),
    waiting(
      "second",
      second_look,
      `A label was added after ${count(second_look, "answer")}.`,
      "Take a second look",
    ),
  );
}

watch(
  (now) => [now.answers_version, now.task_version, now.model?.id, now.model?.predicted],
  loadRecent,
);
watch(
  (now) => [now.answers_version, now.model, now.model_labelled, now.answered, now.distinct_rows],
  drawTally,
);
watch(({ agreements }) => agreements, drawAgreement);
watch(({ disputed, second_look }) => [disputed, second_look], drawQueues);
