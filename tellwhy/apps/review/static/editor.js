// A card in which one description or explanation is edited, with its preview under it.

import { onlyLatest, post, refresh } from "./api.js";
import { debounced, fill, h, notice, toast } from "./dom.js";
import { details, reading } from "./preview.js";

let openEditor = null;

export const sentence = (value, placeholder, ariaLabel) =>
  h("textarea", { value, placeholder, ariaLabel, rows: 1, maxLength: 20000 });

/** Lays the editors out anew. Those with unsaved text stay, whatever the file now says. */
export function place(element, editors, earlier, last) {
  const unsaved = earlier.filter(
    (each) => each.isDirty && !each.isSaved && !editors.includes(each),
  );
  const [all, focused] = [[...editors, ...unsaved], document.activeElement];
  const cards = [...all, last].filter(Boolean).map((editor) => editor.element);
  if (
    cards.length !== element.children.length ||
    cards.some((card, at) => card !== element.children[at])
  ) {
    fill(element, cards);
    if (element.contains(focused)) focused.focus({ preventScroll: true });
  }
  return all;
}

export class Editor {
  /**
   * `kind` is "description" or "explanation". `fields` are the inputs by name, of which `text` is
   * the sentence, and `edit()` gives the request that saves them.
   */
  constructor({ kind, title, fields, extras, tools, edit, onSaved, onConflict, onRemove }) {
    Object.assign(this, { kind, fields, edit, onSaved, onConflict });
    this.latest = onlyLatest();
    this.saved = this.values();
    this.rules = [];
    [this.summary, this.problem] = [h("div.lines"), h("div", { role: "alert" })];
    this.more = h("div.lines");
    this.buttons = h(
      "span.actions",
      { hidden: true },
      h("button", { onclick: () => this.reset() }, "Cancel"),
      h("button.primary", { onclick: () => this.save() }, "Save ", h("kbd", "Enter")),
    );
    const remove =
      onRemove && h("button.quiet", { onclick: () => this.attempt(onRemove) }, "Remove");
    this.element = h(
      "div.card.editor",
      h("div.sentence", title && h("b.title", title), fields.text),
      this.summary,
      this.problem,
      h("div.when-open", this.more, h("div.footer", extras, tools, remove, this.buttons)),
    );
    const preview = debounced(120, () => this.preview());
    this.element.addEventListener("focusin", () => this.open());
    this.element.addEventListener("click", () => this.open());
    this.element.addEventListener("input", () => {
      this.drawDirty();
      preview();
    });
    this.element.addEventListener("keydown", (event) => {
      if (!Object.values(fields).includes(event.target) || event.isComposing) return;
      if (event.key === "Escape") this.reset();
      if (event.key !== "Enter") return;
      event.preventDefault();
      this.save();
    });
  }

  values() {
    return Object.values(this.fields).map((field) => field.value);
  }

  get isDirty() {
    return this.values().some((value, at) => value !== this.saved[at]);
  }

  drawDirty() {
    this.buttons.hidden = !this.isDirty;
    this.element.classList.toggle("dirty", this.isDirty);
  }

  open() {
    if (openEditor === this) return;
    // The card stays under the pointer, though the one that closes above it gets shorter.
    const top = this.element.getBoundingClientRect().top;
    openEditor?.element.classList.remove("open");
    openEditor = this;
    this.element.classList.add("open");
    scrollBy(0, this.element.getBoundingClientRect().top - top);
    this.preview();
  }

  draw(rules) {
    if (this.kind === "explanation")
      fill(
        this.summary,
        rules.map((rule) => reading(rule, (choice) => this.choose(choice))),
      );
    fill(this.more, rules.map(details));
  }

  preview() {
    const fail = (error) => {
      this.draw([]);
      fill(this.problem, notice("bad", error.message));
    };
    const use = (rules) => {
      this.draw(rules);
      fill(this.problem, this.conflict);
    };
    this.latest(post(`${this.kind}/preview`, this.edit()), use, fail);
  }

  /** Settles an ambiguous sentence by adding the glossary line that picks this reading. */
  choose({ glossary }) {
    this.attempt(async () => {
      await post("glossary/choice", { glossary });
      toast(`Added to the glossary: ${glossary}`);
      this.preview();
    });
  }

  reset() {
    Object.values(this.fields).forEach((field, at) => (field.value = this.saved[at]));
    this.conflict = null;
    this.drawDirty();
    this.preview();
  }

  save() {
    const [values, edit] = [this.values(), this.edit()];
    if (!this.isDirty || JSON.stringify(values) === this.saving) return;
    if (this.kind === "explanation" && !edit.after) {
      const advice = edit.before ? " To take the explanation out, use Remove." : "";
      return fill(this.problem, notice("bad", `Nothing was saved. Write a sentence.${advice}`));
    }
    this.saving = JSON.stringify(values);
    const restore = this.onSaving?.(values);
    this.attempt(async () => {
      await post(this.kind, { ...edit, before: this.written }).catch((error) => {
        restore?.();
        throw error;
      });
      this.conflict = null;
      this.onSaved(values, edit);
      this.drawDirty();
      toast("Saved. Retrain to see what it changes.");
    }).finally(() => (this.saving = null));
  }

  /** Makes changes one after another. A refused one leaves what was typed in place. */
  attempt(change) {
    return (this.work = Promise.resolve(this.work).then(() => this.run(change)));
  }

  async run(change) {
    try {
      await change();
      fill(this.problem);
      await refresh();
    } catch (error) {
      this.latest(Promise.resolve(), () => {}); // a preview that is on its way must not hide this
      fill(this.problem, notice("bad", error.message));
      if (error.isConflict) {
        this.conflict = notice("warn", `${error.message} ${await this.onConflict()}`);
        fill(this.problem, this.conflict);
        this.drawDirty();
      }
    }
  }
}
