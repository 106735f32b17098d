// What changed between two ranges, by the rule of comparison.c.

/** Chi-squared with one degree of freedom, at one in a thousand. */
const MAX_NOISE_DEVIANCE = 10.83;
const N_CHANGE_SHADES = 4;

/**
 * If nothing has changed, the samples of both ranges fall to each as its ticks do.
 * @param {Costs} before
 * @param {Cost} costBefore
 * @param {Costs} now
 * @param {Cost} costNow
 * @returns {Change}
 */
function compare(before, costBefore, now, costNow) {
  const chance = now.exposure.ticks / (now.exposure.ticks + before.exposure.ticks);
  const n = costNow.count + costBefore.count;
  /** @type {(count: number, p: number) => number} */
  const term = (count, p) => count && count * Math.log(count / (n * p));
  const deviance = 2 * (term(costNow.count, chance) + term(costBefore.count, 1 - chance));
  return {
    before: before.rate(costBefore),
    after: now.rate(costNow),
    isNoise: !(chance > 0 && chance < 1 && deviance > MAX_NOISE_DEVIANCE),
  };
}

/**
 * Its colour, as a class of flame_graph.css. The strongest is for code that came or went.
 * @param {Change} change
 */
function changeClass({ before, after, isNoise }) {
  if (isNoise) return "same0";
  const strength = Math.abs(after - before) / (after + before);
  const shade = Math.min(Math.floor(strength * N_CHANGE_SHADES), N_CHANGE_SHADES - 1);
  return `${after > before ? "grew" : "shrank"}${shade}`;
}

/** @param {Change} change */
function wordChange({ before, after }) {
  return `${after < before ? "−" : "+"}${wordRate(Math.abs(after - before))}`;
}
