// The page's samples, on the grid of time_grid.h: cell = column * nRows + row. An entry is the
// samples of one cell, thread and stack. Every question is one pass over the entries of a span.

/** The kinds of code, in the order that a timeline bar stacks them. */
const KINDS = ["native", "jit", ...Object.keys(LANGUAGES), "kernel", "marker"];
/** The values of enum thread_state. */
const STATES = ["running", "runnable", "blocked"];

class Recording {
  /**
   * @param {EmbeddedPage} embedded
   * @param {Columns} columns
   * @param {CallTree} tree
   */
  constructor(embedded, columns, tree) {
    this.tree = tree;
    this.measure = embedded.measure;
    this.threads = embedded.threads.map(([name, tid, process, pid, host]) => {
      return { name, tid, process, pid, host };
    });

    this.nRows = embedded.rows;
    this.nColumns = columns.duration.length;
    /** Empty where sources were merged, whose numbers have nothing to do with each other. */
    this.slot = columns.slot;
    this.startMs = columns.start_ms;
    this.duration = columns.duration;
    /** What a column's rows cover: more than its duration, if it was cut short. */
    this.extent = columns.extent;
    this.lost = columns.lost;
    this.activeTime = columns.active_time;
    this.milliticks = columns.milliticks;
    /** @type {Span} */
    this.whole = { from: 0, to: this.nColumns * this.nRows };

    this.firstEntry = new Uint32Array(this.whole.to + 1);
    columns.cell_size.forEach((n, cell) => (this.firstEntry[cell + 1] = this.firstEntry[cell] + n));
    this.thread = columns.thread;
    this.node = columns.node;
    this.state = columns.state;
    this.count = columns.count;
    /** An entry's time is count * weight + extraTime. */
    this.weight = columns.weight[0];
    this.extraTime = columns.extra_time;

    const kindOfFunction = tree.functions.map((f) => KINDS.indexOf(f.kind));
    this.kindOfNode = new Uint8Array(tree.size).map((_, node) => kindOfFunction[tree.func[node]]);
  }

  /** @param {number} cell */
  columnOf(cell) {
    return Math.floor(cell / this.nRows);
  }

  /**
   * Whether time or slots are missing before this column, or the clock was set.
   * @param {number} column
   */
  followsGap(column) {
    if (!column) return false;
    const gapMs = this.startMs[column] - this.startMs[column - 1] - this.duration[column - 1] / 1e6;
    const toleranceMs = this.extent[column] / 2e6;
    return Math.abs(gapMs) > toleranceMs || this.slot[column] > this.slot[column - 1] + 1;
  }

  /**
   * How much of a column's time has passed where a cell begins, from 0 to 1.
   * @param {number} column
   * @param {number} cell
   */
  partBefore(column, cell) {
    const part = (cell / this.nRows - column) * (this.extent[column] / this.duration[column]);
    return Math.max(0, Math.min(part, 1));
  }

  /**
   * Adds up a quantity of the columns. One that is partly in the span counts in part.
   * @param {Numbers} values
   * @param {Span} span
   */
  sum(values, { from, to }) {
    let sum = 0;
    for (let column = this.columnOf(from); column * this.nRows < to; column++)
      sum += values[column] * (this.partBefore(column, to) - this.partBefore(column, from));
    return sum;
  }

  /**
   * @param {Span} span
   * @param {Uint8Array} isShown By thread.
   */
  costs(span, isShown) {
    const { thread, node, count, weight, extraTime } = this;
    const selfTime = new Float64Array(this.tree.size);
    const selfCount = new Float64Array(this.tree.size);
    for (let i = this.firstEntry[span.from], end = this.firstEntry[span.to]; i < end; i++) {
      if (!isShown[thread[i]]) continue;
      selfTime[node[i]] += count[i] * weight + extraTime[i];
      selfCount[node[i]] += count[i];
    }
    return new Costs(this.tree, selfTime, selfCount, {
      activeTime: this.sum(this.activeTime, span),
      ticks: this.sum(this.milliticks, span) / 1000,
    });
  }

  /** @param {Span} span */
  timeByThread(span) {
    const { thread, count, weight, extraTime } = this;
    const times = new Float64Array(this.threads.length);
    for (let i = this.firstEntry[span.from], end = this.firstEntry[span.to]; i < end; i++)
      times[thread[i]] += count[i] * weight + extraTime[i];
    return times;
  }

  /**
   * What the charts show.
   * @param {Uint8Array} isShown By thread.
   * @param {Uint8Array | null} isFound By node, during a search.
   * @returns {Activity}
   */
  activity(isShown, isFound) {
    const { thread, node, count, weight, extraTime, firstEntry, kindOfNode } = this;
    const all = new Float64Array(this.whole.to);
    const found = isFound && new Float64Array(this.whole.to);
    const byKind = KINDS.map(() => new Float64Array(this.nColumns));
    const byState = this.measure === "CPU" ? null : STATES.map(() => new Float64Array(all.length));
    for (let cell = 0; cell < all.length; cell++) {
      const column = this.columnOf(cell);
      for (let i = firstEntry[cell]; i < firstEntry[cell + 1]; i++) {
        if (!isShown[thread[i]]) continue;
        const time = count[i] * weight + extraTime[i];
        all[cell] += time;
        byKind[kindOfNode[node[i]]][column] += time;
        if (byState) byState[this.state[i]][cell] += time;
        if (found && isFound[node[i]]) found[cell] += time;
      }
    }
    return { all, found, byKind, byState };
  }

  /**
   * Slots as --slots takes them, or "" where the columns are not slots.
   * @param {Span} span
   */
  wordSlots({ from, to }) {
    if (!this.slot.length) return "";
    const [first, last] = [this.slot[this.columnOf(from)], this.slot[this.columnOf(to - 1)]];
    const slots = first === last ? `slot ${first}` : `slots ${first}-${last}`;
    return from % this.nRows || to % this.nRows ? `part of ${slots}` : slots;
  }

  /** @param {Span} span */
  wordTimes(span) {
    /** @type {(column: number, cell: number) => number} */
    const msAt = (column, cell) =>
      this.startMs[column] + this.partBefore(column, cell) * (this.duration[column] / 1e6);
    const fromMs = msAt(this.columnOf(span.from), span.from);
    const toMs = msAt(this.columnOf(span.to - 1), span.to);
    const length = this.sum(this.duration, span);
    const isExact = length < 0.9e9 || span.from % this.nRows > 0 || span.to % this.nRows > 0;
    return `${wordClock(fromMs, isExact)} to ${wordClock(toMs, isExact)} (${wordDuration(length)})`;
  }
}
