// One reader's answer and views, and the pointing that links them.

import { Chart } from "./charts.js";
import { drawCloud } from "./cloud.js";
import { element, fetchJson, fromTemplate } from "./dom.js";
import { clamp, Passage } from "./passage.js";

// The charts open on the whole context if each word gets the first width, or else near the answer at the second.
const [LEAST_PIXELS, ZOOMED_PIXELS] = [3, 12];
const HINT = "Point at a word, or use the arrow keys in the text. Drag across a chart to zoom.";
const MATRICES = { context_to_question: "attention", similarity: "similarity" };
const fixed = (value) => value.toFixed(3);
// For BiDAF's baseline, which has no question-to-context attention: what that layer would give.
function bestOfEachWord(similarity) {
  const best = similarity.map((row) => Math.max(...row));
  const top = Math.max(...best);
  const odds = best.map((value) => Math.exp(value - top));
  const total = odds.reduce((sum, value) => sum + value);
  return odds.map((value) => value / total);
}
const MOVES = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
  PageUp: [-25, 0],
  PageDown: [25, 0],
  Home: [-Infinity, 0],
  End: [Infinity, 0],
};

export class Panel {
  /** `onPoint(word, questionWord)` tells every panel where the user is pointing. */
  constructor(parent, onPoint) {
    this.root = parent.appendChild(fromTemplate("panel"));
    this.charts = {};
    for (const root of this.root.querySelectorAll(".chart")) {
      const name = root.dataset.chart;
      const pointed = (word, row) => {
        onPoint(word, name === "matrix" ? row : undefined);
        if (name === "matches" && row !== undefined) this.#pointAtMatch(word, row);
        if (this.words[word]) this.passage.reveal(word);
      };
      this.charts[name] = new Chart(root, pointed, (range) => this.#zoom(range));
    }
    for (const view of this.root.querySelectorAll(".reading, .cloud")) {
      view.addEventListener("mouseover", ({ target: { dataset } }) =>
        onPoint(...[dataset.word, dataset.asked].map((index) => index && Number(index))),
      );
      view.addEventListener("mouseleave", () => onPoint());
    }
    this.part("passage").addEventListener("keydown", (event) => this.#step(event, onPoint));
    this.part("passage").addEventListener("blur", () => onPoint());
    this.part("matrix").addEventListener("change", ({ target }) => {
      this.chosenMatrix = target.value;
      this.#drawCharts();
    });
    this.part("zoom").addEventListener("click", () =>
      this.#zoom(this.#showsAll() ? this.#nearAnswer() : [0, Infinity]),
    );
    new ResizeObserver(() => {
      if (this.result && this.root.clientWidth !== this.drawnWidth)
        requestAnimationFrame(() => this.#drawCharts());
    }).observe(this.root);
  }

  part(name) {
    return this.root.querySelector(`.${name}`);
  }

  /** Keeps one request in flight, and then sends only the newest that is waiting. */
  async ask(request, example) {
    this.root.hidden = !request.reader;
    this.waiting = { request, example };
    if (this.root.ariaBusy === "true") return;
    this.root.ariaBusy = "true";
    while (this.waiting) {
      const { request, example } = this.waiting;
      this.waiting = null;
      if (!request.reader || !request.question.trim() || !request.context.trim()) {
        this.#say("Type a question and a context.");
        continue;
      }
      if (request.reader !== this.reader) this.#say(`Opening ${request.reader}…`);
      await fetchJson("api/answer", request)
        .then((result) => this.#show(request, result, example))
        .catch((error) => this.#say(`No answer: ${error.message}.`));
    }
    this.root.ariaBusy = "false";
  }

  #say(message) {
    this.result = null;
    this.part("status").textContent = message;
    this.part("views").hidden = Boolean(message);
  }

  #show(request, result, example) {
    this.#say("");
    const { tensors } = result;
    this.result = result;
    this.reader = request.reader;
    this.words = result.context_words.map(([text, start, end]) => ({ text, start, end }));
    this.asked = result.question_words.map(([text]) => text);
    this.attention =
      tensors.relevancy ?? tensors.question_to_context ?? bestOfEachWord(tensors.similarity);
    this.measure = tensors.relevancy ? "relevancy" : "attention";
    this.passage = new Passage(this.part("passage"), request.context, this.words);
    this.passage.mark("true", example?.true_spans ?? []);

    const title = tensors.relevancy
      ? ["Relevancy weights ", element("small", "", "each word's best cosine with the question")]
      : ["The question's attention ", element("small", "", "over the context's words")];
    this.part("attention-title").replaceChildren(...title);
    this.part("sizing").textContent = `by ${this.measure}, without function words`;
    this.part("matching").hidden = !tensors.matches;
    const matrix = this.part("matrix");
    const names = Object.keys(MATRICES).filter((name) => name in tensors);
    matrix.replaceChildren(
      ...names.map((name) => new Option(MATRICES[name], name, false, name === this.chosenMatrix)),
    );
    this.part("asked").replaceChildren(...this.asked.map((text) => element("span", "", text)));
    [...this.part("asked").children].forEach((span, index) => (span.dataset.asked = index));

    this.#showAnswers(example);
    this.#select(0);
  }

  #showAnswers(example) {
    const { answer, score, answers, answerable } = this.result;
    this.part("name").textContent = `${this.reader} answers`;
    this.part("answer").textContent = answer || "No answer";
    this.part("score").textContent = `score ${fixed(score)}`;
    this.part("doubt").textContent =
      answerable === null ? "" : `Probability that the text holds an answer: ${fixed(answerable)}`;
    const truths = (example?.truths.length ? example.truths : ["no answer"]).flatMap((text) => [
      " or ",
      element("bdi", "true", text),
    ]);
    this.part("truths").replaceChildren(...(example ? ["True: ", ...truths.slice(1)] : []));
    const buttons = answers.map((each, rank) => {
      const button = element(
        "button",
        "",
        element("bdi", "", each.answer || "no answer"),
        element("span", "", fixed(each.score)),
      );
      button.style.setProperty("--score", `${100 * each.score}%`);
      button.addEventListener("click", () => this.#select(rank));
      return button;
    });
    this.part("candidates").replaceChildren(...buttons);
  }

  /** Marks an answer, or a runner-up, in every view. */
  #select(rank) {
    const { start, end } = this.result.answers[rank];
    [...this.part("candidates").children].forEach((button, index) => (button.ariaCurrent = index === rank));
    const inAnswer = (index) => this.words[index].start < end && start < this.words[index].end;
    const indices = [...this.words.keys()].filter(inAnswer);
    this.answer = indices.length ? [indices[0], indices.at(-1)] : null;
    this.passage.mark("predicted", [[start, end]]);
    this.passage.reveal(indices[0] ?? 0);
    drawCloud(this.root.querySelector(".cloud svg"), this.words, this.attention, inAnswer);
    this.#zoom(this.words.length * LEAST_PIXELS > this.root.clientWidth ? this.#nearAnswer() : [0, Infinity]);
  }

  #nearAnswer() {
    const [first, last] = this.answer ?? [0, 0];
    const count = Math.ceil(Math.min(this.root.clientWidth / ZOOMED_PIXELS, this.words.length / 2));
    return this.#around((first + last) >> 1, count);
  }

  #around(word, count) {
    const first = clamp(word - (count >> 1), 0, this.words.length - count);
    return [first, first + count - 1];
  }

