// Draws a flame graph into an SVG element, and answers clicks and the pointer. The rows and the
// class names are those of svg.c, which draws the same picture for viewers that run no script.

const ROW_HEIGHT = 20;
const CHARACTER_WIDTH = 6.7;
const LABEL_PADDING = 4;
/** Neighbours that are narrower than this are drawn as one faint box. */
const MIN_BOX_WIDTH = 2;
const OUTER_SCOPE = /^…?\w+::/;

/** @type {Func} */
const ALL = { label: "all", kind: "marker", shade: 0, place: "" };
/** @type {Record<Kind, string>} */
const KIND_NAMES = { native: "native", kernel: "kernel", jit: "JIT", ...LANGUAGES, marker: "" };

/** @typedef {{frame: Frame, x: number, width: number, row: number, nNarrow: number}} Box */

/**
 * The boxes that show `focus` at full width. One with `nNarrow` stands for that many children of
 * its frame.
 * @param {Frame} focus
 * @param {number} fullWidth
 */
function layOutBoxes(focus, fullWidth) {
  const scale = fullWidth / focus.size;
  const path = focus.path();
  /** @type {Box[]} */
  const boxes = path.map((frame, row) => ({ frame, x: 0, width: fullWidth, row, nNarrow: 0 }));
  for (let i = boxes.length - 1; i < boxes.length; i++) {
    if (boxes[i].nNarrow) continue;
    let { frame, x, row } = boxes[i];
    /** @type {Box | null} */
    let narrow = null;
    for (const child of frame.children()) {
      const width = child.size * scale;
      if (width >= MIN_BOX_WIDTH) {
        boxes.push({ frame: child, x, width, row: row + 1, nNarrow: 0 });
        narrow = null;
      } else {
        if (!narrow) boxes.push((narrow = { frame, x, width: 0, row: row + 1, nNarrow: 0 }));
        narrow.width += width;
        narrow.nNarrow++;
      }
      x += width;
    }
  }
  return boxes.filter((box) => box.width >= MIN_BOX_WIDTH);
}

/**
 * The end of "a::b::c<d::e>" tells most, so a name that is too long loses its outer scopes first.
 * @param {string} label
 * @param {number} room In characters.
 */
function fitLabel(label, room) {
  if (room < 3) return "";
  while (label.length > room && OUTER_SCOPE.test(label)) label = label.replace(OUTER_SCOPE, "…");
  const characters = Array.from(label);
  return characters.length <= room ? label : `${characters.slice(0, room - 1).join("")}…`;
}

class FlameGraph {
  /**
   * @param {Element} element
   * @param {View} view
   * @param {Search} search
   * @param {Tooltip} tooltip
   * @param {(height: number) => void} onDrawn
   */
  constructor(element, view, search, tooltip, onDrawn) {
    this.element = element;
    this.view = view;
    this.search = search;
    this.tooltip = tooltip;
    this.onDrawn = onDrawn;
    this.width = 0;
    this.inverted = false;
    this.root = topDownFrame(view);
    /**
     * The functions from the root to the frame that is zoomed to.
     * @type {number[]}
     */
    this.zoom = [];
    /** @type {Map<EventTarget | null, Box>} */
    this.boxOfElement = new Map();

    this.resetButton = html("button", { id: "reset-zoom", disabled: "" }, "Reset zoom");
    this.resetButton.addEventListener("click", () => this.zoomTo(this.root));
    addEventListener("keydown", (event) => {
      if (event.key === "Escape" && !(event.target instanceof HTMLInputElement))
        this.zoomTo(this.root);
    });
    element.addEventListener("click", (event) => {
      const box = this.boxOfElement.get(event.target);
      if (box) this.zoomTo(box.frame);
    });
    element.addEventListener("mousemove", (event) => this.hover(/** @type {MouseEvent} */ (event)));
    element.addEventListener("mouseleave", () => tooltip.hide());
  }

