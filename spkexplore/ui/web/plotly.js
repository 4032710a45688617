// plotly.js, from this server. Registering its fifty trace types, maps and 3-D among them, takes
// longer than the rest of a page, so each is registered when a figure first needs it.

import { element } from "./dom.js";

const BUNDLE = new URL("../spkexplore.ui.browser.plotly/plotly.min.js", import.meta.url);
const REGISTERS_ALL = /register\(\[((?:[\w$]+\(\),?){30,})\]\)/;
const registeredTypes = new Set(["scatter"]);

async function loadBundle() {
  const source = await (await fetch(BUNDLE)).text();
  const lazy = source.replace(REGISTERS_ALL, (_, calls) => {
    return `register((window.plotlyParts=[${calls.replaceAll("()", "")}],[]))`;
  });
  const src = URL.createObjectURL(new Blob([lazy], { type: "text/javascript" }));
  await new Promise((onload, onerror) => element("script", document.head, { src, onload, onerror }));
  URL.revokeObjectURL(src);
  return window.Plotly;
}

const loaded = loadBundle();

// Returns the library, with the types of `traces` registered.
export async function loadPlotly(traces = []) {
  const Plotly = await loaded;
  for (const { type = "scatter" } of traces) {
    while (!registeredTypes.has(type) && window.plotlyParts?.length) {
      const part = window.plotlyParts.shift()();
      Plotly.register(part);
      registeredTypes.add(part.name);
    }
  }
  return Plotly;
}