  #showsAll() {
    return this.range[1] - this.range[0] + 1 === this.words.length;
  }

  #zoom([from, to]) {
    const first = clamp(from, 0, this.words.length - 1);
    this.range = [first, clamp(to, first, this.words.length - 1)];
    this.part("zoom").textContent = this.#showsAll()
      ? "Zoom to answer"
      : `All ${this.words.length.toLocaleString()} words`;
    this.#drawCharts();
  }

  #drawCharts() {
    this.drawnWidth = this.root.clientWidth;
    if (!this.result || !this.drawnWidth) return;
    const { tensors, strategies } = this.result;
    const view = { words: this.words, range: this.range, answer: this.answer };
    this.charts.attention.drawSteps(view, [[this.attention, "#3b6fd4"]]);
    this.charts.ends.drawSteps(view, [
      [tensors.start, "#1d9a6c"],
      [tensors.end, "#9350c9"],
    ]);
    this.charts.matrix.drawHeatMap(view, tensors[this.part("matrix").value], this.asked, false);
    if (tensors.matches) {
      const names = strategies.flatMap((name) => [`${name} →`, `${name} ←`]);
      this.charts.matches.drawHeatMap(
        view,
        tensors.matches.map((each) => each.flat(2)),
        names,
        true,
      );
    }
    this.shadedBy = null;
    this.point();
  }

  /** Shows a context word, a question word or both in every view. Either may be undefined. */
  point(word, asked) {
    if (!this.result) return;
    if (!this.words[word]) word = undefined;
    if (!this.asked[asked]) asked = undefined;
    this.place = { word, asked };
    for (const each of this.root.querySelectorAll(".pointed")) each.classList.remove("pointed");
    for (const each of this.root.querySelectorAll(`[data-word="${word}"], [data-asked="${asked}"]`))
      each.classList.add("pointed");
    for (const [name, chart] of Object.entries(this.charts))
      chart.point(word, name === "matrix" ? asked : undefined);

    const { tensors } = this.result;
    const [matrix, matrixName] = [tensors, MATRICES].map((each) => each[this.part("matrix").value]);
    const shading = asked === undefined ? this.measure : `${matrixName} to “${this.asked[asked]}”`;
    if (this.shadedBy !== asked) {
      this.shadedBy = asked;
      this.passage.shade(asked === undefined ? this.attention : matrix.map((column) => column[asked]));
      this.part("shading").textContent = `shaded by ${shading}`;
    }
    if (word === undefined) return this.part("readout").replaceChildren(HINT);
    const values = [
      [this.measure, this.attention[word]],
      ["start", tensors.start[word]],
      ["end", tensors.end[word]],
    ];
    if (asked !== undefined) values.push([shading, matrix[word][asked]]);
    const figures = values.map(([name, value]) => ` · ${name} ${fixed(value)}`);
    this.part("readout").replaceChildren(element("bdi", "", this.words[word].text), ...figures);
  }

  #pointAtMatch(word, row) {
    const { tensors, strategies } = this.result;
    const perspectives = tensors.matches[word][0][0].length;
    const band = Math.floor(row / perspectives);
    const name = `${strategies[band >> 1]} ${band % 2 ? "backward" : "forward"}, perspective ${(row % perspectives) + 1}`;
    this.charts.matches.point(word, row);
    this.part("readout").append(` · ${name}: ${fixed(tensors.matches[word].flat(2)[row])}`);
  }

  #step(event, onPoint) {
    const { word: from, asked = -1 } = this.place;
    if (!MOVES[event.key] || event.altKey) return;
    event.preventDefault();
    const [across, down] = MOVES[event.key];
    const entersAtAnswer = from === undefined && Number.isFinite(across);
    const word = entersAtAnswer
      ? (this.answer?.[0] ?? 0)
      : clamp((from ?? 0) + across, 0, this.words.length - 1);
    const [first, last] = this.range;
    if (word < first || word > last) this.#zoom(this.#around(word, last - first + 1));
    this.passage.reveal(word);
    onPoint(word, clamp(asked + down, -1, this.asked.length - 1));
  }
}
