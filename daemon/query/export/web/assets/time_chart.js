// The timeline and heat map as a control: dragging, keys, the outlines of ranges and the tooltip.

class TimeChart {
  /**
   * @param {Recording} recording
   * @param {Activity} activity
   * @param {Tooltip} tooltip
   * @param {TimeChartListener} listener
   */
  constructor(recording, activity, tooltip, listener) {
    this.recording = recording;
    this.activity = activity;
    this.tooltip = tooltip;
    this.listener = listener;
    this.element = byId("chart");
    this.canvas = html("canvas", {});
    this.outlines = svg("svg", { "aria-hidden": "true" });
    this.element.append(this.canvas, this.outlines);
    this.element.style.height = `${CHART.height}px`;
    this.shown = recording.whole;
    this.axis = new TimeAxis(recording, this.shown, this.element.clientWidth);
    /** @type {{start: Span, byCell: boolean, withShift: boolean} | null} */
    this.drag = null;

    this.element.addEventListener("pointerdown", (event) => this.press(event));
    this.element.addEventListener("pointermove", (event) => this.move(event));
    this.element.addEventListener("lostpointercapture", () => {
      this.drag = null;
      listener.endDrag();
    });
    this.element.addEventListener("pointerleave", () => tooltip.hide());
    this.element.addEventListener("keydown", (event) => {
      if (event.key !== "ArrowLeft" && event.key !== "ArrowRight") return;
      event.preventDefault();
      listener.step(event.key === "ArrowLeft" ? -1 : 1, event.shiftKey);
    });
  }

  paint() {
    this.axis = new TimeAxis(this.recording, this.shown, this.element.clientWidth);
    new TimePainter(this.canvas, this.axis, this.activity).paint();
  }

  /** @param {PointerEvent} event */
  pointOf(event) {
    const { left, top } = this.element.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  /** @param {PointerEvent} event */
  press(event) {
    if (event.button) return;
    const { x, y } = this.pointOf(event);
    const byCell = this.axis.picksCells(y);
    this.drag = { start: this.axis.spanAt(x, y, byCell), byCell, withShift: event.shiftKey };
    this.element.setPointerCapture(event.pointerId);
    this.move(event);
  }

  /** @param {PointerEvent} event */
  move(event) {
    const { x, y } = this.pointOf(event);
    if (!this.drag && x >= CHART.left)
      return this.describe(event, this.axis.spanAt(x, y, this.axis.picksCells(y)));
    this.tooltip.hide();
    if (!this.drag) return;
    const { start, byCell, withShift } = this.drag;
    const end = this.axis.spanAt(x, y, byCell);
    const span = { from: Math.min(start.from, end.from), to: Math.max(start.to, end.to) };
    this.listener.drag(span, withShift);
  }

  /**
   * @param {PointerEvent} event
   * @param {Span} span
   */
  describe(event, span) {
    const { recording, activity } = this;
    const length = recording.sum(recording.duration, span);
    if (!length) return this.tooltip.hide();
    /** @type {(label: string, cells: Float64Array) => string[]} */
    const row = (label, cells) => {
      const time = sumOf(cells, span.from, span.to);
      return [label, `${wordRate(time / length)} of a core`, wordDuration(time)];
    };
    const rows = [row("Sampled", activity.all)];
    for (const [s, cells] of activity.byState?.entries() ?? [])
      if (s || recording.measure === "wall") rows.push(row(STATES[s], cells));
    if (activity.found) rows.push(row("Matching", activity.found));
    const [first, last] = [recording.columnOf(span.from), recording.columnOf(span.to - 1)];
    const nLost = sumOf(recording.lost, first, last + 1);
    if (nLost) rows.push(["Lost", wordCount(nLost, "sample")]);
    if (!recording.sum(recording.activeTime, span)) rows.push(["State", "paused or waiting"]);
    if (recording.followsGap(first)) rows.push(["Before it", "a gap"]);
    const date = wordDate(recording.startMs[first]).slice(0, 10);
    const times = `${date} ${recording.wordTimes(span)} UTC`;
    this.tooltip.show(event, recording.wordSlots(span), times, rows);
  }

  /**
   * A box on the timeline. On the heat map time runs down each column, so a span has steps.
   * @param {Span} span
   */
  outlineOf(span) {
    const { axis, recording } = this;
    const [from, to] = [Math.max(span.from, this.shown.from), Math.min(span.to, this.shown.to)];
    if (from >= to) return "";
    const [first, last] = [recording.columnOf(from), recording.columnOf(to - 1)];
    const [left, right] = [axis.x(first), Math.max(axis.x(last + 1), axis.x(first) + 2)];
    /** @type {(cell: number, column: number) => number} */
    const y = (cell, column) =>
      CHART.heatTop + (cell / recording.nRows - column) * CHART.heatHeight;
    const [start, end] = [y(from, first), y(to, last)];
    const box = `M${left},1H${right}V${CHART.barsTop + CHART.barsHeight + 1}H${left}Z`;
    if (first === last) return `${box}M${left},${start}H${right}V${end}H${left}Z`;
    const upper = `M${left},${start}H${axis.x(first + 1)}V${CHART.heatTop}H${right}`;
    return `${box}${upper}V${end}H${axis.x(last)}V${CHART.heatTop + CHART.heatHeight}H${left}Z`;
  }

  /**
   * @param {Span | null} range
   * @param {Span | null} baseline
   */
  outline(range, baseline) {
    const [ofRange, ofBaseline] = [range, baseline].map((s) => (s ? this.outlineOf(s) : ""));
    const everything = `M${CHART.left},0h${this.axis.width}v${CHART.height}H${CHART.left}Z`;
    const holes = [ofRange, ofBaseline].map((d) => svg("path", { d, fill: "black" }));
    this.outlines.replaceChildren(
      svg("mask", { id: "unselected" }, svg("path", { d: everything, fill: "white" }), ...holes),
      svg("path", { class: "veil", d: range ? everything : "", mask: "url(#unselected)" }),
      svg("path", { class: "baseline", d: ofBaseline }),
      svg("path", { class: "range", d: ofRange }),
    );
  }
}
