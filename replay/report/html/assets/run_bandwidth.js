// Bus bandwidth against size, for each group and kind.

function bandwidthLines(point, runNames) {
  const sizes = [...new Set([point.smallest, point.largest])].map(formatBytes).join(" to ");
  return [`${counted(point.calls, "call")} of ${sizes}`, ...RUN_SIDES.map((side) => {
    const rate = point[side];
    if (!rate) return `${runNames[side]} ${MISSING}`;
    const range = rate.low < rate.high ? ` (${formatRate(rate.low)} to ${formatRate(rate.high)})` : "";
    return `${runNames[side]} ${rate.lower_bound ? "≥ " : ""}${formatRate(rate.gbps)} GB/s${range}`;
  })];
}

function bandwidthFigure(curve, runNames, isSmall) {
  const size = (point) => Math.sqrt(point.smallest * point.largest);
  const rates = curve.points.flatMap((point) => RUN_SIDES.map((side) => point[side]?.high));
  const plot = chart({label: `Bus bandwidth of ${curve.kind}`, left: 66,
    width: isSmall ? 360 : 540, height: isSmall ? 210 : 260,
    x: {values: curve.points.map(size), log: 2, format: formatBytes, title: "size"},
    y: {values: [0, ...rates], format: formatRate, title: "busbw, GB/s"}});
  for (const side of RUN_SIDES) {
    const series = SIDE_SERIES[side];
    const points = curve.points.filter((point) => point[side]);
    plot.line(points.map((point) => [size(point), point[side].gbps]), series);
    for (const point of points) {
      const {gbps, low, high, lower_bound: hollow} = point[side];
      if (low < high) plot.line([[size(point), low], [size(point), high]], series);
      plot.point([size(point), gbps], series, {hollow, tip: () => bandwidthLines(point, runNames)});
    }
  }
  const whose = curve.groups === 1 ? `${groupTitle(curve)}, ranks ${curve.ranks}`
    : `${curve.groups} groups of ${counted(curve.members, "rank")}, like ${groupTitle(curve)}`;
  return figure([curve.kind, el("small", {title: whose}, whose)], plot.node);
}

function bandwidthSection({curves, total}, runNames) {
  const rates = (side) =>
    curves.flatMap((curve) => curve.points.map((point) => point[side])).filter(Boolean);
  const isSmall = curves.length > 2;
  return curves.length > 0 && section("Bandwidth",
    caption("Bus bandwidth as nccl-tests counts it, for each group and kind, those that take most time first. ",
      RUN_SIDES.flatMap(rates).some((rate) => rate.low < rate.high)
        && "Where groups or neighbouring sizes are merged, a vertical line gives their range. ",
      total > curves.length && `${curves.length} of ${total} are here.`),
    legend([
      ...RUN_SIDES.map((side) => rates(side).length > 0
        && {label: runNames[side].toLowerCase(), series: SIDE_SERIES[side], line: true}),
      rates("recorded").some((rate) => rate.lower_bound)
        && {label: "hollow: at least this much", series: SIDE_SERIES.recorded, hollow: true}]),
    someFigures(curves, 6, (curve) => bandwidthFigure(curve, runNames, isSmall), isSmall));
}
