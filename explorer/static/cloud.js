// The word cloud: the largest words first, each at the first free place on a spiral.

import { heat } from "./passage.js";

const [WIDTH, HEIGHT, MOST_WORDS, SMALLEST, LARGEST, LONGEST] = [420, 230, 50, 12, 38, 20];
const FUNCTION_WORDS = new Set(
  `a an the and or but of in on at to by for from with as that this is are was were be been has had have s
  it its he his she her they them their`.split(/\s+/),
);
const ruler = document.createElement("canvas").getContext("2d");

export function drawCloud(svg, words, attention, inAnswer) {
  const ranked = words
    .map(({ text }, index) => ({ text, index, answer: inAnswer(index) }))
    .filter(({ text, answer }) => answer || !(/^\p{P}/u.test(text) || FUNCTION_WORDS.has(text.toLowerCase())))
    .sort((a, b) => b.answer - a.answer || attention[b.index] - attention[a.index]);
  // A word appears once: as part of the answer, or else where it has the most attention.
  const seen = new Set();
  const chosen = ranked
    .filter(({ text }) => !seen.has(text.toLowerCase()) && seen.add(text.toLowerCase()))
    .slice(0, MOST_WORDS);
  heat(chosen.map(({ index }) => attention[index])).forEach((weight, rank) => (chosen[rank].weight = weight));

  const boxes = [];
  const family = getComputedStyle(svg).fontFamily;
  svg.replaceChildren();
  for (const word of chosen.sort((a, b) => b.weight - a.weight)) {
    const characters = Array.from(word.text);
    const text = characters.length > LONGEST ? `${characters.slice(0, LONGEST).join("")}…` : word.text;
    const size = SMALLEST + (LARGEST - SMALLEST) * word.weight;
    ruler.font = `600 ${size}px ${family}`;
    const box = place(ruler.measureText(text).width + 7, size * 1.15, boxes);
    boxes.push(box);
    const label = svg.appendChild(document.createElementNS(svg.namespaceURI, "text"));
    const looks = { x: box.x, y: box.y, "font-size": size, "fill-opacity": 0.55 + 0.45 * word.weight };
    for (const [name, value] of Object.entries(looks)) label.setAttribute(name, value);
    label.classList.toggle("predicted", word.answer);
    label.dataset.word = word.index;
    label.textContent = text;
  }
  const width = Math.max(WIDTH * 0.7, ...boxes.map((box) => 2 * Math.abs(box.x) + box.width));
  const height = Math.max(HEIGHT * 0.7, ...boxes.map((box) => 2 * Math.abs(box.y) + box.height));
  svg.setAttribute("viewBox", [-width / 2, -height / 2, width, height].join(" "));
}

function place(width, height, boxes) {
  for (let angle = 0; ; angle += 0.15) {
    const [x, y] = [(angle * Math.cos(angle) * WIDTH) / HEIGHT, angle * Math.sin(angle)];
    const collides = (box) =>
      2 * Math.abs(box.x - x) < box.width + width && 2 * Math.abs(box.y - y) < box.height + height;
    if (!boxes.some(collides)) return { x, y, width, height };
  }
}
