// The lists beside the flame graph: the functions that cost or changed most, and the threads.

const MAX_FUNCTION_ROWS = 14;
const MAX_THREAD_ROWS = 200;
/** In characters, for page.css's width of the lists. */
const NAME_ROOM = 30;

/**
 * Fills a list with buttons. The keyboard's focus stays on the row that had it.
 * @param {string} id
 * @param {ListRow[]} rows
 * @param {string} footer
 */
function fillList(id, rows, footer) {
  const list = byId(id);
  const focused = [...list.children].findIndex((row) => row === document.activeElement);
  const buttons = rows.map(({ name, note, title, values, share, colour, isPressed, press }) => {
    const button = html(
      "button",
      { class: `row ${colour}`, title, "aria-pressed": String(isPressed) },
      html("span", { class: "name" }, html("bdi", {}, name), html("small", {}, note)),
      ...values.map((value) => html("span", { class: "value" }, value)),
    );
    button.style.setProperty("--share", `${100 * share}%`);
    button.addEventListener("click", press);
    return button;
  });
  list.replaceChildren(...buttons, html("p", {}, footer));
  buttons[focused]?.focus();
}

/**
 * By function. One that is in a stack several times counts once in `total`.
 * @param {CallTree} tree
 * @param {Costs} costs
 */
function costsByFunction(tree, costs) {
  const sums = tree.functions.map(() => ({ time: 0, count: 0, total: 0, countedUntil: 0 }));
  for (let node = 1; node < tree.size; node++) {
    if (!costs.time[node]) continue;
    const sum = sums[tree.func[node]];
    sum.time += costs.selfTime[node];
    sum.count += costs.selfCount[node];
    if (node < sum.countedUntil) continue;
    sum.total += costs.time[node];
    sum.countedUntil = tree.end[node];
  }
  return sums;
}

/**
 * @param {View} view
 * @param {Search} search
 */
function showFunctions({ tree, now, before }, search) {
  const sums = costsByFunction(tree, now);
  const earlier = before && costsByFunction(tree, before);
  const candidates = tree.functions.map((func, i) => {
    const change = before && earlier && compare(before, earlier[i], now, sums[i]);
    const size = change ? Math.abs(change.after - change.before) : sums[i].time;
    return { func, sum: sums[i], change, size: change?.isNoise ? 0 : size };
  });
  const ranked = candidates.filter(({ size }) => size).sort((a, b) => b.size - a.size);

  const rows = ranked.slice(0, MAX_FUNCTION_ROWS).map(({ func, sum, change, size }) => ({
    name: fitLabel(func.label, NAME_ROOM),
    note: "",
    title: `${func.label}\n${func.place}`,
    values: change
      ? [wordChange(change), wordRate(change.after)]
      : [wordShare(sum.time, now.time[0]), wordShare(sum.total, now.time[0])],
    share: size / ranked[0].size,
    colour: !change ? func.kind : change.after > change.before ? "grew" : "shrank",
    isPressed: search.picked === func,
    press: () => search.pick(search.picked === func ? null : func),
  }));
  const nMore = ranked.length - rows.length;
  const nothing = before ? "No change is beyond sampling noise." : "No samples.";
  fillList("functions", rows, nMore ? `and ${nMore} more` : rows.length ? "" : nothing);
}

class ThreadList {
  /**
   * @param {Recording} recording
   * @param {() => void} onChange
   */
  constructor(recording, onChange) {
    this.recording = recording;
    this.onChange = onChange;
    /**
     * All are shown while none is chosen.
     * @type {Set<number>}
     */
    this.chosen = new Set();
    this.byName = false;
  }

  /** By thread. */
  shown() {
    const { chosen } = this;
    return Uint8Array.from(this.recording.threads, (_, i) => Number(!chosen.size || chosen.has(i)));
  }

  /** @param {number[]} threads */
  toggle(threads) {
    const wereChosen = threads.every((i) => this.chosen.has(i));
    for (const i of threads) wereChosen ? this.chosen.delete(i) : this.chosen.add(i);
    this.onChange();
  }

  /** @param {Span} span */
  show(span) {
    const times = this.recording.timeByThread(span);
    const whole = sumOf(times, 0, times.length);
    /** @type {Map<string | number, {members: number[], time: number}>} */
    const groups = new Map();
    this.recording.threads.forEach(({ name }, i) => {
      const key = this.byName ? name : i;
      const group = groups.get(key) ?? { members: [], time: 0 };
      group.members.push(i);
      group.time += times[i];
      groups.set(key, group);
    });
    const ranked = [...groups.values()]
      .filter(({ members, time }) => time || members.some((i) => this.chosen.has(i)))
      .sort((a, b) => b.time - a.time);

    const rows = ranked.slice(0, MAX_THREAD_ROWS).map(({ members, time }) => {
      const { name, tid, process, pid, host } = this.recording.threads[members[0]];
      const isOne = members.length === 1;
      return {
        name,
        note: isOne ? `${tid} ${host}` : `×${members.length}`,
        title: isOne ? `Thread ${tid} of ${process} (${pid})` : wordCount(members.length, "thread"),
        values: [wordShare(time, whole)],
        share: time && time / ranked[0].time,
        colour: "marker",
        isPressed: members.every((i) => this.chosen.has(i)),
        press: () => this.toggle(members),
      };
    });
    const nMore = ranked.length - rows.length;
    fillList("threads", rows, nMore ? `and ${nMore} more` : "");
  }
}
