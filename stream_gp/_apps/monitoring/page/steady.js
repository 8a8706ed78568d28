// Keeps a list's rows in their places while the reader points at it or tabs through it.
import { byId } from "./dom.js";

// A touch screen goes on reporting a hover after the finger has left, so its hovers do not count.
let touched = false;
addEventListener("pointerover", (event) => (touched = event.pointerType === "touch"));

export class SteadyList {
  #rows = [];
  #subject;

  constructor(id, keyOf) {
    this.id = id;
    this.keyOf = keyOf;
  }

  get held() {
    const list = byId(this.id);
    const pointed = list.matches(":hover") && !touched;
    return pointed || Boolean(list.querySelector(":focus-visible"));
  }

  // The keys of the rows that must stay, if the list still shows the same subject.
  heldKeys(subject) {
    return this.held && subject === this.#subject ? this.#rows.map(this.keyOf) : [];
  }

  // The rows to show. While the list is held, its rows keep their order and new ones go last.
  arrange(rows, subject) {
    const kept = this.heldKeys(subject).length ? this.#rows : [];
    this.#rows = [...new Map([...kept, ...rows].map((row) => [this.keyOf(row), row])).values()];
    this.#subject = subject;
    return this.#rows;
  }
}

// If `refresh` makes something above the link under the pointer grow or shrink, the page scrolls by
// as much, so that the link stays where it was.
export function keepingPointedLink(refresh) {
  const link = touched ? null : document.querySelector(".rows a:hover, tbody a:hover");
  const before = link?.getBoundingClientRect().top;
  refresh();
  if (link?.offsetParent) scrollBy(0, link.getBoundingClientRect().top - before);
}
