// Redraws a Plotly figure's traces as plain SVG on the axes that Plotly has already drawn. It takes
// about a tenth of the time of Plotly.react, which redraws the figure once the slider rests.
// Plotly's private `_fullLayout` and `_fullData` are read only here.

const TYPED_ARRAYS = { f4: Float32Array, f8: Float64Array };
const SYMBOLS = new Set(["circle", "circle-open", "diamond"]);

function decodeArray(values) {
  if (!values.bdata) return values;
  return new TYPED_ARRAYS[values.dtype](Uint8Array.fromBase64(values.bdata).buffer);
}

const getItem = (value, index) => (Array.isArray(value) ? value[index] : value);

// Plotly's text is escaped in Python, and its only tag here is <b>.
const formatText = (text) =>
  String(text).replaceAll("<", "&lt;").replace(/&lt;b>(.*)&lt;\/b>/, '<tspan font-weight="bold">$1</tspan>');

function isSupported({ type, visible, marker, line, fill }) {
  if (visible !== true) return false;
  return type === "bar" || (
    type === "scatter" && SYMBOLS.has(marker?.symbol ?? "circle") &&
    (line?.shape ?? "linear") === "linear" && ["none", "toself"].includes(fill)
  );
}

// Whether `figure` has the layout and the kinds of trace of `drawnFigure`, which `plot` shows.
export function canSketch(plot, drawnFigure, figure) {
  const describe = ({ data, layout }) =>
    JSON.stringify([layout, data.map(({ type, mode, line, fill }) => [type, mode, line, fill])]);
  return Boolean(
    Uint8Array.fromBase64 && drawnFigure && plot._fullData?.every(isSupported) &&
    describe(figure) === describe(drawnFigure),
  );
}

function formatLine(points, { line, fill, fillcolor }) {
  const end = fill === "toself" ? "Z" : "";
  let path = "";
  let command = "M";
  for (const [x, y] of points) {
    if (Number.isFinite(x + y)) path += `${command}${x.toFixed(1)},${y.toFixed(1)}`;
    else if (command === "L") path += end;
    command = Number.isFinite(x + y) ? "L" : "M";
  }
  const dash = line.dash === "dot" ? "3px,3px" : line.dash === "solid" ? "none" : line.dash;
  return `<path d="${path}" fill="${end ? fillcolor : "none"}" stroke="${line.color}"
    stroke-width="${line.width}" stroke-dasharray="${dash}" stroke-miterlimit="2"/>`;
}

function formatMarkers(points, marker, { symbol, line }) {
  const paths = new Map(); // One path for each colour.
  points.forEach(([x, y], i) => {
    const r = getItem(marker.size, i) / (symbol === "diamond" ? 1.54 : 2);
    const outline = symbol === "diamond"
      ? `l${r},${r}l${r},${-r}l${-r},${-r}z`
      : `a${r},${r} 0 1,0 ${2 * r},0a${r},${r} 0 1,0 ${-2 * r},0`;
    const colour = getItem(marker.color, i);
    paths.set(colour, `${paths.get(colour) ?? ""}M${(x - r).toFixed(1)},${y.toFixed(1)}${outline}`);
  });
  const isOpen = symbol.endsWith("-open");
  return [...paths].map(([colour, path]) => `<path d="${path}" fill="${isOpen ? "none" : colour}"
    stroke="${isOpen ? colour : line.color}" stroke-width="${line.width}"/>`).join("");
}

function formatLabels(points, trace, font, position) {
  const vertical = position.includes("top") ? -1 : position.includes("bottom") ? 1 : 0;
  const anchor = position.includes("left") ? "end" : position.includes("right") ? "start" : "middle";
  return points.map(([x, y], i) => {
    const size = getItem(trace.marker?.size, i);
    const gap = size ? size / 1.6 + 1 : 0;
    const baseline = y + font.size * (0.25 + vertical / 2) + vertical * gap;
    return `<text x="${x}" y="${baseline}" text-anchor="${anchor}" font-size="${font.size}"
      fill="${getItem(font.color, i)}">${formatText(trace.text[i])}</text>`;
  }).join("");
}

function formatTrace(trace, style, layout) {
  const [xAxis, yAxis] = [style.xaxis, style.yaxis].map((id) => layout[`${id[0]}axis${id.slice(1)}`]);
  const ys = decodeArray(trace.y);
  const points = Array.from(decodeArray(trace.x), (x, i) => [xAxis.l2p(x), yAxis.l2p(ys[i])]);
  let shapes = "";
  let labels = "";
  if (style.type === "bar") {
    const width = xAxis.l2p(style.width) - xAxis.l2p(0);
    const path = points.map(([x, y]) => `M${x - width / 2},${y}h${width}V${yAxis.l2p(0)}h${-width}z`);
    shapes = `<path d="${path.join("")}" fill="${style.marker.color}"/>`;
    labels = formatLabels(points.map(([x, y]) => [x, y - 3]), trace, style.outsidetextfont, "top");
  } else {
    if (style.mode.includes("lines")) shapes += formatLine(points, style);
    if (style.mode.includes("markers")) shapes += formatMarkers(points, trace.marker, style.marker);
    if (style.mode.includes("text")) labels = formatLabels(points, trace, style.textfont, style.textposition);
  }
  return `<svg x="${xAxis._offset}" y="${yAxis._offset}" width="${xAxis._length}" height="${yAxis._length}"
    overflow="${style.cliponaxis === false ? "visible" : "hidden"}">${shapes}${labels}</svg>`;
}

export function sketchTraces(container, plot, drawnFigure, { data }) {
  const traces = data.map((trace, i) => formatTrace(trace, plot._fullData[i], plot._fullLayout));
  container.innerHTML = `<svg width="100%" height="100%">${traces.join("")}</svg>`;
  container.style.fontFamily = plot._fullLayout.font.family;
  for (const label of plot.querySelectorAll(".legendtext")) {
    const index = drawnFigure.data.findIndex(({ name }) => name === label.dataset.unformatted);
    if (index >= 0) label.innerHTML = formatText(data[index].name);
  }
}
