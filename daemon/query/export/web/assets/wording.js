// Quantities in words, as the terminal reports have them.

/** @param {number} ns */
function wordDuration(ns) {
  const s = ns / 1e9;
  if (s < 0.9995) return `${Number((ns / 1e6).toPrecision(3))} ms`;
  if (s < 120) return `${s.toFixed(1)} s`;
  const whole = Math.floor(s);
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

/**
 * @param {number} n
 * @param {string} noun
 */
function wordCount(n, noun) {
  return `${n} ${noun}${n === 1 ? "" : "s"}`;
}

/**
 * A share that is not quite none or all is never rounded to that.
 * @param {number} part
 * @param {number} whole
 */
function wordShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  if (part && percent < 0.05) return "<0.1%";
  return `${(part < whole ? Math.min(percent, 99.9) : percent).toFixed(1)}%`;
}

/** @param {number} rate Seconds a second. */
function wordRate(rate) {
  return `${(100 * rate).toFixed(rate && Math.abs(rate) < 0.001 ? 3 : 1)}%`;
}

/**
 * "2026-03-01 03:12:07.250", in UTC.
 * @param {number} ms
 */
function wordDate(ms) {
  return new Date(Math.round(ms)).toISOString().replace("T", " ").slice(0, -1);
}

/**
 * @param {number} ms
 * @param {boolean} withMilliseconds
 */
function wordClock(ms, withMilliseconds) {
  return wordDate(ms).slice(11, withMilliseconds ? 23 : 19);
}
