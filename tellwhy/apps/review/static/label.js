// Labelling one row at a time: those of a queue, or one that was opened from a list.

import { get, post, refresh, state, watch } from "./api.js";
import { $, chips, empty, fill, h, notice, sameLabels, toast } from "./dom.js";
import * as picker from "./picker.js";
import { drawKnown, drawQuestion } from "./question.js";
import { drawQueues, withReason } from "./side.js";

const READING_MILLISECONDS = 300; // a press that comes sooner was meant for the row before
const DONE = {
  random: ["Every row is answered", "Retrain to learn from them, or download them."],
  second: ["No answer waits for a second look", "Retrain to learn the new label."],
  disputed: ["No row is disputed", "Retrain to learn from those that were settled."],
};

let row = null;
let queue = "random";
let openedFrom = null; // the view that the row was opened from, or null if it came in its turn
let readableAt = 0;
let work = Promise.resolve();
let pending = 0;
const cursors = { random: "", second: "", disputed: "" }; // of the last row that was passed
const steps = []; // the answers and skips that Undo takes back, before those of earlier visits
const drafts = new Map(); // by key, what was picked and typed but is not saved

/** Runs actions in order. A key that is pressed meanwhile is dropped, as its row was not seen. */
function inTurn(action) {
  pending += 1;
  work = work
    .then(action)
    .catch(refuse)
    .finally(() => (pending -= 1));
}

const whenIdle = (action) => () => pending || inTurn(action);
const nextRow = () => get("next", { queue, after: cursors[queue] });

function refuse(error) {
  if (row) fill($("refusal"), notice("bad", `Nothing was saved. ${error.message}`));
  else fill($("finished"), empty("The row cannot be shown", error.message)).hidden = false;
}

function keepDraft() {
  if (row && (picker.wasTouched() || !row.answer)) {
    drafts.set(row.key, { labels: [...picker.chosen], why: $("why").value });
  }
}

function setAside() {
  keepDraft();
  [row, $("question").hidden] = [null, true];
}

export function showQueue(name) {
  inTurn(async () => {
    const wanted = Object.hasOwn(cursors, name) ? name : "random";
    const isShown = row && !openedFrom && queue === wanted;
    // Meanwhile its guess may have been seen in a list, or the pool may have changed.
    const same = isShown && {
      cursor: row.cursor,
      ...(await get(`rows/${row.key}/offered`).catch(() => null)),
    };
    setAside();
    if (queue !== wanted) steps.length = 0;
    [queue, openedFrom] = [wanted, null];
    drawQueues();
    await show(same?.key ? same : await nextRow());
  });
}

export function showRow(key, from) {
  inTurn(async () => {
    setAside();
    openedFrom = from;
    await show(await get(`rows/${key}`));
  });
}

async function show(next) {
  row = next;
  $("question").hidden = !row;
  $("finished").hidden = Boolean(row);
  if (!row) return drawFinished(await get("next", { queue }));
  drawQuestion(row, queue, openedFrom);
  const own = row.answer?.teacher ? null : row.answer;
  const draft = drafts.get(row.key) ?? {
    labels: own?.labels ?? [],
    why: own?.name ? "" : own?.explanation,
  };
  drafts.delete(row.key);
  $("why").value = draft.why ?? "";
  $("undo-key").hidden = Boolean(openedFrom);
  picker.resetLabels(draft.labels, submit);
  drawUndo();
  if (openedFrom)
    withReason(
      next,
      () => row === next,
      () => row === next && drawKnown(next),
    );
}

function drawUndo() {
  $("undo").disabled = openedFrom ? !row?.can_undo : !steps.length && !state.can_undo;
}

function drawFinished(skipped) {
  const again = whenIdle(() => {
    cursors[queue] = "";
    return show(skipped);
  });
  const undo =
    (steps.length > 0 || state.can_undo) && h("button", { onclick: whenIdle(takeBack) }, "Undo");
  const [href, onward] =
    queue === "random" ? ["#rows/all/afresh", "See the rows"] : ["#label", "Label more rows"];
  fill(
    $("finished"),
    skipped
      ? empty(
          "That was the last row",
          "Only those that you skipped, or that are new, are left.",
          undo,
          h("button.primary", { onclick: again }, "Go through them"),
        )
      : empty(...DONE[queue], undo, h("a.button.primary", { href }, onward)),
  );
}

/** Shows the row after one that was answered or skipped. */
function moveOn(next) {
  cursors[queue] = row.cursor ?? cursors[queue];
  readableAt = performance.now() + READING_MILLISECONDS;
  return show(next);
}

/** Saves these labels, unless the press was the second of a double one. */
function submit(labels, event) {
  const isStray = event?.detail > 1 || performance.now() < readableAt;
  if (!isStray || picker.wasTouched()) return whenIdle(() => save(labels))();
  toast("That came too soon after the last answer, so this row is not answered yet.");
}

function confirm(event) {
  const labels = row && picker.picked();
  if (row && !labels) refuse(new Error("No label matches what you typed."));
  else if (labels && (state.multi_label || labels.length)) submit(labels, event);
}

