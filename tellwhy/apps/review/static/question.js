// The card of the row that is being labelled.

import { state } from "./api.js";
import { inFull } from "./cells.js";
import { $, chips, fill, h } from "./dom.js";
import { guessLine } from "./side.js";

function origin(row, queue, openedFrom) {
  const back = (href) => h("a", { href }, "← Back");
  if (openedFrom) {
    const note = row.answer?.random
      ? "The estimate keeps the answer that was given blind"
      : "Chosen by you, so it does not count in the estimate";
    return [back(openedFrom), note];
  }
  if (queue === "disputed")
    return [h("a", { href: "#label" }, "Back to random rows"), "Your answer settles it"];
  if (queue === "second") {
    return [
      h("a", { href: "#label" }, "Back to random rows"),
      `Answered before there was ${row.added.join(" or ")}`,
    ];
  }
  const note = row.is_blind
    ? state.model && "The model's guess shows once you answer"
    : "You have seen its guess, so a new answer does not count in the estimate";
  return [h("span.badge", "Drawn at random"), note];
}

export function drawQuestion(row, queue, openedFrom) {
  fill($("origin"), origin(row, queue, openedFrom));
  fill($("row"), inFull(row.cells)).scrollTop = 0;
  fill($("refusal"));
  drawKnown(row);
  $("skip").hidden = Boolean(openedFrom);
  const top = $("question").getBoundingClientRect().top;
  if (top < document.querySelector("header").offsetHeight) $("question").scrollIntoView();
}

function said({ teacher, name, labels, explanation }) {
  const who = teacher ? `Model-labelled by ${teacher}` : (name ?? "You");
  return [
    h("div.chips", h("span.muted", who), chips(labels)),
    explanation && h("p.reason", explanation),
  ];
}

export function drawKnown({ answer, disputed, guess }) {
  const others = answer?.teacher || answer?.name ? [answer] : disputed;
  fill($("known"), others.map(said), guess && guessLine(guess)).hidden = !guess && !others.length;
}
