// Labelling one row at a time: rows drawn at random, or one that was opened from a list.

import { get, post, refresh, state, watch } from "./api.js";
import { inBrief, inFull, rowLink } from "./cells.js";
import * as dom from "./dom.js";
import { chosen, drawLabels, focusLabels, hasMany, resetLabels, takeKey } from "./picker.js";

const { $, chips, count, empty, fill, h, interval, notice, percent, range, sameLabels } = dom;

const WANTED_ANSWERS = 100; // enough for an interval of about ten points either way
const RECENT = 5;

let row = null;
let openedFrom = null; // the view that the row was opened from, or null if it was drawn at random
let cursor = ""; // the key of the last row that was drawn
let work = Promise.resolve();
let pending = 0;
let guesses = Promise.resolve();
const steps = []; // the answers and skips that Undo can take back

/** Runs actions in order. A key that is pressed meanwhile is dropped, as its row was not seen. */
function inTurn(action) {
  pending += 1;
  work = work
    .then(action)
    .catch(refuse)
    .finally(() => (pending -= 1));
}

const whenIdle = (action) => () => pending || inTurn(action);

function refuse(error) {
  if (row) fill($("refusal"), notice("bad", `Nothing was saved. ${error.message}`));
  else fill($("finished"), empty("The row cannot be shown", error.message)).hidden = false;
}

export function showLabel(key, from = null) {
  inTurn(async () => {
    if (!key && row && !openedFrom) return document.activeElement === $("why") || focusLabels();
    [row, openedFrom, $("question").hidden] = [null, key ? from : null, true];
    await show(await (key ? get(`rows/${key}`) : get("next", { after: cursor })));
  });
}

async function show(next) {
  row = next;
  $("question").hidden = !row;
  $("finished").hidden = Boolean(row);
  drawRecent();
  if (!row) return drawFinished(await get("next"));
  fill(
    $("origin"),
    openedFrom
      ? [
          h("a", { href: openedFrom }, "← Back"),
          !row.answer?.random && "Chosen by you, so it does not count in the estimate",
        ]
      : [
          h("span.badge", "Drawn at random"),
          state.model && "The model's guess shows once you answer",
        ],
  );
  fill($("row"), inFull(row.cells)).scrollTop = 0;
  fill($("refusal"));
  $("why").value = row.version ? (row.answer?.explanation ?? "") : "";
  $("skip").hidden = Boolean(openedFrom);
  $("undo").disabled = openedFrom ? !row.version : !steps.length;
  resetLabels(row.version ? (row.answer?.labels ?? []) : [], (labels) =>
    whenIdle(() => save(labels))(),
  );
  drawKnown();
  if (openedFrom) withReason(row, drawKnown);
}

function drawFinished(skipped) {
  const again = whenIdle(() => {
    cursor = "";
    return show(skipped);
  });
  const undo = steps.length > 0 && h("button", { onclick: whenIdle(takeBack) }, "Undo");
  fill(
    $("finished"),
    skipped
      ? empty(
          "That was the last row",
          "Only those that you skipped are left.",
          undo,
          h("button.primary", { onclick: again }, "Go through them"),
        )
      : empty(
          "Every row is answered",
          "Retrain to learn from them, or download them.",
          undo,
          h("a.button.primary", { href: "#rows" }, "See the rows"),
        ),
  );
}

async function save(labels, seen = row.version) {
  const answer = { key: row.key, labels, why: $("why").value, random: !openedFrom, seen };
  try {
    const { saved, next } = await post("answer", answer);
    steps.push({ cursor, saved });
    withReason(saved, drawRecent);
    refresh();
    if (openedFrom) return leave("Your answer is saved.");
    cursor = saved.key;
    await show(next);
  } catch (error) {
    if (!error.isConflict) throw error;
    await settle(labels);
  }
}

/** Another tab has answered this row meanwhile. Its answer stays unless the user says otherwise. */
async function settle(labels) {
  const theirs = await get(`rows/${row.key}`);
  if (!theirs.version) return save(labels, "");
  const keep = async () => (openedFrom ? show(theirs) : show(await get("next", { after: cursor })));
  if (sameLabels(theirs.answer?.labels ?? [], labels) && !$("why").value) {
    dom.toast("Another tab had given the same answer.");
    return keep();
  }
  fill(
    $("refusal"),
    notice(
      "warn",
      ["Another tab has answered this row: ", chips(theirs.answer?.labels ?? [])],
      h("button", { onclick: whenIdle(keep) }, "Keep that"),
      h("button", { onclick: whenIdle(() => save(labels, theirs.version)) }, "Use mine"),
    ),
  );
}

function leave(message) {
  dom.toast(message);
  location.hash = openedFrom;
}

