// Draws the data of ui/threshold.py. A position is an index into `data.thresholds`.
const HEIGHT = 320, TOP = 34, BOTTOM = HEIGHT - 46, SIDE = 16, DET_LEFT = 52;
const DEBOUNCE_MS = 250; // Delay between the last move and its message to the server.

const makeScale = (a, b, from, to) => (value) => from + ((value - a) / (b - a)) * (to - from);
const argMin = (distances) => distances.indexOf(Math.min(...distances));
const formatNumber = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });
const formatCount = (value) => formatNumber(value, value < 10 ? 1 : 0);

function addNode(parent, tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

function computeTicks(low, high, maxCount) {
  const unit = 10 ** Math.floor(Math.log10((high - low) / maxCount));
  const step = unit * [1, 2, 5, 10].find((times) => (high - low) / (unit * times) <= maxCount);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => (first + n) * step || 0);
}

// Each draw function returns `show(position)`, and `pick(x, y)` for the position under a pointer.
function drawHistograms(svg, data) {
  const { edges, thresholds } = data, width = svg.clientWidth;
  const x = makeScale(edges[0], edges.at(-1), SIDE, width - SIDE);
  const y = makeScale(0, Math.max(...data.targets, ...data.nontargets), BOTTOM, TOP + 22);
  const outline = (heights, limit = (edge) => edge) =>
    `M${x(limit(edges[0]))},${BOTTOM}` +
    heights.map((height, n) => `V${y(height)}H${x(limit(edges[n + 1]))}`).join("") + `V${BOTTOM}Z`;
  for (const tick of computeTicks(edges[0], edges.at(-1), Math.max(width / 80, 3))) {
    addNode(svg, "text", { x: x(tick), y: BOTTOM + 18 }, formatNumber(tick, 4));
  }
  addNode(svg, "text", { x: width / 2, y: HEIGHT - 6 }, "Score (solid colour marks the mistakes)");
  addNode(svg, "text", { x: SIDE, y: 14, class: "start impostor" }, "Impostors");
  addNode(svg, "text", { x: width - SIDE, y: 14, class: "end target" }, "Customers");
  addNode(svg, "path", { class: "impostor", d: outline(data.nontargets) });
  addNode(svg, "path", { class: "target", d: outline(data.targets) });
  const falseAccepts = addNode(svg, "path", { class: "impostor wrong" });
  const falseRejects = addNode(svg, "path", { class: "target wrong" });
  const handle = addNode(svg, "g", {});
  addNode(handle, "path", { class: "rule", d: `M0,${TOP}V${BOTTOM}` });
  addNode(handle, "circle", { class: "knob", cy: TOP, r: 13 });
  addNode(handle, "text", { class: "arrows", y: TOP + 4 }, "‹ ›");
  addNode(handle, "text", { class: "end", x: -20, y: TOP + 4 }, "reject");
  addNode(handle, "text", { class: "start", x: 20, y: TOP + 4 }, "accept");
  return {
    svg,
    pick: (left) => argMin(thresholds.map((each) => Math.abs(x(each) - left))),
    show(position) {
      const threshold = Math.min(Math.max(thresholds[position], edges[0]), edges.at(-1));
      handle.setAttribute("transform", `translate(${x(threshold)})`);
      falseAccepts.setAttribute("d", outline(data.nontargets, (edge) => Math.max(edge, threshold)));
      falseRejects.setAttribute("d", outline(data.targets, (edge) => Math.min(edge, threshold)));
    },
  };
}

function drawDet(svg, data) {
  const right = svg.clientWidth - 12;
  const x = makeScale(...data.det.limits, DET_LEFT, right), y = makeScale(...data.det.limits, BOTTOM, 12);
  const points = data.det.x.map((far, n) => [x(far), y(data.det.y[n])]);
  for (const [deviate, label] of data.ticks) {
    addNode(svg, "path", { class: "grid", d: `M${x(deviate)},12V${BOTTOM}M${DET_LEFT},${y(deviate)}H${right}` });
    addNode(svg, "text", { x: x(deviate), y: BOTTOM + 18 }, label);
    addNode(svg, "text", { class: "end", x: DET_LEFT - 8, y: y(deviate) + 4 }, label);
  }
  addNode(svg, "path", { class: "grid", d: `M${DET_LEFT},${BOTTOM}L${right},12` });
  addNode(svg, "text", { x: (DET_LEFT + right) / 2, y: HEIGHT - 6 }, "Impostors let in (%)");
  addNode(svg, "text", { transform: `translate(12,${BOTTOM / 2}) rotate(-90)` }, "Customers turned away (%)");
  addNode(svg, "path", { class: "curve", d: `M${points.join("L")}` });
  const [cx, cy] = points[data.minCostIndex], hasRoom = cx < right - 100;
  addNode(svg, "circle", { class: "best", cx, cy, r: 6 });
  addNode(svg, "text", { class: hasRoom ? "start" : "end", x: cx + (hasRoom ? 12 : -12), y: Math.max(cy - 8, 12) }, "lowest cost");
  const dot = addNode(svg, "circle", { class: "knob", r: 9 });
  return {
    svg,
    pick: (left, top) => argMin(points.map(([a, b]) => Math.hypot(a - left, b - top))),
    show: (position) => dot.setAttribute("transform", `translate(${points[position]})`),
  };
}

