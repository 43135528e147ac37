// The gallery, which fills while the server is still scoring.

import { fetchJson, fromTemplate } from "./dom.js";

const POLL_MS = 1000;

export async function showGallery(root, open) {
  const progress = root.querySelector(".progress");
  const state = await fetchJson("api/gallery").catch((error) => void (progress.textContent = error.message));
  if (!state?.total) return;
  root.hidden = false;
  const count = `${state.scored.toLocaleString()} of ${state.total.toLocaleString()}`;
  progress.textContent = state.done ? `${count} scored` : `scoring… ${count}`;

  for (const group of root.querySelectorAll("details")) {
    const examples = state.groups[group.dataset.group];
    const list = group.querySelector(".examples");
    group.querySelector("b").textContent = examples.length;
    // Groups only grow, so the keyboard's focus is never lost.
    for (const example of examples.slice(list.children.length)) {
      const button = list.appendChild(exampleButton(example));
      button.addEventListener("click", () => {
        root.querySelector("[aria-current]")?.removeAttribute("aria-current");
        button.ariaCurrent = "true";
        open(example, state.handle_impossible_answer);
      });
    }
  }
  if (!state.done) setTimeout(showGallery, POLL_MS, root, open);
}

function exampleButton({ question, prediction, truths, f1 }) {
  const button = fromTemplate("example");
  button.querySelector(".question").textContent = question;
  button.querySelector(".predicted").textContent = prediction || "no answer";
  button.querySelector(".true").textContent = truths.join(" / ") || "no answer";
  button.querySelector(".f1").textContent = `F1\u00a0${f1.toFixed(2)}`;
  return button;
}
