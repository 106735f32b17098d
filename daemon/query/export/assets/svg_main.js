// Brings the flame graph of an SVG file to life: it fills the window, and gains its controls.

async function startSvg() {
  const { embedded, columns, tree } = await loadData();
  const now = new Costs(tree, columns.self_time, columns.self_count, columns.active_time[0]);
  const view = { tree, measure: embedded.measure, now, before: null };

  const root = document.documentElement;
  const frames = byId("frames");
  const { e: left, f: top } = new DOMMatrix(frames.getAttribute("transform")?.replace(/\d+/g, "$&px"));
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
