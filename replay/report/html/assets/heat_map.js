// Square matrices of ranks. More is further from the page's lightness, so hue carries nothing.

function rankSpan([first, last]) {
  return first === last ? `${first}` : `${first}–${last}`;
}

function heatCell(value, peak, {x, y, size, format}) {
  const share = value / peak;
  const inset = size > 12 ? 0.5 : 0;
  const text = value === 0 ? "0" : format(value);
  const lines = size < 60 ? text.split(" ") : [text];
  return [
    value !== 0 && svg("rect", {
      class: value == null ? "unknown" : "heat", x: x + inset, y: y + inset,
      width: size - 2 * inset, height: size - 2 * inset,
      "fill-opacity": value == null ? null : (0.08 + 0.92 * share).toFixed(2),
    }),
    size >= 40 && lines.map((line, index) => svg("text", {
      class: share > 0.75 ? "on-heat" : "title", "text-anchor": "middle",
      x: x + size / 2, y: y + size / 2 + 10 + 12 * index - 6 * lines.length,
    }, line)),
  ];
}

function heatPeak(matrices) {
  return extent(matrices.flatMap((matrix) => matrix.cells.flat()))?.[1] || 0;
}

// `ranks` has the first and the last rank of each row and column. describe(row, column) titles a cell.
function heatMap({ranks, cells}, {rowTitle, columnTitle, format, describe, peak}) {
  const [left, top] = [58, 40];
  const size = Math.min(62, 400 / ranks.length);
  const side = size * ranks.length;
  const every = 2 ** Math.max(0, Math.ceil(Math.log2(32 / size)));
  const text = (x, y, anchor, content) => svg("text", {x, y, "text-anchor": anchor}, content);
  const title = (transform, content) =>
    svg("text", {class: "title", "text-anchor": "middle", transform}, content);
  const ground = svg("rect", {class: "ground", x: left, y: top, width: side, height: side});
  const width = left + side + 30;
  const node = svg("svg", {class: "chart heat-map", viewBox: `0 0 ${width} ${top + side + 4}`, width,
    role: "img", "aria-label": `${rowTitle} by ${columnTitle}`},
    title(`translate(${left + side / 2} 12)`, columnTitle),
    title(`translate(12 ${top + side / 2}) rotate(-90)`, rowTitle),
    ranks.map(([first], index) => index % every === 0 && [
      text(left + (index + 0.5) * size, top - 6, "middle", first),
      text(left - 6, top + (index + 0.5) * size + 4, "end", first)]),
    ground,
    cells.map((line, row) => line.map((value, column) =>
      heatCell(value, peak || 1, {x: left + column * size, y: top + row * size, size, format}))));
  withTooltip(node, (event) => {
    const box = ground.getBoundingClientRect();
    const row = Math.floor((event.clientY - box.top) / box.height * ranks.length);
    const column = Math.floor((event.clientX - box.left) / box.width * ranks.length);
    return row in ranks && column in ranks
      ? [describe(rankSpan(ranks[row]), rankSpan(ranks[column])), format(cells[row][column])] : null;
  });
  return [node, el("div", {class: "legend heat-scale"},
    el("span", {}, "0", el("i", {class: "swatch ramp"}), format(peak)),
    cells.flat().includes(null) && el("span", {}, el("i", {class: "swatch unknown"}), "no times"))];
}