  /**
   * Takes effect with the next draw().
   * @param {View} view
   * @param {boolean} inverted
   */
  setView(view, inverted) {
    if (inverted !== this.inverted) this.zoom = [];
    this.view = view;
    this.inverted = inverted;
    this.root = inverted ? invertedFrame(view) : topDownFrame(view);
  }

  /** @param {Frame} frame */
  zoomTo(frame) {
    this.zoom = frame.path().slice(1).map((f) => f.func);
    this.tooltip.hide();
    this.draw();
  }

  /** A zoom outlasts a change of range, as far down as the new range has samples. */
  focus() {
    let frame = this.root;
    for (const func of this.zoom) {
      const child = frame.children().find((c) => c.func === func);
      if (!child) break;
      frame = child;
    }
    return frame;
  }

  /** @param {Frame} frame */
  functionOf(frame) {
    return frame.func === ROOT ? ALL : this.view.tree.functions[frame.func];
  }

  draw() {
    const focus = this.focus();
    const focusRow = focus.path().length - 1;
    const boxes = focus.size ? layOutBoxes(focus, this.width) : [];
    const drawing = svg("g", { class: this.search.functions ? "searching" : "" });
    this.boxOfElement.clear();
    for (const box of boxes) drawing.append(this.drawBox(box, box.row < focusRow));
    if (!focus.size)
      drawing.append(svg("text", { class: "empty", x: this.width / 2, y: 40 }, "No samples."));
    this.element.replaceChildren(drawing);

    this.resetButton.disabled = !this.zoom.length;
    this.search.report(this.view.now);
    this.onDrawn(Math.max((boxes.at(-1)?.row ?? 0) + 1, 4) * ROW_HEIGHT);
  }

  /**
   * @param {Box} box
   * @param {boolean} isAboveFocus
   */
  drawBox(box, isAboveFocus) {
    const { frame, x, width } = box;
    const y = box.row * ROW_HEIGHT;
    const gap = Math.min(1, width / 4);
    const rect = svg("rect", { x, y, width: width - gap, height: ROW_HEIGHT - 1, rx: 2 });
    this.boxOfElement.set(rect, box);
    if (box.nNarrow) return svg("g", { class: "frame narrow" }, rect);

    const f = this.functionOf(frame);
    const classes = ["frame", frame.change ? changeClass(frame.change) : `${f.kind}${f.shade}`];
    if (this.search.functions?.[frame.func]) classes.push("match");
    if (isAboveFocus) classes.push("above");
    const group = svg("g", { class: classes.join(" "), "aria-label": f.label }, rect);
    const label = fitLabel(f.label, Math.floor((width - 2 * LABEL_PADDING) / CHARACTER_WIDTH));
    if (label) group.append(svg("text", { x: x + LABEL_PADDING, y: y + 13.5 }, label));
    return group;
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const box = this.boxOfElement.get(event.target);
    if (!box) return this.tooltip.hide();
    const f = this.functionOf(box.frame);
    const narrow = wordCount(box.nNarrow, "narrow frame");
    if (box.nNarrow) return this.tooltip.show(event, narrow, `under ${f.label}`, []);
    const subtitle = [KIND_NAMES[f.kind], f.place].filter(Boolean).join(" · ");
    this.tooltip.show(event, f.label, subtitle, this.details(box.frame));
  }

  /** @param {Frame} frame */
  details(frame) {
    const { change, before, now } = frame;
    if (change)
      return [
        ["Baseline", `${wordRate(change.before)} of a core`, wordCount(before.count, "sample")],
        ["Range", `${wordRate(change.after)} of a core`, wordCount(now.count, "sample")],
        ["Change", `${wordChange(change)} of a core`, change.isNoise ? "within noise" : ""],
      ];
    /** @param {number} time */
    const amount = (time) => [wordShare(time, this.root.now.time), wordDuration(time)];
    const label = this.inverted && frame.parent === this.root ? "Self" : "Total";
    const rows = [[label, ...amount(now.time), wordCount(now.count, "sample")]];
    if (frame.selfTime) rows.push(["Self", ...amount(frame.selfTime)]);
    return rows;
  }
}
