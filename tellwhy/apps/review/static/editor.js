// A card in which one description or explanation is edited, with its preview under it.

import { onlyLatest, post, refresh } from "./api.js";
import { debounced, fill, h, notice, toast } from "./dom.js";
import { details, reading } from "./preview.js";

let openEditor = null;

export class Editor {
  /**
   * `kind` is "description" or "explanation". `fields` are the inputs by name, of which `text` is
   * the sentence, and `edit()` gives the request that saves them.
   */
  constructor({ kind, title, fields, extras, edit, onSaved, onConflict, onRemove }) {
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
      h("div.when-open", this.more, h("div.footer", extras, remove, this.buttons)),
    );
    const preview = debounced(120, () => this.preview());
    this.element.addEventListener("focusin", () => this.open());
    this.element.addEventListener("click", () => this.open());
    this.element.addEventListener("input", () => {
      this.drawDirty();
      preview();
    });
    this.element.addEventListener("keydown", (event) => {
      if (!event.target.matches("textarea, input") || event.isComposing) return;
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
    if (this.kind === "explanation") fill(this.summary, rules.map(reading));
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

  reset() {
    Object.values(this.fields).forEach((field, at) => (field.value = this.saved[at]));
    this.conflict = null;
    this.drawDirty();
    this.preview();
  }

  save() {
    if (!this.isDirty) return;
    const values = this.values();
    this.attempt(async () => {
      await post(this.kind, this.edit());
      [this.saved, this.conflict] = [values, null];
      this.onSaved();
      this.drawDirty();
      toast("Saved. Retrain to see what it changes.");
    });
  }

  /** A refused change leaves what was typed in place. */
  async attempt(change) {
    if (this.isBusy) return;
    this.isBusy = true;
    try {
      await change();
      fill(this.problem);
      await refresh();
    } catch (error) {
      fill(this.problem, notice("bad", error.message));
      if (error.isConflict) {
        this.conflict = notice("warn", `${error.message} ${await this.onConflict()}`);
        fill(this.problem, this.conflict);
        this.drawDirty();
      }
    } finally {
      this.isBusy = false;
    }
  }
}
