// Charts over the context's words. All have the same margins and range, so a word is one column through them.

import { element } from "./dom.js";

const MARGIN = { l: 78, r: 46, t: 6, b: 76 };
const LABEL_PIXELS = 11;
const CONFIG = {
  displaylogo: false,
  modeBarButtons: [["toImage"]],
  toImageButtonOptions: { format: "svg" },
  showTips: false,
  doubleClick: false,
};
const BLUES = [
  [0, "#f7f9fd"],
  [0.35, "#c3d4f4"],
  [0.7, "#3b6fd4"],
  [1, "#101f47"],
];
const SIGNED = [
  [0, "#b8500a"],
  [0.25, "#f3bb8f"],
  [0.5, "#ffffff"],
  [0.75, "#93b1ea"],
  [1, "#1c3f8f"],
];

/** Plotly reads labels as HTML of its own, so users' words are escaped. */
function label(text) {
  const characters = Array.from(text);
  const short = characters.length > 10 ? `${characters.slice(0, 9).join("")}…` : text;
  return short.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** Ticks for as many words as fit, the most salient first. */
function wordTicks({ words, range: [first, last] }, salience, pixels) {
  const gap = (LABEL_PIXELS * (last - first + 1)) / pixels;
  const visible = Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
  const tickvals = [];
  for (const index of visible.sort((a, b) => salience[b] - salience[a])) {
    if (tickvals.every((other) => Math.abs(other - index) >= gap)) tickvals.push(index);
  }
  tickvals.sort((a, b) => a - b);
  return { tickvals, ticktext: tickvals.map((index) => label(words[index].text)) };
}

export class Chart {
  /** `onPoint` gets the word and the row under the pointer, and `onZoom` a range that was dragged out. */
  constructor(root, onPoint, onZoom) {
    this.plot = root.appendChild(element("div", ""));
    this.cursor = root.appendChild(element("div", "cursor"));
    this.cursor.hidden = true;
    this.listen = () => {
      this.plot.on("plotly_hover", ({ points: [{ x, y }] }) => onPoint(x, this.rows ? y : undefined));
      this.plot.on("plotly_relayout", ({ "xaxis.range[0]": from, "xaxis.range[1]": to }) => {
        if (from !== undefined) onZoom([Math.round(from), Math.round(to)]);
      });
    };
    root.addEventListener("mouseleave", () => onPoint());
  }

  /** `series` are `[values, colour]`. The `view` is the words, the range to show and the answer's range. */
  drawSteps(view, series) {
    const traces = series.map(([values, color]) => ({
      // The line runs past both ends, so that the first and last words have whole steps.
      y: [values[0], ...values, values.at(-1)],
      x0: -1,
      mode: "lines",
      line: { shape: "hvh", width: 1.5, color },
      fill: "tozeroy",
      fillcolor: `${color}66`,
    }));
    const salience = view.words.map((_, index) => Math.max(...series.map(([values]) => values[index])));
    this.#draw(
      view,
      traces,
      salience,
      76,
      { hovermode: "x" },
      { nticks: 4, rangemode: "tozero", gridcolor: "#edf0f4" },
    );
  }

  /** `columns` is `[word][row]`. Each of the `names` labels an equal share of the rows. */
  drawHeatMap(view, columns, names, signed) {
    this.rows = columns[0].length;
    const share = this.rows / names.length;
    const height = names.length * (share > 1 ? 40 : Math.min(20, Math.max(13, 200 / names.length)));
    const colorbar = {
      thickness: 8,
      outlinewidth: 0,
      x: 1,
      xpad: 4,
      ypad: 0,
      nticks: 5,
      tickfont: { size: 10 },
    };
    const colors = signed ? { colorscale: SIGNED, zmid: 0 } : { colorscale: BLUES };
    const trace = { type: "heatmap", z: columns, transpose: true, colorbar, ...colors };
    const line = {
      type: "line",
      xref: "paper",
      x0: 0,
      x1: 1,
      line: { color: "white", width: share > 1 ? 3 : 1 },
    };
    const shapes = names
      .map((_, index) => ({ ...line, y0: index * share - 0.5, y1: index * share - 0.5 }))
      .slice(1);
    const tickvals = names.map((_, index) => (index + 0.5) * share - 0.5);
    const yaxis = { tickvals, ticktext: names.map(label), range: [this.rows - 0.5, -0.5], showgrid: false };
    this.#draw(
      view,
      [trace],
      columns.map((column) => Math.max(...column)),
      Math.max(height, 40),
      { shapes },
      yaxis,
    );
  }

  #draw(view, traces, salience, height, { shapes = [], ...layout }, yaxis) {
    const width = this.plot.clientWidth;
    Object.assign(this, { range: view.range, height, pixels: Math.max(width - MARGIN.l - MARGIN.r, 1) });
    if (view.answer) {
      const looks = this.rows
        ? { line: { color: "#e8833a", width: 2 } }
        : { fillcolor: "#ffe6c4", line: { width: 0 }, layer: "below" };
      shapes.push({
        type: "rect",
        x0: view.answer[0] - 0.5,
        x1: view.answer[1] + 0.5,
        yref: "paper",
        y0: 0,
        y1: 1,
        ...looks,
      });
    }
    const axis = { zeroline: false, ticks: "", automargin: false };
    const range = [view.range[0] - 0.5, view.range[1] + 0.5];
    const isNew = !this.plot.data;
    Plotly.react(
      this.plot,
      traces.map((trace) => ({ ...trace, hoverinfo: "none" })),
      {
        width,
        height: height + MARGIN.t + MARGIN.b,
        margin: { ...MARGIN, pad: 3, autoexpand: false },
        font: { family: getComputedStyle(this.plot).fontFamily, size: 11, color: "#3d4757" },
        showlegend: false,
        dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger scrolls the page
        xaxis: {
          ...axis,
          ...wordTicks(view, salience, this.pixels),
          range,
          tickangle: -70,
          showgrid: false,
          showspikes: false,
        },
        yaxis: { ...axis, ...yaxis, fixedrange: true },
        shapes,
        ...layout,
      },
      CONFIG,
    );
    if (isNew) this.listen();
  }

  /** Frames a word's column, a row, or the cell where they meet. This costs no redrawing. */
  point(word, row) {
    if (!this.range) return;
    const [first, last] = this.range;
    const [hasWord, hasRow] = [word >= first && word <= last, row < this.rows];
    const width = this.pixels / (hasWord ? last - first + 1 : 1);
    const height = this.height / (hasRow ? this.rows : 1);
    const box = {
      left: MARGIN.l + (hasWord ? (word - first) * width : 0),
      top: MARGIN.t + (hasRow ? row * height : 0),
      width,
      height,
    };
    for (const [side, pixels] of Object.entries(box)) this.cursor.style[side] = `${pixels}px`;
    this.cursor.hidden = !hasWord && !hasRow;
  }
}
