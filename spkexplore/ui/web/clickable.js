// A chart that tells the server the `customdata` of the point that is clicked.

import { Chart } from "./chart.js";
import { update } from "./dom.js";

class Clickable extends Chart {
  show(data) {
    this.send = data.send;
    return super.show(data);
  }

  async draw() {
    await super.draw();
    if (!this.plot.on) return; // Not drawn yet.
    this.plot.removeAllListeners("plotly_click");
    this.plot.on("plotly_click", ({ points }) => this.send(points[0].customdata));
    this.plot.querySelector(".nsewdrag").style.cursor = "pointer";
  }
}

export const show = (parent, data, send) => update(parent, Clickable, { ...data, send });
