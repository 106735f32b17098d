// The HTML page: what is selected, and what a change of that draws again. Its markup is page.html.

class Page {
  /** @param {Recording} recording */
  constructor(recording) {
    this.recording = recording;
    /**
     * Null stands for the whole recording.
     * @type {Span | null}
     */
    this.range = null;
    /** @type {Span | null} */
    this.baseline = null;
    /** Whether the next drag sets the baseline. */
    this.wantsBaseline = false;
    this.inverted = false;
    /** The request for the next drawing, if one is due. */
    this.due = 0;
    /** Whether that has to add up the charts' cells again. */
    this.activityChanged = false;

    const filterChanged = () => {
      this.activityChanged = true;
      this.update();
    };
    const tooltip = new Tooltip(document.body);
    this.threads = new ThreadList(recording, filterChanged);
    this.search = new Search(recording.tree, filterChanged);
    const activity = recording.activity(this.threads.shown(), null);
    this.chart = new TimeChart(recording, activity, tooltip, this);
    const graph = byId("flame");
    const nothing = this.view({ from: 0, to: 0 });
    this.flame = new FlameGraph(graph, nothing, this.search, tooltip, (height) => {
      graph.style.height = `${height}px`;
    });
    byId("flame-controls").append(this.search.result, this.search.input, this.flame.resetButton);
    this.connectButtons();

    new ResizeObserver(() => {
      if (graph.clientWidth !== this.flame.width) filterChanged();
    }).observe(document.body);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", filterChanged);
    this.chart.paint();
    this.draw();
  }

  connectButtons() {
    const { whole } = this.recording;
    const actions = {
      "clear-range": () => (this.range = null),
      "clear-baseline": () => (this.baseline = null),
      compare: () => (this.wantsBaseline = !this.wantsBaseline),
      swap: () => ([this.range, this.baseline] = [this.baseline, this.range ?? whole]),
      "zoom-in": () => this.zoomTo(this.range ?? whole),
      "zoom-out": () => this.zoomTo(whole),
      "top-down": () => (this.inverted = false),
      inverted: () => (this.inverted = true),
      "by-name": () => (this.threads.byName = !this.threads.byName),
      "all-threads": () => this.threads.toggle([...this.threads.chosen]),
    };
    for (const [id, action] of Object.entries(actions))
      byId(id).addEventListener("click", () => {
        action();
        this.update();
      });
  }

  /** @param {Span} span */
  zoomTo({ from, to }) {
    const { nRows } = this.recording;
    this.chart.shown = { from: from - (from % nRows), to: Math.ceil(to / nRows) * nRows };
    this.chart.paint();
  }

  /**
   * @param {Span} span
   * @param {boolean} withShift
   */
  drag(span, withShift) {
    this[withShift || this.wantsBaseline ? "baseline" : "range"] = span;
    this.update();
  }

  endDrag() {
    this.wantsBaseline = false;
    this.update();
  }

  /**
   * Moves the range by a column, or with Shift its end alone.
   * @param {number} direction
   * @param {boolean} withShift
   */
  step(direction, withShift) {
    const { nRows, whole } = this.recording;
    const by = direction * nRows;
    const start = direction > 0 ? this.chart.shown.from : this.chart.shown.to - nRows;
    const next = this.range
      ? { from: this.range.from + (withShift ? 0 : by), to: this.range.to + by }
      : { from: start, to: start + nRows };
    if (next.from >= 0 && next.from < next.to && next.to <= whole.to) this.range = next;
    this.update();
  }

  /**
   * @param {Span} span
   * @returns {View}
   */
  view(span) {
    const { recording, baseline } = this;
    const shown = this.threads.shown();
    const before = baseline && recording.costs(baseline, shown);
    return { tree: recording.tree, now: recording.costs(span, shown), before };
  }

  /** A drag brings more events than there are frames to draw. */
  update() {
    document.body.setAttribute("aria-busy", "true");
    this.due ||= requestAnimationFrame(() => this.draw());
  }

  draw() {
    this.due = 0;
    if (this.activityChanged) {
      this.activityChanged = false;
      this.chart.activity = this.recording.activity(this.threads.shown(), this.search.nodes);
      this.chart.paint();
    }
    const span = this.range ?? this.recording.whole;
    const view = this.view(span);
    this.chart.outline(this.range, this.baseline);
    this.flame.width = byId("flame").clientWidth;
    this.flame.setView(view, this.inverted);
    this.flame.draw();
    showFunctions(view, this.search);
    this.threads.show(span);
    this.showState(span, view);
    document.body.setAttribute("aria-busy", "false");
  }

  /**
   * @param {Span} span
   * @param {View} view
   */
  showState(span, { now, before }) {
    const { recording, baseline, range, chart } = this;
    /** @type {(id: string, span: Span, costs: Costs) => void} */
    const describe = (id, of, costs) => {
      const time = `${wordDuration(costs.time[0])} of ${recording.measure} time`;
      const amount = `${wordCount(costs.count[0], "sample")} · ${time}`;
      const slots = html("b", {}, recording.wordSlots(of));
      byId(id).replaceChildren(slots, ` ${recording.wordTimes(of)} · ${amount}`);
    };
    describe("range", span, now);
    if (baseline && before) describe("baseline", baseline, before);

    const isZoomed = chart.shown.to - chart.shown.from < recording.whole.to;
    const states = {
      "has-range": range,
      comparing: baseline,
      "wants-baseline": this.wantsBaseline,
      "has-threads": this.threads.chosen.size,
    };
    for (const [name, on] of Object.entries(states)) document.body.classList.toggle(name, !!on);
    byId("zoom-in").toggleAttribute("disabled", !range);
    byId("zoom-out").toggleAttribute("disabled", !isZoomed);
    const pressed = {
      compare: this.wantsBaseline,
      "top-down": !this.inverted,
      inverted: this.inverted,
      "by-name": this.threads.byName,
    };
    for (const [id, on] of Object.entries(pressed))
      byId(id).setAttribute("aria-pressed", String(on));
  }
}

async function startPage() {
  const { embedded, columns, tree } = await loadData();
  const recording = new Recording(/** @type {EmbeddedPage} */ (embedded), columns, tree);
  byId("measure").textContent = `${recording.measure} time`;
  byId("page").hidden = false;
  const kinds = new Set(tree.functions.map((f) => f.kind));
  for (const kind of KINDS.filter((k) => kinds.has(k) && KIND_NAMES[k]))
    byId("kinds").append(html("span", { class: `key ${kind}` }, KIND_NAMES[kind]));
  for (const state of STATES.slice({ wall: 0, waiting: 1, CPU: 3 }[recording.measure]))
    byId("states").append(html("span", { class: `key ${state}` }, state));
  new Page(recording);
  byId("status").hidden = true;
  document.documentElement.classList.add("ready");
}

startPage().catch((error) => {
  byId("status").textContent = `This page is damaged, or the browser is too old for it: ${error}`;
  throw error;
});