async function save(labels, seen = row.version, why = $("why").value) {
  const turn = { random: !openedFrom, queue, cursor: row.cursor ?? cursors[queue] };
  try {
    const { saved, next } = await post("answer", { key: row.key, labels, why, seen, ...turn });
    steps.push({ saved, cursor: cursors[queue], own: row.cursor, isOpened: Boolean(openedFrom) });
    refresh();
    if (!openedFrom) return await moveOn(next);
    toast(
      saved.disputed.length
        ? "Saved. The row is disputed until someone settles it."
        : "Your answer is saved.",
    );
    [row, location.hash] = [null, openedFrom];
  } catch (error) {
    if (!error.isConflict) throw error;
    await resolve(labels);
  }
}

/** Another tab has answered this row meanwhile. Its answer stays unless the user says otherwise. */
async function resolve(labels) {
  const theirs = await get(`rows/${row.key}/offered`);
  const given = theirs.answer ? [theirs.answer] : theirs.disputed;
  if (!given.length) return save(labels, theirs.version);
  const keep = async () =>
    openedFrom ? show(await get(`rows/${row.key}`)) : moveOn(await nextRow());
  if (theirs.answer && sameLabels(theirs.answer.labels, labels) && !$("why").value) {
    toast("Another tab had given the same answer.");
    return keep();
  }
  const reason = ({ explanation }) => explanation && ` Why: “${explanation}”`;
  fill(
    $("refusal"),
    notice(
      "warn",
      given.map((each) => [
        `${each.name ?? "Another tab"} has answered this row: `,
        chips(each.labels),
        reason(each),
        "\n",
      ]),
      h("button", { onclick: whenIdle(keep) }, "Keep that"),
      h("button", { onclick: whenIdle(() => save(labels, theirs.version)) }, "Use mine"),
    ),
  );
}

async function skip() {
  if (!row || openedFrom) return;
  const next = await get("next", { queue, after: row.cursor ?? cursors[queue] });
  steps.push({ cursor: cursors[queue], own: row.cursor, skipped: row.key });
  keepDraft();
  await moveOn(next);
}

async function lastStep() {
  if (openedFrom) return row?.can_undo && { saved: row, isOpened: true };
  if (steps.length) return steps.pop();
  const [saved] = await get("recent", { count: 1 });
  return saved && { saved, cursor: cursors[queue], isOpened: !saved.answer?.random };
}

/** Takes back the last answer or skip, says so, and shows its row with the same picks. */
async function takeBack() {
  const step = await lastStep();
  if (!step) return;
  const { saved, skipped, isOpened } = step;
  let undone;
  try {
    const undo = saved && { key: saved.key, seen: saved.version, random: !isOpened };
    undone = await (undo ? post("undo", undo) : get(`rows/${skipped}/offered`));
  } catch (error) {
    if (!error.isConflict && !openedFrom) steps.push(step);
    throw error;
  }
  if (!openedFrom) setAside();
  if (saved) {
    const { labels, explanation } = saved.answer ?? saved.disputed.find((each) => !each.name);
    if (!undone.version) drafts.set(saved.key, { labels, why: explanation });
    toast(`Your answer “${labels.join(", ") || "no label"}” is undone.`);
    refresh();
  }
  if (openedFrom)
    steps.splice(0, Infinity, ...steps.filter((each) => each.saved?.key !== saved.key));
  else cursors[queue] = step.cursor;
  await show({ ...undone, cursor: step.own });
}

const goBack = () => openedFrom && (location.hash = openedFrom);

function onKey(event) {
  const { key, target } = event;
  if ($("label-view").hidden || event.isComposing || event.altKey) return;
  if (target === $("why")) return (key === "Enter" || key === "Escape") && picker.focusLabels();
  const isTyping = target === $("filter") && target.value;
  if (event.ctrlKey || event.metaKey) {
    if (key !== "z" || isTyping || event.repeat) return;
    event.preventDefault();
    return whenIdle(takeBack)();
  }
  if (key === "Enter" && target.matches("a, button")) return;
  if (key === "ArrowLeft" && openedFrom && !isTyping && !picker.hasMany()) return goBack();
  const action = {
    "?": () => $("why").focus(),
    Enter: confirm,
    Escape: goBack,
    ArrowLeft: !picker.hasMany() && whenIdle(takeBack),
    ArrowRight: !isTyping && whenIdle(skip),
  }[key];
  // A key that is held down must not answer rows that nobody has read.
  if (event.repeat && (action || !picker.hasMany())) return;
  if (row && picker.takeKey(key)) return event.preventDefault();
  if (action) {
    event.preventDefault();
    action();
  } else if (picker.hasMany() && key.length === 1) picker.focusLabels();
}

addEventListener("keydown", onKey);
$("undo").onclick = whenIdle(takeBack);
$("skip").onclick = whenIdle(skip);
$("confirm").onclick = confirm;
watch(({ labels, multi_label }) => [labels, multi_label], picker.drawLabels);
watch(({ can_undo }) => can_undo, drawUndo);
watch(
  ({ pool_version }) => pool_version,
  () => (row || !$("finished").hidden) && !openedFrom && showQueue(queue),
);
