// Play, step and reset. Each frame of the figure holds what differs from its first traces.

import { Chart } from "./chart.js";
import { element, update } from "./dom.js";

const STEP_MS = 250;
const STYLE = `
.stepper { display: flex; flex-wrap: wrap; gap: 0.5rem; align-items: center; margin-bottom: 0.75rem; }
.stepper button {
  font: inherit; color: inherit; background: none; cursor: pointer; min-width: 4.5rem; min-height: 2.5rem;
  border: 1px solid var(--st-border-color); border-radius: var(--st-button-radius);
}
.stepper button:first-child { background: #1f6fc5; color: white; }
.stepper button:hover { border-color: var(--st-primary-color); }
.stepper button[aria-disabled="true"] { opacity: 0.45; }
.stepper input { flex: 1 1 8rem; margin: 0 0.75rem; accent-color: var(--st-primary-color); }
.stepper span { min-width: 16rem; font-variant-numeric: tabular-nums; }`;
element("style", document.head, { textContent: STYLE });

class Stepper {
  constructor(parent) {
    this.bar = element("div", parent, { className: "stepper", role: "group" });
    const button = (textContent, onclick) => element("button", this.bar, { textContent, onclick });
    this.play = button("Play", () => this.goToStep(this.step < this.last ? this.step : 0, !this.playing));
    this.next = button("Step", () => this.goToStep(this.step + 1));
    button("Reset", () => this.goToStep(0));
    const oninput = () => this.goToStep(this.slider.valueAsNumber);
    this.slider = element("input", this.bar, { type: "range", ariaLabel: "Position", oninput });
    this.caption = element("span", this.bar);
    this.chart = new Chart(parent);
  }

  show({ figure, name, alt, atEnd }) {
    Object.assign(this, { name, alt, figure: JSON.parse(figure) });
    this.frames = JSON.parse(this.figure.layout.meta);
    delete this.figure.layout.meta;
    this.bar.ariaLabel = alt;
    this.slider.max = this.last = this.frames.length - 1;
    this.goToStep(this.step ?? (atEnd ? this.last : 0), this.playing);
  }

  goToStep(step, playing = false) {
    this.slider.value = this.step = Math.min(step, this.last);
    this.playing = playing && this.step < this.last;
    const { data, layout } = this.figure, frame = this.frames[this.step];
    this.slider.ariaValueText = this.caption.textContent = frame.name;
    this.play.textContent = this.playing ? "Pause" : "Play";
    this.next.ariaDisabled = this.step === this.last;
    const traces = data.map((trace, n) => ({ ...trace, ...frame.data[n] }));
    this.chart.show({ figure: JSON.stringify({ data: traces, layout }), name: this.name, alt: this.alt });
    clearTimeout(this.timer);
    if (this.playing) this.timer = setTimeout(() => this.goToStep(this.step + 1, true), STEP_MS);
  }

  close() {
    clearTimeout(this.timer);
    this.chart.close();
    this.bar.remove();
  }
}

export const show = (parent, data) => update(parent, Stepper, data);
