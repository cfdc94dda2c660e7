// The rows of the timeline, from TimelineView() in C++. Times are in nanoseconds.

const MOST_TRACKS = 4;

// Calls that overlap on a lane, as those of gloo and MPI may, go on tracks of their own.
function laneBars(packed) {
  const trackEnds = [];
  const bars = packed.map(([start, duration, wait, call, label, transfer, count = 1]) => {
    let track = count > 1 ? 0 : trackEnds.findIndex((end) => end <= start);
    if (track < 0) track = Math.min(trackEnds.length, MOST_TRACKS - 1);
    trackEnds[track] = Math.max(trackEnds[track] ?? -Infinity, start + duration);
    return {start, end: start + duration, wait, call, label, transfer, count, track};
  });
  return {bars, tracks: Math.max(trackEnds.length, 1)};
}

function overviewRows(timeline) {
  return RUN_SIDES.filter((side) => timeline.overview?.[side]).map((side) => ({
    side, rank: "all ranks", stream: "", height: 40, bars: [], overview: timeline.overview[side],
    extent: timeline.extent[side], steps: [],
  }));
}

function laneRows(timeline) {
  return timeline.ranks.flatMap((rank) => rank.lanes.flatMap((lane) =>
    RUN_SIDES.filter((side) => lane[side].length > 0).map((side) => {
      const {bars, tracks} = laneBars(lane[side]);
      return {
        side, bars, tracks, rank: `rank ${rank.rank}${rank.inferred ? "*" : ""}`, stream: lane.name,
        height: 4 + Math.max(14, 8 * tracks), extent: rank.extent[side], steps: rank.steps[side],
      };
    })));
}

// Gives each row its `top`, and `opens` to the first of a block. Returns the height of all.
function arrangeRows(rows, byRun) {
  const ordered = byRun ? RUN_SIDES.flatMap((side) => rows.filter((row) => row.side === side)) : rows;
  let top = 4;
  ordered.forEach((row, index) => {
    const before = ordered[index - 1];
    row.opens = before != null && (byRun ? before.side !== row.side : before.rank !== row.rank);
    top += row.opens ? 10 : before && before.rank !== row.rank ? 3 : 0;
    row.top = top;
    row.repeats = {
      side: byRun && before?.side === row.side,
      rank: !row.opens && before?.rank === row.rank,
      stream: !byRun && !row.opens && before?.stream === row.stream,
    };
    top += row.height;
  });
  return top + 4;
}

function barLines(timeline, row, bar, runName) {
  const time = (nanos) => formatMicros(nanos / 1e3);
  const where = `${runName}, ${row.rank}, ${row.stream}, at ${time(bar.start)}`;
  if (bar.count > 1) {
    return [`${counted(bar.count, "call")}, from call ${bar.call}`, where,
      `In all: wait ${time(bar.wait)}, transfer ${time(bar.transfer)}`];
  }
  const [place, bytes, origin] = timeline.labels[bar.label];
  const [group, kind] = timeline.groups[place];
  const duration = bar.end - bar.start;
  return [`Call ${bar.call}: ${kind} of ${formatBytes(bytes)} in group ${group}`,
    timeline.origins[origin], where,
    bar.wait == null ? `${time(duration)}, of which an unknown part is wait`
      : `Wait ${time(bar.wait)}, transfer ${time(duration - bar.wait)}`];
}
