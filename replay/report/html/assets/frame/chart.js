// Charts in SVG. A series is a number, and has a shape and a dash of its own as well as a colour.

const SERIES_SHAPES = [
  "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  "M-3.6-3.6h7.2v7.2h-7.2z",
  "M0-4.8L4.6 3.6H-4.6z",
  "M0-5L5 0L0 5L-5 0z",
  "M0 4.8L4.6-3.6H-4.6z",
  "M-1.5-4.5h3v3h3v3h-3v3h-3v-3h-3v-3h3z",
];

function seriesClass(series) {
  return `series-${series % SERIES_SHAPES.length}`;
}

function marker(series, x, y, hollow = false) {
  return svg("path", {
    class: `marker ${seriesClass(series)}${hollow ? " hollow" : ""}`,
    d: SERIES_SHAPES[series % SERIES_SHAPES.length],
    transform: `translate(${x.toFixed(1)} ${y.toFixed(1)})`,
  });
}

// An entry is {label, series, hollow, line}, or {label, swatch: a class}.
function legend(entries) {
  const sample = ({series, hollow, line, swatch}) => swatch ? el("i", {class: `swatch ${swatch}`})
    : svg("svg", {width: line ? 30 : 12, height: 12},
      line && svg("path", {class: `line ${seriesClass(series)}`, d: "M0 6H30"}),
      marker(series, line ? 15 : 6, 6, hollow));
  return el("div", {class: "legend"},
    entries.filter(Boolean).map((entry) => el("span", {}, sample(entry), entry.label)));
}

function chartAxes(x, y, box) {
  const grid = (d) => svg("path", {class: "grid", d});
  const longest = Math.floor((box.left - 10) / 6.5);
  return [
    x.ticks.map((tick) => [
      grid(`M${x(tick)} ${box.top}V${box.bottom}`),
      svg("text", {x: x(tick), y: box.bottom + 16, "text-anchor": "middle"}, x.label(tick))]),
    y.ticks.map((tick) => [
      grid(`M${box.left} ${y(tick)}H${box.right}`),
      svg("text", {x: box.left - 6, y: y(tick) + 4, "text-anchor": "end"},
        shortened(y.label(tick), longest))]),
    svg("path", {class: "axis", d: `M${box.left} ${box.top}V${box.bottom}H${box.right}`}),
  ];
}

// Empty axes to draw on. `x` and `y` are axes as for makeScale, each with a `title`; categories on
// y run downwards. `left` is the room for y's labels. Positions below are in the axes' values.
function chart({label, x: xAxis, y: yAxis, width = 540, height = 320, left = 72}) {
  const box = {left, right: width - 20, top: 10, bottom: height - 42};
  const x = makeScale(xAxis, [box.left, box.right], Math.floor((box.right - box.left) / 65));
  const yRange = yAxis.categories ? [box.top, box.bottom] : [box.bottom, box.top];
  const y = makeScale(yAxis, yRange, Math.max(4, Math.floor((box.bottom - box.top) / 36)));
  const title = (text, transform) =>
    svg("text", {class: "title", "text-anchor": "middle", transform}, text);
  const node = svg("svg",
    {class: "chart", viewBox: `0 0 ${width} ${height}`, width, role: "img", "aria-label": label},
    chartAxes(x, y, box),
    title(xAxis.title, `translate(${(box.left + box.right) / 2} ${height - 6})`),
    title(yAxis.title, `translate(12 ${(box.top + box.bottom) / 2}) rotate(-90)`));
  const drawable = ([across, up]) =>
    across != null && up != null && Number.isFinite(x(across) + y(up));
  const path = (points) =>
    points.filter(drawable).map(([across, up], index) => `${index ? "L" : "M"}${x(across)} ${y(up)}`)
      .join("");
  const add = (shape, tip) => node.appendChild(tip ? withTooltip(shape, tip) : shape);
  return {
    node, x, y, box, add,
    // A point that is missing, or has no place on a logarithmic axis, is not drawn.
    point: (at, series, {hollow, tip} = {}) =>
      drawable(at) ? add(marker(series, x(at[0]), y(at[1]), hollow), tip) : null,
    line: (points, series) =>
      add(svg("path", {class: `line ${seriesClass(series)}`, d: path(points)})),
    area: (points, series) =>
      add(svg("path", {class: `area ${seriesClass(series)}`, d: path(points)})),
    // A line to compare with, such as that of no change.
    guide: (points) => add(svg("path", {class: "guide", d: path(points)})),
  };
}
