// The timeline of both runs, and the ways to move through it.

const SHORTEST_VIEW_NS = 100;

class Timeline {
  constructor(timeline, runNames) {
    this.timeline = timeline;
    this.runNames = runNames;
    this.rows = [...overviewRows(timeline), ...laneRows(timeline)];
    this.sides = RUN_SIDES.filter((side) => this.rows.some((row) => row.side === side));
    this.byRun = this.rows.length <= 24 || this.sides.length === 1;
    this.height = arrangeRows(this.rows, this.byRun);
    this.frame = {width: 0, marked: null};
    this.axis = el("canvas", {class: "time-axis"});
    this.canvas = el("canvas", {class: "lanes", tabindex: 0, role: "img", "aria-label": "Timeline"});
    this.selection = el("div", {class: "selection", hidden: ""});
    this.status = el("output");
    this.node = el("div", {class: "timeline"},
      this.axis, el("div", {class: "stage"}, this.canvas, this.selection));
    if (this.rows.length === 0) return;
    this.showAll();
    this.listen();
    new ResizeObserver(() => this.paint()).observe(this.axis);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.paint());
  }

  paint() {
    this.frame.width = this.axis.clientWidth;
    if (this.frame.width <= TIMELINE_LEFT) return;
    paintTimeAxis(this.axis, this.frame);
    paintTimeline(this.canvas, this.frame, this.rows, this.height, this.runNames);
  }

  arrange(byRun) {
    this.height = arrangeRows(this.rows, byRun);
    this.paint();
  }

  // Fades the calls of all other origins. With null, none.
  showOrigin(origin) {
    this.frame.isFaint = (bar) => origin != null && this.timeline.labels[bar.label]?.[2] !== origin;
    this.paint();
  }

  // Keeps the view within the runs.
  view(from, to) {
    const [first, last] = extent(this.sides.flatMap((side) =>
      this.timeline.extent[side].map((time) => time - this.frame.shift[side])));
    const span = Math.max(Math.min(to - from, last - first), SHORTEST_VIEW_NS);
    this.frame.from = Math.max(first, Math.min(from, last - span));
    this.frame.to = this.frame.from + span;
    this.status.textContent = `${formatMicros(span / 1e3)} in view${this.origin}`;
    cancelAnimationFrame(this.request);
    this.request = requestAnimationFrame(() => this.paint());
  }

  showAll() {
    Object.assign(this.frame, {shift: {recorded: 0, replayed: 0}, marked: null});
    this.origin = "";
    this.view(-Infinity, Infinity);
  }

  // Puts the start of each run's [start, end] at zero. A run without one is shifted like the other.
  align(spanOf, name, margin) {
    const known = this.sides.map(spanOf).filter(Boolean);
    for (const side of this.sides) this.frame.shift[side] = (spanOf(side) ?? known[0])[0];
    const longest = Math.max(...known.map(([start, end]) => end - start));
    this.origin = known.length === this.sides.length ? `; 0 is the start of ${name}` : "";
    this.view(-margin * longest, (1 + margin) * longest);
  }

  showStep(index, name) {
    this.align((side) => this.timeline.steps[side][index], name, 0.01);
  }

  showCall(call) {
    const spanOf = (side) => extent(this.rows.filter((row) => row.side === side).flatMap((row) =>
      row.bars.filter((bar) => bar.call === call && bar.count === 1)
        .flatMap((bar) => [bar.start, bar.end])));
    this.node.closest("section").scrollIntoView();
    if (!this.sides.some(spanOf)) {
      this.status.textContent = `Call ${call} is merged with others, or on ranks that are not drawn`;
      return;
    }
    this.frame.marked = call;
    this.align(spanOf, `call ${call}`, 0.5);
    this.node.scrollTop = this.rows.find((row) => row.bars.some((bar) => bar.call === call)).top - 40;
  }

  zoom(factor, around = (this.frame.from + this.frame.to) / 2) {
    const {from, to} = this.frame;
    const bounded = Math.max(factor, SHORTEST_VIEW_NS / (to - from));
    this.view(around - (around - from) * bounded, around + (to - around) * bounded);
  }

  pan(pixels) {
    const time = xToTime(this.frame, pixels) - xToTime(this.frame, 0);
    this.view(this.frame.from + time, this.frame.to + time);
  }

  linesAt({offsetX: x, offsetY: y}) {
    const row = this.rows.find(({top, height}) => y >= top && y < top + height);
    if (!row || this.dragStart != null) return null;
    const runName = this.runNames[row.side];
    if (x < TIMELINE_LEFT) return [`${runName}, ${row.rank}`, row.stream];
    const [early, time, late] = [-2, 0, 2].map((slack) =>
      xToTime(this.frame, x + slack) + this.frame.shift[row.side]);
    if (row.overview) {
      const {transfer, wait} = row.overview;
      const bin = Math.floor((time - row.extent[0]) / (row.extent[1] - row.extent[0]) * wait.length);
      return bin in wait ? [`${runName}, all ranks, at ${formatMicros(time / 1e3)}`,
        `Calls under way: ${transfer[bin]} transferring, ${wait[bin]} waiting`] : null;
    }
    const track = Math.floor((y - row.top) / row.height * row.tracks);
    const within = (from, to) =>
      row.bars.findLast((bar) => bar.track === track && bar.start <= to && bar.end >= from);
    const bar = within(time, time) ?? within(early, late);
    return bar && barLines(this.timeline, row, bar, runName);
  }

  drag(event) {
    if (this.dragStart == null) return;
    if (event.shiftKey) {
      this.pan(this.dragStart - event.offsetX);
      this.dragStart = event.offsetX;
    }
    const [left, right] = extent([this.dragStart, Math.max(event.offsetX, TIMELINE_LEFT)]);
    Object.assign(this.selection.style, {left: `${left}px`, width: `${right - left}px`});
    this.selection.hidden = right - left < 4;
    this.selected = [left, right].map((x) => xToTime(this.frame, x));
  }

  endDrag(zoomIn) {
    if (zoomIn && !this.selection.hidden) this.view(...this.selected);
    this.selection.hidden = true;
    this.dragStart = null;
  }

  listen() {
    const keys = {
      "+": () => this.zoom(0.5), "-": () => this.zoom(2),
      ArrowLeft: () => this.pan(-100), ArrowRight: () => this.pan(100),
    };
    withTooltip(this.canvas, (event) => this.linesAt(event));
    withAttributes(this.canvas, {
      pointerdown: (event) => {
        if (event.button !== 0) return;
        this.canvas.setPointerCapture(event.pointerId);
        this.dragStart = Math.max(event.offsetX, TIMELINE_LEFT);
      },
      pointermove: (event) => this.drag(event),
      pointerup: () => this.endDrag(true),
      pointercancel: () => this.endDrag(false),
      keydown: (event) => keys[event.key]?.(),
    });
    this.canvas.addEventListener("wheel", (event) => {
      if (event.ctrlKey || event.metaKey) {
        this.zoom(Math.exp(event.deltaY / 250), xToTime(this.frame, event.offsetX));
      } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
        this.pan(event.deltaX || event.deltaY);
      } else {
        return;
      }
      event.preventDefault();
    }, {passive: false});
  }
}

