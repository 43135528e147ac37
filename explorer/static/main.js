// The form, the link that mirrors it, and a panel for each reader.

import { showGallery } from "./gallery.js";
import { Panel } from "./panel.js";

const TYPING_PAUSE_MS = 120;
const form = document.querySelector("form");
const fields = form.elements;
const copy = document.getElementById("copy");
const panels = [fields.reader, fields.beside].map(
  () =>
    new Panel(document.querySelector("main"), (...place) => panels.forEach((each) => each.point(...place))),
);
let example = null; // from the gallery, until its text is edited
let timer;

function ask() {
  // A textarea rewrites line breaks, which would move an example's true answers.
  const { question, context } = example ?? { question: fields.question.value, context: fields.context.value };
  [fields.reader, fields.beside].forEach(({ value: reader }, index) =>
    panels[index].ask(
      { reader, question, context, handle_impossible_answer: fields.abstain.checked },
      example,
    ),
  );
}

// The link's text is in its fragment, which has room for a long context and is never sent to a server.
const link = () => new URL(`#${new URLSearchParams(new FormData(form))}`, location).href;

function changed() {
  history.replaceState(null, "", link());
  copy.textContent = "Copy link";
  ask();
}

function openLink() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const name of ["question", "context", "reader", "beside"]) {
    if (given.has(name)) fields[name].value = given.get(name);
    if (fields[name].selectedIndex < 0) fields[name].selectedIndex = 0;
  }
  fields.abstain.checked = given.has("abstain");
  example = null;
  ask();
}

form.addEventListener("input", ({ target }) => {
  if (target.matches("textarea")) example = null;
  clearTimeout(timer);
  timer = setTimeout(changed, TYPING_PAUSE_MS);
});
copy.addEventListener("click", async () => {
  changed();
  try {
    await navigator.clipboard.writeText(link());
    copy.textContent = "Copied";
  } catch {
    copy.textContent = "See address bar";
  }
});
addEventListener("hashchange", openLink);

openLink();
showGallery(document.getElementById("gallery"), (chosen, abstain) => {
  example = chosen;
  fields.question.value = chosen.question;
  fields.context.value = chosen.context;
  fields.abstain.checked = abstain;
  changed();
  document.querySelector("main").scrollIntoView({ behavior: "smooth" });
});
