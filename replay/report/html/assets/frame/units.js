// Figures as text. Each function gives MISSING for null, never a zero.

const MISSING = "–";

function threeDigits(value) {
  const size = Math.abs(value);
  return value.toFixed(size >= 99.95 || size === 0 ? 0 : size >= 9.995 ? 1 : 2);
}

// The largest unit, of pairs of a size and a name, that the value reaches.
function unitFor(value, units) {
  return units.findLast(([size]) => Math.abs(value) >= size * 0.9995) ?? units[0];
}

const TIME_UNITS = [[1, "µs"], [1e3, "ms"], [1e6, "s"]];
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"].map((name, power) => [1024 ** power, name]);

function formatMicros(micros) {
  if (micros == null) return MISSING;
  const [size, name] = unitFor(micros, TIME_UNITS);
  return `${threeDigits(micros / size)} ${name}`;
}

function formatBytes(bytes) {
  if (bytes == null) return MISSING;
  const [size, name] = unitFor(bytes, BYTE_UNITS);
  return `${Number.isInteger(bytes / size) ? bytes / size : threeDigits(bytes / size)} ${name}`;
}

// Gigabytes a second, without the unit.
function formatRate(rate) {
  if (rate == null) return MISSING;
  if (rate > 0 && rate < 0.001) return rate.toExponential(1);
  return rate > 0 && rate < 0.1 ? rate.toPrecision(2) : threeDigits(rate);
}

function formatRatio(ratio) {
  return ratio == null ? MISSING : `${formatRate(ratio)}×`;
}

// 0.25 is "25.0%".
function formatPercent(share) {
  return share == null ? MISSING : `${(100 * share).toFixed(1)}%`;
}

function signed(value, format) {
  if (value == null) return MISSING;
  return (value < 0 ? "−" : "+") + format(Math.abs(value));
}

// A ratio of 1.25 is "+25.0%".
function formatChange(ratio) {
  return ratio == null ? MISSING : signed(ratio - 1, formatPercent);
}

function formatCount(count) {
  return count == null ? MISSING : count.toLocaleString("en-US");
}

function counted(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

// What NCCL chose, as "Ring/LL128/8".
function formatChoices(choices) {
  if (!choices?.length) return MISSING;
  return choices.map(({algorithm, protocol, channels}) =>
    [algorithm, protocol, channels].filter(Boolean).join("/")).join(" + ");
}

function ratioOf(value, base) {
  return value == null || !(base > 0) ? null : value / base;
}

function shortened(text, longest) {
  const characters = [...printable(text)];
  return characters.length <= longest ? text : `${characters.slice(0, longest - 1).join("")}…`;
}

// One word for a POSIX shell. Invisible characters are written as bash's $'\xNN'.
function shellWord(word) {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word;
  if (printable(word) === word) return `'${word.replaceAll("'", "'\\''")}'`;
  const bytes = [...new TextEncoder().encode(word)].map((byte) =>
    byte < 32 || byte > 126 || byte === 39 || byte === 92
      ? `\\x${byte.toString(16).padStart(2, "0")}` : String.fromCharCode(byte));
  return `$'${bytes.join("")}'`;
}