function timelineControls(drawn, steps) {
  const button = (label, click) => el("button", {type: "button", click}, label);
  const counts = drawn.sides.map((side) => drawn.timeline.steps[side].length);
  const names = counts.every((count) => count === steps.total) && steps.total > 1
    && steps.rows.every(({step}) => step != null) ? steps.rows.map(({step}) => `step ${step}`) : [];
  const stepChooser = names.length > 0 && chooser("Show", ["the whole run", ...names], (index) =>
    index === 0 ? drawn.showAll() : drawn.showStep(index - 1, names[index - 1]));
  return controls(
    button("Zoom in", () => drawn.zoom(0.5)),
    button("Zoom out", () => drawn.zoom(2)),
    button("Reset", () => {
      if (stepChooser) stepChooser.control.selectedIndex = 0;
      drawn.showAll();
    }),
    stepChooser,
    drawn.sides.length > 1 && chooser("Group by", drawn.byRun ? ["run", "rank"] : ["rank", "run"],
      (index) => drawn.arrange(drawn.byRun === (index === 0))),
    drawn.timeline.origins.length > 0 &&
      chooser("Origin", ["all", ...drawn.timeline.origins.map((origin) => shortened(origin, 70))],
        (index) => drawn.showOrigin(index === 0 ? null : index - 1)),
    drawn.status);
}

function timelineRemarks(drawn, view, hasBar) {
  const {ranks, overview} = drawn.timeline;
  const missing = RUN_SIDES.filter((side) => !drawn.sides.includes(side));
  return [
    missing.map((side) => `There are no ${drawn.runNames[side].toLowerCase()} times to draw. `),
    view.iterations > 1 && `The replay is iteration ${view.shown_iteration + 1} of `
      + `${view.iterations}, which has the median step${view.sampled_iterations > 0 ? " of the sample" : ""}. `,
    ranks.length < view.world_size && `${ranks.length} of ${counted(view.world_size, "rank")} are `
      + "drawn: those that others wait for most, and an even spread. ",
    overview && "“All ranks” sums the calls under way on every rank, scaled to each run's peak. ",
    hasBar((bar) => bar.count > 1) && "Calls that start close together are merged into one bar, "
      + "whose height shows their share of its time. ",
    ranks.some((rank) => rank.inferred) && "* is a rank without a trace, whose calls are inferred. ",
    drawn.rows.length > 28 && "Scroll for more rows. ",
    "Drag or Ctrl-scroll to zoom, Shift-drag to pan.",
  ];
}

function timelineSection(drawn, view) {
  if (!drawn?.rows.length) return section("Timeline", caption("This result has no times of calls."));
  const hasBar = (test) => drawn.rows.some((row) => row.bars.some(test));
  return section("Timeline",
    timelineControls(drawn, view.steps),
    drawn.node,
    legend([
      {label: "transfer", swatch: "series-0"},
      {label: "wait for other ranks", swatch: "waiting"},
      hasBar((bar) => bar.wait == null) && {label: "transfer and wait, not told apart", swatch: "unsplit"},
      {label: "gap: compute or idle", swatch: "gap"},
      {label: "start of a step", swatch: "step-start"},
    ]),
    caption(timelineRemarks(drawn, view, hasBar)));
}
