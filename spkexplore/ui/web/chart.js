// A Plotly figure that follows the page's width and theme, and is redrawn in place.

import { element, update } from "./dom.js";
import { loadPlotly } from "./plotly.js";
import { canSketch, sketchTraces } from "./sketch.js";

const CONFIG = { displayModeBar: false, showTips: false, typesetMath: false };
const MIN_WIDTH_FOR_SIDE_LEGEND = 460;
const LEGEND_ROW_HEIGHT = 20;
const OFFSCREEN_DELAY_MS = 250;
const REDRAW_DELAY_MS = 400; // After a sketch, so that Plotly does not interrupt a drag.
const HAS_TOUCH = matchMedia("(pointer: coarse)").matches;

// A figure outside the viewport waits until the browser is idle, or it is scrolled into view.
function waitUntilVisibleOrIdle(node) {
  const { top, bottom } = node.getBoundingClientRect();
  if (top < innerHeight && bottom > 0) return;
  return new Promise((resolve) => {
    const observer = new IntersectionObserver(([entry]) => entry.isIntersecting && finish());
    const finish = () => resolve(observer.disconnect());
    observer.observe(node);
    // The timeout is for a browser that is never idle, as while a sound's cursor moves.
    const options = { timeout: 4 * OFFSCREEN_DELAY_MS };
    setTimeout(window.requestIdleCallback ?? finish, OFFSCREEN_DELAY_MS, finish, options);
  });
}

export class Chart {
  constructor(parent) {
    this.root = element("div", parent, { className: "chart" });
    this.plot = element("div", this.root, { role: "img" });
    const tools = element("div", this.root, { className: "chart-tools" });
    for (const format of ["svg", "png"]) {
      const textContent = format.toUpperCase();
      const title = `Save this figure as ${textContent}`;
      element("button", tools, { textContent, title, onclick: () => this.save(format) });
    }
    this.observer = new ResizeObserver(([{ contentRect: { width, height } }]) => {
      if (Math.abs(width - this.width) + Math.abs(height - this.height) > 1) this.draw();
    });
    this.observer.observe(this.root);
  }

  // With `isLive`, a figure that differs only in its data is sketched at once and redrawn later.
  show({ figure, name, alt, fill = false, isLive = false }) {
    const textColour = getComputedStyle(this.root).color;
    this.root.classList.toggle("fill", fill);
    this.name = name;
    this.plot.ariaLabel = alt;
    const hasSameTheme = textColour === this.textColour;
    if (figure === this.figure && hasSameTheme) return;
    const parsed = JSON.parse(figure);
    Object.assign(this, { figure, parsed, textColour });
    this.root.style.setProperty("--least", `${parsed.layout.height ?? 360}px`);
    if (!isLive || !hasSameTheme || !canSketch(this.plot, this.drawnFigure, parsed)) {
      return this.draw();
    }
    this.drawId = Symbol();
    this.sketch ??= element("div", this.root, { className: "chart-sketch", ariaHidden: "true" });
    sketchTraces(this.sketch, this.plot, this.drawnFigure, parsed);
    this.root.classList.add("sketched");
    Object.assign(this.root.dataset, { drawn: performance.now(), drawing: "" });
    clearTimeout(this.redrawTimer);
    this.redrawTimer = setTimeout(() => this.draw(), REDRAW_DELAY_MS);
  }

  get backgroundColour() {
    return getComputedStyle(this.root).getPropertyValue("--st-background-color");
  }

  // A side legend moves above a narrow plot, which grows by the legend's height.
  countLegendRowsAbove() {
    const { data, layout } = this.parsed;
    const hasSideLegend = layout.legend?.x > 1 && layout.showlegend !== false;
    if (!hasSideLegend || this.root.clientWidth >= MIN_WIDTH_FOR_SIDE_LEGEND) return 0;
    return data.filter((trace) => trace.showlegend !== false).length;
  }

  buildStyledFigure(extraLayout = {}) {
    const zoom = parseFloat(getComputedStyle(document.documentElement).fontSize) / 16;
    const figure = JSON.parse(this.figure, (key, value) =>
      key.endsWith("font") && value?.size > 0 ? { ...value, size: value.size * zoom } : value,
    );
    const { layout } = figure;
    layout.font = { color: getComputedStyle(this.root).color, ...layout.font };
    if (this.legendRowCount) {
      Object.assign(layout.legend, { x: 0, y: 1, yanchor: "bottom", maxheight: 0.9 });
      layout.margin.t = LEGEND_ROW_HEIGHT * this.legendRowCount + 12;
    }
    if (HAS_TOUCH) layout.dragmode = false; // A finger on a figure should scroll the page.
    Object.assign(layout, { width: this.width, height: this.height }, extraLayout);
    return figure;
  }

  async draw() {
    const drawId = (this.drawId = Symbol());
    clearTimeout(this.redrawTimer);
    this.root.dataset.drawing = "";
    try {
      const Plotly = await loadPlotly(this.parsed?.data);
      await waitUntilVisibleOrIdle(this.root);
      if (drawId !== this.drawId || !this.figure) return; // Superseded.
      this.legendRowCount = this.countLegendRowsAbove();
      this.root.style.setProperty("--legend", `${LEGEND_ROW_HEIGHT * this.legendRowCount}px`);
      Object.assign(this, { width: this.root.clientWidth, height: this.root.clientHeight });
      if (!this.width) return;
      this.drawnFigure = this.parsed;
      this.root.classList.remove("sketched");
      this.sketch?.replaceChildren();
      await Plotly.react(this.plot, { ...this.buildStyledFigure(), config: CONFIG });
      this.root.dataset.drawn = performance.now();
    } finally {
      if (drawId === this.drawId) delete this.root.dataset.drawing;
    }
  }

  async save(format) {
    const figure = this.buildStyledFigure({ paper_bgcolor: this.backgroundColour });
    figure.layout.font.family = "Arial, Helvetica, sans-serif"; // An image cannot load web fonts.
    const { width, height } = figure.layout;
    const scale = format === "png" ? 3 : 1;
    (await loadPlotly()).downloadImage(figure, { format, width, height, scale, filename: this.name });
  }

  close() {
    clearTimeout(this.redrawTimer);
    this.drawId = Symbol();
    this.observer.disconnect();
    this.root.remove();
    loadPlotly().then((Plotly) => Plotly.purge(this.plot));
  }
}

export const show = (parent, data) => update(parent, Chart, data);
