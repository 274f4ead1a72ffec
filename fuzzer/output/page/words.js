// Numbers and classes as the page spells them.

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

const grouped = (value) => WHOLE.format(value);

function number(value) {
  if (value === null) return "NaN";
  const size = Math.abs(value);
  if (size >= 1e9 || (size > 0 && size < 1e-3)) return value.toExponential(1);
  return size >= 100 ? grouped(value) : SHORT.format(value);
}

const count = (many, noun) => `${grouped(many)} ${noun}${many === 1 ? "" : "s"}`;

// A share that is not all is never shown as 100%, nor one that is some as 0%.
function percent(share) {
  const tenths = Math.round(1000 * share);
  if (tenths === 1000 && share < 1) return ">99.9%";
  return tenths === 0 && share > 0 ? "<0.1%" : `${tenths / 10}%`;
}

function duration(seconds) {
  if (seconds < 120) return `${number(seconds)} s`;
  return seconds < 7200 ? `${number(seconds / 60)} min` : `${number(seconds / 3600)} h`;
}

// JSON has no infinity, so the margin of NaN and errors comes as null.
const marginOf = (item) => item.margin ?? Infinity;
const marginText = (item) => (item.margin === null ? "∞" : number(item.margin));

const className = (label) => data.classNames[label] || String(label);

const KINDS = {
  disagreement: "Disagreement",
  nan: "NaN or Inf",
  error: "Error",
  layer: "Fault in a layer",
  seed: "Untouched seed",
};
const kindName = (kind) => KINDS[kind] ?? kind;

const GROUP = data.fromLogs ? "bucket" : "cause";
const GROUP_TITLE = data.fromLogs ? "Bucket" : "Cause";
