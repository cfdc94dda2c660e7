// Scales, and where their ticks go.

// The least and the greatest of the values that exist.
function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  return low <= high ? [low, high] : null;
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  const count = Math.floor(high / step) - first + 1;
  return Array.from({length: count}, (_, index) => (first + index) * step);
}

// 1, 2 or 5 times a power of ten, for at most `most` steps in the span.
function roundStep(span, most) {
  const power = 10 ** Math.floor(Math.log10(span / most));
  return power * ([1, 2, 5].find((factor) => span / (power * factor) <= most) ?? 10);
}

function logTicks(low, high, base, most) {
  const [from, to] = [low, high].map((value) => Math.log(value) / Math.log(base));
  if (base === 10 && to - from < 2.5) {
    const ticks = multiples(1, from - 1, to)
      .flatMap((power) => [1, 2, 5].map((factor) => factor * 10 ** power))
      .filter((value) => value >= low && value <= high);
    if (ticks.length < 3) return multiples(roundStep(high - low, most), low, high);
    if (ticks.length <= most + 1) return ticks;
  }
  return multiples(Math.ceil((to - from) / most), from, to).map((power) => base ** power);
}

function categoryScale(categories, [from, to]) {
  const scale = (index) => from + (index + 0.5) * (to - from) / categories.length;
  return Object.assign(scale, {
    ticks: categories.map((_, index) => index),
    label: (index) => categories[index],
  });
}

// A function from a value to a position in `range`, with `ticks` and their `label`. The axis is
// {categories}, whose values are indices, or {values: all that must fit, log: 2 or 10, format}.
function makeScale(axis, range, mostTicks) {
  if (axis.categories) return categoryScale(axis.categories, range);
  const [forward, back] = axis.log ? [Math.log, Math.exp] : [Number, Number];
  const values = axis.values.filter((value) => value != null && (!axis.log || value > 0));
  let [low, high] = extent(values.map((value) => forward(value))) ?? [0, 1];
  const least = axis.log === 2 ? 0.75 : axis.log ? 0.1 : 0;
  const margin = Math.max((high - low) * 0.05, least) || Math.abs(high) * 0.1 || 1;
  [low, high] = [low === 0 && !axis.log ? 0 : low - margin, high + margin];
  const scale = (value) => range[0] + (forward(value) - low) / (high - low) * (range[1] - range[0]);
  const format = axis.format ?? ((value) => String(Number(value.toPrecision(6))));
  return Object.assign(scale, {
    domain: [back(low), back(high)],
    ticks: axis.log ? logTicks(back(low), back(high), axis.log, mostTicks)
      : multiples(roundStep(high - low, mostTicks), low, high),
    label: (value) => format(value).replace(/\.0+(?!\d)|(\.\d*[1-9])0+(?!\d)/, "$1"),
  });
}
