// The context as text, with a span for each word and for each gap between words.

import { element } from "./dom.js";

export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/** The values from 0 to 1 in the same order, curved so that the median is faint however they are spread. */
export function heat(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const share = (value) => (value - sorted[0]) / (sorted.at(-1) - sorted[0] || 1);
  const power = clamp(Math.log(0.12) / Math.log(share(sorted[values.length >> 1])), 0.4, 3);
  return values.map((value) => share(value) ** power);
}

export class Passage {
  constructor(root, context, words) {
    // The server counts code points, and a JavaScript string counts an emoji twice.
    const characters = Array.from(context);
    this.root = root;
    this.pieces = [];
    const add = (end, className = "") => {
      const start = this.pieces.at(-1)?.end ?? 0;
      const span = element("span", className, characters.slice(start, end).join(""));
      if (end > start) this.pieces.push({ span, start, end });
      return span;
    };
    this.words = words.map(({ start, end }, index) => {
      add(start);
      const span = add(end);
      span.dataset.word = index;
      return span;
    });
    add(characters.length, "unread");
    root.replaceChildren(...this.pieces.map(({ span }) => span));
  }

  /** Gives the class to exactly the text in these `[start, end]` spans. */
  mark(className, spans) {
    for (const { span, start, end } of this.pieces) {
      span.classList.toggle(
        className,
        spans.some(([from, to]) => start < to && from < end),
      );
    }
  }

  shade(values) {
    heat(values).forEach((value, index) => this.words[index].style.setProperty("--heat", value.toFixed(2)));
  }

  /** Scrolls the passage, and not the page, until the word can be seen. */
  reveal(index) {
    const top = this.words[index].offsetTop - this.root.scrollTop;
    if (top < 0 || top > this.root.clientHeight - 30) this.root.scrollTop += top - this.root.clientHeight / 2;
  }
}
