// Number formatting.

const PREFIXES = ["p", "n", "µ", "m", "", "k", "M", "G", "T", "P"];
const NO_PREFIX = PREFIXES.indexOf("");

const sum = values => values.reduce((total, value) => total + value, 0);
const total = parts => sum(Object.values(parts));
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

const formatInteger = value => Math.round(value).toLocaleString("en");
const plural = (count, noun) => `${formatInteger(count)} ${noun}${count === 1 ? "" : "s"}`;

function formatPercent(share) {
  if (share > 0.995 && share < 1) return "over 99%";
  const digits = share < 0.01 ? Number((100 * share).toPrecision(1)) : Math.round(100 * share);
  return `${digits}%`;
}

// Formats a grid or block shape, without trailing sizes of 1.
function formatShape(sizes) {
  const last = sizes.findLastIndex(size => size > 1);
  return sizes.slice(0, Math.max(last, 0) + 1).map(formatInteger).join(" × ");
}

function selectPrefix(value) {
  const power = value > 0 ? Math.floor(Math.log10(value) / 3) : 0;
  const index = clamp(NO_PREFIX + power, 0, PREFIXES.length - 1);
  return { prefix: PREFIXES[index], factor: 1000 ** (index - NO_PREFIX) };
}

// Formats `value` with an SI prefix, as in "1.23 ms".
function formatPrefixed(value, unit = "") {
  const rounded = Number(value.toPrecision(3));
  const { prefix, factor } = selectPrefix(rounded);
  return `${Number((rounded / factor).toPrecision(3))} ${prefix}${unit}`.trim();
}

// Formats `seconds` with enough digits to distinguish it from `seconds + step`.
function formatTime(seconds, step) {
  const { prefix, factor } = selectPrefix(seconds);
  const decimals = clamp(Math.ceil(-Math.log10(step / factor) - 1e-9), 0, 12);
  return `${Number((seconds / factor).toFixed(decimals))} ${prefix}s`;
}
