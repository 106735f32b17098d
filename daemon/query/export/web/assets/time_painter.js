// Paints the timeline and the heat map. The colours are variables of page.css.

/**
 * The least round number that is not below `value`.
 * @param {number} value
 */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 1.2, 1.6, 2, 3, 4, 5, 6, 8].find((m) => m * power >= value) ?? 10);
}

/**
 * @param {number} width
 * @param {number} height
 */
function newCanvas(width, height) {
  const canvas = html("canvas", { width, height });
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
}

class TimePainter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {TimeAxis} axis
   * @param {Activity} activity
   */
  constructor(canvas, axis, activity) {
    this.axis = axis;
    this.recording = axis.recording;
    this.activity = activity;
    this.style = getComputedStyle(canvas);
    canvas.width = (CHART.left + axis.width) * devicePixelRatio;
    canvas.height = CHART.height * devicePixelRatio;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = `11px ${this.style.fontFamily}`;
    this.pen.textBaseline = "middle";
  }

  /** @param {string} name */
  colour(name) {
    return this.style.getPropertyValue(`--${name}`).trim();
  }

  /**
   * Edges fall on the screen's pixels, or neighbours would show a seam.
   * @param {string} colour
   * @param {number[]} box Its x, y, width and height.
   */
  fill(colour, ...box) {
    /** @param {number} at */
    const snap = (at) => Math.round(at * devicePixelRatio) / devicePixelRatio;
    const [x, y, width, height] = box;
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillRect(snap(x), snap(y), snap(x + width) - snap(x), snap(y + height) - snap(y));
  }

  /**
   * @param {string} text
   * @param {number} x
   * @param {number} y
   * @param {CanvasTextAlign} align
   */
  label(text, x, y, align) {
    this.pen.fillStyle = this.colour("dim");
    this.pen.textAlign = align;
    this.pen.fillText(text, x, y);
  }

  paint() {
    this.paintBars();
    this.paintHeat();
    this.paintMarks();
  }

  /**
   * In cores. `peak` is its busiest column, so that a short burst shows in a long range.
   * @param {number} bar
   */
  measureBar(bar) {
    const { duration, nRows } = this.recording;
    const { all, found, byKind, byState } = this.activity;
    const [first, end] = this.axis.columnsOf(bar);
    const length = sumOf(duration, first, end);
    let peak = 0;
    for (let c = first; c < end; c++)
      peak = Math.max(peak, sumOf(found ?? all, c * nRows, (c + 1) * nRows) / duration[c]);
    /** @param {Float64Array} cells */
    const rate = (cells) => sumOf(cells, first * nRows, end * nRows) / length;
    /** @type {[colour: string, rate: number][]} */
    const layers = found
      ? [["found", rate(found)], ["line", rate(all) - rate(found)]]
      : byState
      ? STATES.map((state, s) => [state, rate(byState[s])])
      : KINDS.map((kind, k) => [kind, sumOf(byKind[k], first, end) / length]);
    return { layers, peak, total: rate(all) };
  }

  paintBars() {
    const { nBars, barWidth, width } = this.axis;
    const bars = Array.from({ length: nBars }, (_, bar) => this.measureBar(bar));
    // A full core that is sampled once too often must not change the scale.
    const top = roundUp(0.97 * Math.max(0.01, ...bars.map((b) => Math.max(b.peak, b.total))));
    const [scale, floor] = [CHART.barsHeight / top, CHART.barsTop + CHART.barsHeight];
    for (const level of [0, top / 2, top]) {
      this.fill("line", CHART.left, floor - level * scale, width, 1);
      const percent = `${Number((100 * level).toPrecision(3))}%`;
      this.label(percent, CHART.left - 8, floor - level * scale, "right");
    }

    const inkWidth = barWidth - (barWidth < 6 ? 0 : barWidth < 24 ? 1 : 2);
    bars.forEach(({ layers, peak }, bar) => {
      const x = CHART.left + bar * barWidth;
      let y = floor;
      for (const [colour, rate] of layers)
        this.fill(colour, x, (y -= rate * scale), inkWidth, rate * scale);
      const bottom = this.activity.found ? floor - layers[0][1] * scale : y;
      const peakY = floor - peak * scale;
      this.pen.globalAlpha = 0.35;
      if (this.axis.columnsPerBar > 1)
        this.fill(this.activity.found ? "found" : "native", x, peakY, inkWidth, bottom - peakY);
      this.pen.globalAlpha = 1;
    });
  }

  /** 256 colours from cold to hot, as pixels. */
  heatColours() {
    const stops = this.colour(this.activity.found ? "found-heat" : "heat").split(/\s+/);
    const pen = newCanvas(256, 1);
    const gradient = (pen.fillStyle = pen.createLinearGradient(0, 0, 256, 0));
    stops.forEach((stop, i) => gradient.addColorStop(i / (stops.length - 1), stop));
    pen.fillRect(0, 0, 256, 1);
    return new Uint32Array(pen.getImageData(0, 0, 256, 1).data.buffer);
  }

  paintHeat() {
    const { nBars, barWidth, width } = this.axis;
    const { nRows, extent } = this.recording;
    const cells = this.activity.found ?? this.activity.all;
    const rates = new Float64Array(nBars * nRows);
    for (let bar = 0; bar < nBars; bar++) {
      const [first, end] = this.axis.columnsOf(bar);
      const rowLength = sumOf(extent, first, end) / nRows;
      for (let cell = first * nRows; cell < end * nRows; cell++)
        rates[(cell % nRows) * nBars + bar] += cells[cell] / rowLength;
    }
    // A steady load is mild, however high. The deepest colour is kept for what stands out.
    const busy = rates.filter((rate) => rate > 0);
    const usual = sumOf(busy, 0, busy.length) / busy.length;
    const hottest = busy.reduce((a, b) => Math.max(a, b), (this.activity.found ? 1.3 : 2) * usual);

    const colours = this.heatColours();
    const small = newCanvas(nBars, nRows);
    const image = small.createImageData(nBars, nRows);
    const pixels = new Uint32Array(image.data.buffer);
    rates.forEach((rate, i) => (pixels[i] = colours[rate && Math.round((255 * rate) / hottest)]));
    small.putImageData(image, 0, 0);
    this.pen.imageSmoothingEnabled = false;
    this.pen.drawImage(small.canvas, CHART.left, CHART.heatTop, width, CHART.heatHeight);

    const seam = barWidth < 24 ? 1 : 2;
    for (let bar = 1; barWidth >= 6 && bar <= nBars; bar++)
      this.fill("card", CHART.left + bar * barWidth - seam, CHART.heatTop, seam, CHART.heatHeight);
    const length = extent[(this.axis.first + this.axis.end) >> 1];
    for (const part of [0, 0.5, 1]) {
      const y = CHART.heatTop + 5 + part * (CHART.heatHeight - 10);
      this.label(part ? wordDuration(part * length) : "0", CHART.left - 8, y, "right");
    }
  }

  /** The times, and what the recording lacks: active time, samples or whole slots. */
  paintMarks() {
    const { axis, recording } = this;
    const floor = CHART.barsTop + CHART.barsHeight;
    for (const { x, label } of axis.ticks()) {
      if (x + 4 + this.pen.measureText(label).width > CHART.left + axis.width) break;
      this.fill("line", x, floor, 1, 18);
      this.label(label, x + 4, floor + 13, "left");
    }
    for (let column = axis.first; column < axis.end; column++) {
      const x = axis.x(column);
      const width = Math.max(axis.x(column + 1) - x, 1);
      if (!recording.activeTime[column]) this.fill("dim", x, floor - 2, width, 3);
      if (recording.lost[column]) this.fill("grew", x, 0, Math.max(width, 3), 3);
      if (column > axis.first && recording.followsGap(column))
        for (let y = 0; y < CHART.height - 6; y += 8)
          if (y < floor || y >= CHART.heatTop) this.fill("text", x - 1, y, 1, 4);
    }
  }
}

/**
 * @param {Numbers} values
 * @param {number} from
 * @param {number} to
 */
function sumOf(values, from, to) {
  let sum = 0;
  for (let i = from; i < to; i++) sum += values[i];
  return sum;
}
