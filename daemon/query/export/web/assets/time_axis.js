// Where time lies on the chart. The timeline and the heat map under it share their x axis.

/** In pixels. */
const CHART = { left: 52, barsTop: 8, barsHeight: 96, heatTop: 128, heatHeight: 150, height: 284 };
const MIN_BAR_WIDTH = 3;
const MIN_TICK_DISTANCE = 90;
const TICK_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 10800, 21600, 86400];

/** A bar is one column, or several where they would be too narrow to see. */
class TimeAxis {
  /**
   * @param {Recording} recording
   * @param {Span} shown Of whole columns.
   * @param {number} fullWidth
   */
  constructor(recording, shown, fullWidth) {
    this.recording = recording;
    this.first = recording.columnOf(shown.from);
    this.end = recording.columnOf(shown.to);
    this.width = Math.max(fullWidth - CHART.left, MIN_BAR_WIDTH);
    this.columnsPerBar = Math.ceil(((this.end - this.first) * MIN_BAR_WIDTH) / this.width);
    this.nBars = Math.ceil((this.end - this.first) / this.columnsPerBar);
    this.barWidth = this.width / this.nBars;
  }

  /** @param {number} column */
  x(column) {
    return CHART.left + ((column - this.first) / this.columnsPerBar) * this.barWidth;
  }

  /**
   * Its first column, and the one after its last.
   * @param {number} bar
   */
  columnsOf(bar) {
    const first = this.first + bar * this.columnsPerBar;
    return [first, Math.min(first + this.columnsPerBar, this.end)];
  }

  /**
   * Whether a drag from that height picks single cells, and not whole bars.
   * @param {number} y
   */
  picksCells(y) {
    return y >= CHART.heatTop && this.columnsPerBar === 1;
  }

  /**
   * The bar or the cell that is nearest to a point.
   * @param {number} x
   * @param {number} y
   * @param {boolean} asCell
   * @returns {Span}
   */
  spanAt(x, y, asCell) {
    const { nRows } = this.recording;
    /** @type {(at: number, n: number) => number} */
    const index = (at, n) => Math.max(0, Math.min(Math.floor(at * n), n - 1));
    const [first, end] = this.columnsOf(index((x - CHART.left) / this.width, this.nBars));
    if (!asCell) return { from: first * nRows, to: end * nRows };
    const cell = first * nRows + index((y - CHART.heatTop) / CHART.heatHeight, nRows);
    return { from: cell, to: cell + 1 };
  }

  /** The columns that begin a round time, with their labels. */
  ticks() {
    const { startMs, extent } = this.recording;
    const columnMs = extent[(this.first + this.end) >> 1] / 1e6;
    const leastMs = (MIN_TICK_DISTANCE / this.barWidth) * this.columnsPerBar * columnMs;
    const stepMs = 1000 * (TICK_STEPS_S.find((s) => 1000 * s >= leastMs) ?? 86400);
    const hasDays = startMs[this.end - 1] - startMs[this.first] >= 86400e3;

    /** @type {{x: number, label: string}[]} */
    const ticks = [];
    for (let column = this.first; column < this.end; column++) {
      const [ms, x] = [startMs[column], this.x(column)];
      const isRound = ms % stepMs < columnMs || this.recording.followsGap(column);
      if (isRound && x - (ticks.at(-1)?.x ?? -Infinity) > 0.8 * MIN_TICK_DISTANCE)
        ticks.push({ x, label: hasDays ? wordDate(ms).slice(5, 16) : wordClock(ms, false) });
    }
    return ticks;
  }
}