async function skip() {
  if (!row || openedFrom) return;
  const next = await get("next", { after: row.key });
  steps.push({ cursor });
  cursor = row.key;
  await show(next);
}

async function takeBack() {
  if (!(openedFrom ? row?.version : steps.length)) return;
  const step = openedFrom ? { cursor, saved: row } : steps.at(-1);
  const forget = () => {
    const at = steps.findLastIndex((each) => each.saved?.key === step.saved?.key);
    if (at >= 0) steps.splice(at, 1);
  };
  if (step.saved) {
    await post("undo", { key: step.saved.key, seen: step.saved.version }).catch((error) => {
      if (error.isConflict) forget();
      throw error;
    });
    refresh();
  }
  forget();
  if (openedFrom) return show(await get(`rows/${row.key}`));
  cursor = step.cursor;
  await show(await get("next", { after: cursor }));
  if (step.saved && row?.key === step.saved.key) $("why").value = step.saved.answer.explanation;
  else if (step.saved) dom.toast("Your last answer is undone.");
}

/** Asks for one guess at a time, or slow ones would take all of the browser's connections. */
function withReason(target, draw) {
  if (!state.model) return;
  guesses = guesses
    .then(() => get(`rows/${target.key}/guess`))
    .then((guess) => draw((target.guess = guess)))
    .catch(() => {}); // the stored guess stays, without its reason
}

function guessLine({ labels, confidence, explanation }, kind = "") {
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

function drawKnown() {
  const { answer, guess } = row ?? {};
  fill(
    $("known"),
    answer?.teacher && [
      h("div.chips", h("span.muted", `Model-labelled by ${answer.teacher}`), chips(answer.labels)),
      answer.explanation && h("p.reason", answer.explanation),
    ],
    guess && guessLine(guess),
  ).hidden = !guess && !answer?.teacher;
}

function drawRecent() {
  const entry = ({ saved }, at) => {
    const { answer, guess } = saved;
    const agrees = guess && sameLabels(guess.labels, answer.labels);
    return rowLink(
      saved,
      inBrief(saved.cells),
      h(
        "div.chips",
        h("span.muted", "You"),
        chips(answer.labels),
        agrees && h("span.agrees", "✓ The model agrees"),
      ),
      guess && !agrees && guessLine({ ...guess, explanation: !at && guess.explanation }, "wrong"),
    );
  };
  const recent = steps
    .filter((step) => step.saved)
    .slice(-RECENT)
    .reverse();
  fill(
    $("recent"),
    recent.map(entry),
    !recent.length &&
      h("p.muted", "Each answer is saved as you give it, in ", h("code", state.answers_file), "."),
  );
}

function drawTally() {
  const { answered, random, model, rows, model_labelled } = state;
  const wanted = Math.min(WANTED_ANSWERS, rows);
  const accuracy = model?.accuracy;
  fill(
    $("tally"),
    h(
      "div.figure",
      h("b", dom.number(answered)),
      h("span.muted", `of ${count(rows, "row")} answered`),
    ),
    random < wanted
      ? [
          h("p.muted", `${random} of the ${wanted} random rows that make a useful estimate`),
          h("progress", { max: wanted, value: random, ariaLabel: "Random answers" }),
        ]
      : h("p.muted", `${dom.number(random)} of them were drawn at random.`),
    model_labelled > 0 && h("p.muted", `${dom.number(model_labelled)} more are model-labelled.`),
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

const confirm = whenIdle(() => row && (state.multi_label || chosen.size) && save([...chosen]));

function onKey(event) {
  const { key, target } = event;
  const isOurs = !$("label-view").hidden && !event.isComposing;
  if (!isOurs || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target === $("why")) {
    if (key === "Enter" && chosen.size) confirm();
    else if (key === "Enter" || key === "Escape") focusLabels();
    return;
  }
  if (key === "Enter" && target.matches("a, button")) return;
  const isTyping = target === $("filter") && target.value;
  const action = {
    "?": () => $("why").focus(),
    Enter: confirm,
    Escape: () => openedFrom && (location.hash = openedFrom),
    ArrowLeft: !isTyping && whenIdle(takeBack),
    ArrowRight: !isTyping && whenIdle(skip),
  }[key];
  // A key that is held down must not answer rows that nobody has read.
  if (event.repeat && (action || !hasMany())) return;
  if (row && takeKey(key)) return event.preventDefault();
  if (action) {
    event.preventDefault();
    action();
  } else if (hasMany() && key.length === 1) focusLabels();
}

addEventListener("keydown", onKey);
$("undo").onclick = whenIdle(takeBack);
$("skip").onclick = whenIdle(skip);
$("confirm").onclick = confirm;
watch(({ labels, multi_label }) => [labels, multi_label], drawLabels);
watch(
  ({ answers_version, model, model_labelled }) => [answers_version, model, model_labelled],
  drawTally,
);
