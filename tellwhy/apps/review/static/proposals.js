// Changes to the task that the answers bear out, offered one at a time.

import { get, onlyLatest, post, setState, state, watch } from "./api.js";
import { inBrief, rowLink } from "./cells.js";
import { $, chips, count, fill, h, toast } from "./dom.js";

const latest = onlyLatest();
let found = null;

const fail = (error) => toast(error.message);
const search = () => post("proposals").then(setState, fail);

function offer(proposal, left) {
  const chosen = { search: found.search, number: proposal.number };
  const accept = () =>
    post("proposals/accept", chosen).then(() => {
      toast("Saved. Retrain to see what it changes.");
      return search();
    }, fail);
  const dismiss = () => post("proposals/dismiss", chosen).then(showProposals, fail);
  const side = (verb, rows) =>
    h(
      "div",
      h("h3", `It ${verb} ${count(rows.count, "answered row")}`),
      rows.examples.map((row) =>
        rowLink(row, inBrief(row.cells), h("div.chips", chips(row.labels))),
      ),
    );
  return h(
    "div.card.padded",
    h(
      "div.chips",
      h("h2", proposal.action),
      left > 1 && h("span.muted", `and ${left - 1} more after this`),
    ),
    proposal.old && h("del", proposal.old),
    proposal.new.map((text) => h("ins", text)),
    h("div.details", side("mends", proposal.fixes), side("spoils", proposal.breaks)),
    h(
      "p.muted",
      "It was fitted to your answers. Once you accept it, only new ones can test the model.",
    ),
    h(
      "div.actions",
      h("button.primary", { onclick: accept }, "Accept"),
      h("button", { onclick: dismiss }, "Dismiss"),
    ),
  );
}

function draw() {
  const isBusy = state.job?.state === "running";
  const isSearching = isBusy && state.job.kind === "search";
  const left = found?.proposals ?? [];
  if (left.length && !isSearching) return fill($("proposals"), offer(left[0], left.length));
  const text = isSearching
    ? "Trying changes on your answers…"
    : found
      ? found.why_none || "There are no more proposals."
      : "Your answers can show which cut-offs to move, and which rules to add or drop.";
  fill(
    $("proposals"),
    h(
      "div.notice.info",
      h("span", text),
      h("button", { onclick: search, disabled: isBusy }, "Propose changes"),
    ),
  );
}

export function showProposals() {
  if ($("task-view").hidden) return;
  latest(get("proposals"), (result) => draw((found = result)), fail);
}

watch(({ job, task_version }) => [job?.id, job?.state, task_version], showProposals);
