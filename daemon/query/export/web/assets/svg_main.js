// Brings the flame graph of an SVG file to life: it fills the window, and gains its controls.

async function startSvg() {
  const { columns, tree } = await loadData();
  /** @param {number} side Only a comparison has these, and needs them. */
  const exposure = (side) => ({
    activeTime: columns.active_time?.[side] ?? 0,
    ticks: (columns.milliticks?.[side] ?? 0) / 1000,
  });
  const now = new Costs(tree, columns.self_time, columns.self_count, exposure(0));
  const before = columns.before_time
    ? new Costs(tree, columns.before_time, columns.before_count, exposure(1))
    : null;
  const view = { tree, now, before };

  const root = document.documentElement;
  const frames = byId("frames");
  const [left, top] = frames.getAttribute("transform")?.match(/\d+/g)?.map(Number) ?? [0, 0];
  const overlay = svg("foreignObject", { id: "overlay", width: "100%", height: "100%" });
  root.append(overlay);

  const search = new Search(tree, () => flame.draw());
  /** @type {FlameGraph} */
  const flame = new FlameGraph(frames, view, search, new Tooltip(overlay), (height) => {
    root.style.height = `max(100vh, ${top + height + left}px)`;
  });
  overlay.prepend(html("div", { id: "controls" }, search.result, search.input, flame.resetButton));

  root.removeAttribute("viewBox");
  root.style.width = "100%";
  const fit = () => {
    const width = root.getBoundingClientRect().width - 2 * left;
    if (width === flame.width) return;
    flame.width = width;
    flame.draw();
  };
  addEventListener("resize", fit);
  fit();
  fit(); // The first drawing may have brought a scroll bar, or taken it away.
  root.classList.add("ready");
}

startSvg();
