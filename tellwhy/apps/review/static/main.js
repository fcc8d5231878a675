// The frame of the page: which view is shown, the training's status, and errors.

import { post, refresh, setState, state, watch } from "./api.js";
import { $, count, fill, h, notice, number, toast } from "./dom.js";
import { showQueue, showRow } from "./label.js";
import { showProposals } from "./proposals.js";
import { showResults } from "./results.js";
import { showRows } from "./rows.js";
import { showTask } from "./task.js";

const VIEWS = {
  label: showQueue,
  task() {
    showTask();
    showProposals();
  },
  results: showResults,
  rows: showRows,
};
const DOING = {
  training: "Training",
  labelling: "Labelling the changed pool",
  export: "Preparing the file",
  search: "Looking for changes",
};

let unreachable = null;
let dismissedJob = null;
let runningJob = null;
let lastView = "#label";

function route() {
  const [name, detail, more] = location.hash.slice(1).split("/");
  const view = Object.hasOwn(VIEWS, name) ? name : "label";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
    $(`${link.hash.slice(1)}-view`).hidden = link.hash !== `#${view}`;
  }
  if (name === "row") return showRow(detail, lastView);
  if (lastView !== (location.hash || "#label")) scrollTo(0, 0);
  lastView = location.hash || "#label";
  VIEWS[view](detail, more);
}

function status() {
  const { job, model } = state;
  if (job?.state === "running") {
    if (!job.progress) return `${DOING[job.kind]}…`;
    const { name, done, total } = job.progress;
    return `${DOING[job.kind]}: ${name}, ${number(done)}${total ? ` of ${number(total)}` : ""}`;
  }
  if (!model) return "No model yet";
  if (model.new_answers > 0) return `${count(model.new_answers, "new answer")}`;
  return model.is_stale ? "Changed since training" : "Up to date";
}

function drawHeader() {
  const { job, model } = state;
  const isRunning = job?.state === "running";
  document.title = `${state.run} · tellwhy`;
  fill($("run"), `${state.run} · ${state.name}`);
  fill($("status"), status());
  fill($("train"), model ? "Retrain" : "Train").hidden = isRunning;
  $("train").title = state.teacher || "";
  $("train").classList.toggle("primary", !model || model.is_stale);
  $("stop").hidden = $("progress").hidden = !isRunning;
  if (job?.progress?.total) $("progress").value = job.progress.done / job.progress.total;
  else $("progress").removeAttribute("value");
  if (job?.id === runningJob && job.kind === "training" && job.state === "done") {
    toast(["The model is trained. ", h("a", { href: "#results" }, "See the results")]);
  }
  runningJob = isRunning ? job.id : null;
}

function drawBanners() {
  const job = state?.job;
  const dismiss = () => {
    dismissedJob = job.id;
    drawBanners();
  };
  fill(
    $("banners"),
    unreachable && notice("bad", unreachable),
    state?.problems.map((problem) => notice("bad", problem)),
    job?.state === "failed" &&
      job.id !== dismissedJob &&
      notice(
        "bad",
        `${DOING[job.kind]} failed. ${job.error}`,
        h("button", { onclick: dismiss }, "Dismiss"),
      ),
  );
}

async function poll() {
  const [wasUnreachable, isFirst] = [unreachable, !state];
  unreachable = await refresh().then(
    () => null,
    (error) => error.message,
  );
  if (unreachable !== wasUnreachable) drawBanners();
  if (state && !unreachable && (isFirst || wasUnreachable)) {
    addEventListener("hashchange", route);
    route();
  }
  setTimeout(poll, runningJob ? 300 : 1500);
}

for (const action of ["train", "stop"]) {
  $(action).onclick = () => post(action).then(setState, (error) => toast(error.message));
}
watch(({ job, model }) => [job, model], drawHeader);
watch(({ job, problems }) => [job?.id, job?.state, problems], drawBanners);
history.replaceState(null, "", location.pathname + location.hash); // a cookie now holds the token
poll();
