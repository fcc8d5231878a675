// How a sentence was read, the rows and words that it meets, and how it fares on the answers.

import { inBrief, rowLink } from "./cells.js";
import { chips, count, h, number, percent } from "./dom.js";

const METHODS = { exact: "Exact", meaning: "By meaning", share: "Share", unread: "Unread" };

/** The line that is always shown under a sentence. */
export function reading(rule, choose) {
  const { method, condition, outcome, strength, meets, sample, answers } = rule;
  return [
    h(
      "div.reading",
      h(`span.badge.${method}`, METHODS[method]),
      method !== "unread" &&
        h("span.condition", `${condition} → `, h("b", outcome), strength && ` (${strength})`),
      method === "exact" &&
        h(
          "span.figures",
          `${percent(meets / sample)} of rows`,
          rule.overruled && ` · overruled on ${number(rule.overruled.rows)}`,
          answers.met > 0 && [
            " · ",
            h(
              answers.right < answers.met / 2 ? "span.poor" : "span",
              `right on ${answers.right} of ${answers.met}`,
            ),
          ],
        ),
    ),
    rule.problems.map((problem) => h("p.caveat", problem)),
    rule.choices?.length > 0 &&
      h(
        "div.choices",
        h("p.muted", "It could be read in these ways. Click the one that you mean."),
        rule.choices.map((choice) => offer(choice, choose)),
      ),
  ];
}

function offer(choice, choose) {
  const { when, glossary, note } = choice;
  if (!when) return h("p.muted", `${note} In the glossary: `, h("code", glossary));
  // The card must not open under the pointer before the click has landed.
  const stay = (event) => event.preventDefault();
  return h("button", { onmousedown: stay, onclick: () => choose(choice) }, h("code", when), note);
}

function extent({ method, meets, sample, overruled }) {
  const rows = count(sample, "row");
  if (method !== "exact") return `Its words are in ${number(meets)} of ${rows}`;
  if (!overruled) return `It applies to ${number(meets)} of ${rows}`;
  const [holds, lost] = [number(meets + overruled.rows), number(overruled.rows)];
  return `It holds for ${holds} of ${rows}, and is overruled on ${lost}, most by explanation ${overruled.by}`;
}

/** What is shown as well while the sentence is open. */
export function details(rule) {
  const { method, words, examples, answers, columns, partial } = rule;
  if (!answers) return partial && h("p.muted", "This much was read: ", h("code", partial));
  const isExact = method === "exact";
  const verb = isExact ? "It applies to" : "Its words are in";
  const marks = words.map(([word]) => word);
  const borneOut = isExact ? "is right on" : "you agree on";
  return h(
    "div.details",
    h(
      "div",
      h("h3", extent(rule)),
      h(
        "div.chips",
        words.map(([word, rows]) => h("span.word", word, h("span.muted", number(rows)))),
      ),
      examples.map((row) => rowLink(row, inBrief(row.cells, row.marks, { columns }))),
      !isExact &&
        h(
          "p.muted",
          "The model goes by meaning, so it also finds rows in other words. Retrain to see those.",
        ),
    ),
    h(
      "div",
      h(
        "h3",
        answers.met
          ? `${verb} ${count(answers.met, "answered row")}, and ${borneOut} ${answers.right}`
          : "On your answers",
      ),
      !answers.met && h("p.muted", "It meets none of the rows that you have answered."),
      answers.against.length > 0 && h("p.muted", "You answered otherwise here:"),
      answers.against.map((row) =>
        rowLink(row, inBrief(row.cells, marks, { columns }), h("div.chips", chips(row.labels))),
      ),
    ),
  );
}
