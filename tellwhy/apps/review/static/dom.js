// Building blocks of every view. Text only ever becomes a text node, so it is never markup.

export const $ = (id) => document.getElementById(id);

/** An element, such as h("a.chip", {href}, "text"). Children that are null or false are left out. */
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const range = ({ low, high }) => `${Math.round(100 * low)}–${Math.round(100 * high)}%`;
export const sameLabels = (one, other) =>
  one.length === other.length && one.every((label) => other.includes(label));

export function percent(share) {
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;
}

export function chips(labels, kind = "") {
  if (!labels.length) return h(`span.chip.none.${kind}`, "no label");
  return labels.map((label) => h(`span.chip.${kind}`, label));
}

export function empty(title, text, ...actions) {
  return h("div.card.empty", h("h2", title), h("p.muted", text), h("div.actions", actions));
}

export function notice(kind, text, ...actions) {
  return h(`div.notice.${kind}`, h("span", text), actions);
}

/** A scale from 0 to 100%, with a 95% interval and its value on it. */
export function interval({ value, low, high }) {
  const [span, dot] = [h("i.span"), h("i.dot")];
  Object.assign(span.style, { left: `${100 * low}%`, width: `${100 * (high - low)}%` });
  dot.style.left = `${100 * value}%`;
  return h("span.interval", span, dot);
}

const NOT_PROSE = /[@#][\w.]+|https?:\S+|^RT\b/g;
const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}]/gu;

/** The direction of most of a text's letters. A browser would go by the first, as in "@user". */
export function direction(text) {
  const letters = text.slice(0, 2000).replace(NOT_PROSE, "").replace(/\P{L}/gu, "");
  return 2 * (letters.match(RIGHT_TO_LEFT)?.length ?? 0) > letters.length ? "rtl" : "ltr";
}

// A letter of a script that has spaces between its words.
const IN_A_WORD = "[\\p{sc=Latin}\\p{sc=Cyrillic}\\p{sc=Greek}\\d]";

/**
 * The text with these words highlighted, and with `inside` also where they are a part of another.
 * With a `limit`, only the part near the first is kept.
 */
export function marked(text, words = [], { limit = Infinity, inside = false } = {}) {
  const escaped = words.filter(Boolean).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const any = `(${escaped.join("|") || "(?!)"})`;
  const pattern = new RegExp(inside ? any : `(?<!${IN_A_WORD})${any}(?!${IN_A_WORD})`, "iu");
  if (text.length > limit) {
    const start = Math.max(0, Math.min(text.search(pattern) - limit / 3, text.length - limit));
    const [before, after] = [start ? "…" : "", start + limit < text.length ? "…" : ""];
    text = before + text.slice(start, start + limit) + after;
  }
  return text.split(pattern).map((part, at) => (at % 2 ? h("mark", part) : part));
}

export function debounced(milliseconds, action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}

const hideToast = debounced(4000, () => ($("toast").hidden = true));

export function toast(text) {
  fill($("toast"), text).hidden = false;
  hideToast();
}