function updateLabels(root, data, position) {
  const at = (name) => data[name][position];
  const texts = {
    callers: formatNumber(data.callers),
    threshold: at("thresholds").toFixed(2),
    falseRejects: formatCount(at("falseRejects")),
    customers: `of ${formatNumber(data.customers)} customers are turned away (${at("frr").toFixed(1)}%)`,
    falseAccepts: formatCount(at("falseAccepts")),
    impostors: `of ${formatNumber(data.impostors)} impostors get in (${at("far").toFixed(1)}%)`,
    cost: `£${formatNumber(at("cost"))}`,
    lowest: `is the cost; the lowest possible is £${formatNumber(data.cost[data.minCostIndex])}`,
  };
  for (const [id, text] of Object.entries(texts)) root.getElementById(id).textContent = text;
  const shares = [at("frr"), at("far"), (100 * at("cost")) / Math.max(...data.cost)];
  root.querySelectorAll(".card").forEach((card, n) => card.style.setProperty("--share", `${shares[n]}%`));
  root.querySelector("input").ariaValueText =
    `${texts.threshold}: ${texts.falseRejects} turned away, ${texts.falseAccepts} let in, cost ${texts.cost}`;
}

export default function ({ parentElement: root, data, setTriggerValue }) {
  const container = root.querySelector(".dragger"), slider = root.querySelector("input");
  const state = (root.dragger ??= {}); // Persists across calls with new data.
  // Until the server has the latest move, its `selectedIndex` is older than `state.unconfirmed`.
  if (data.thresholds[data.selectedIndex] === state.unconfirmed) state.unconfirmed = undefined;
  state.position = state.unconfirmed === undefined
    ? data.selectedIndex
    : argMin(data.thresholds.map((each) => Math.abs(each - state.unconfirmed)));
  let plots = [];

  function show() {
    slider.value = state.position;
    plots.forEach((plot) => plot.show(state.position));
    updateLabels(root, data, state.position);
  }

  function move(position) {
    state.position = position;
    show();
    clearTimeout(state.timer);
    const threshold = (state.unconfirmed = data.thresholds[position]);
    state.timer = setTimeout(() => setTriggerValue("moved", threshold), DEBOUNCE_MS);
  }

  function draw() {
    root.querySelectorAll("svg").forEach((svg) => svg.replaceChildren());
    plots = [
      drawHistograms(root.getElementById("histograms"), data),
      drawDet(root.getElementById("det"), data),
    ];
    for (const { svg, pick } of plots) {
      const followPointer = (event) => {
        const box = svg.getBoundingClientRect();
        move(pick(event.clientX - box.left, event.clientY - box.top));
      };
      // A vertical touch gesture scrolls the page and leaves the threshold unchanged.
      svg.onpointerdown = (event) => {
        svg.setPointerCapture(event.pointerId);
        if (event.pointerType !== "touch") followPointer(event);
      };
      svg.onpointermove = (event) => {
        const isHorizontal = event.pointerType !== "touch" || Math.abs(event.movementX) > Math.abs(event.movementY);
        if (svg.hasPointerCapture(event.pointerId) && isHorizontal) followPointer(event);
      };
      svg.onpointerup = (event) => {
        if (!svg.hasPointerCapture(event.pointerId)) return;
        followPointer(event);
        slider.focus({ preventScroll: true }); // The arrow keys continue from the drag.
      };
    }
    show();
  }

  for (const [name, colour] of Object.entries(data.colours)) container.style.setProperty(`--${name}`, colour);
  slider.max = data.thresholds.length - 1;
  slider.oninput = () => move(slider.valueAsNumber);
  for (const name of ["eerIndex", "minCostIndex"]) root.getElementById(name).onclick = () => move(data[name]);
  state.observer?.disconnect();
  const observer = (state.observer = new ResizeObserver(draw)); // It calls `draw` at the start too.
  observer.observe(container);
  return () => observer.disconnect();
}
