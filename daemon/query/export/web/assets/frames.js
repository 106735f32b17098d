// The boxes of a flame graph, callers first or inverted. Children are worked out when they are
// first drawn: a whole inverted tree has a node for every frame of every stack.

const ROOT = -1;
/** @type {Cost} */
const NO_COST = { time: 0, count: 0 };

class Frame {
  /**
   * @param {View} view
   * @param {Frame | null} parent
   * @param {number} func An index of the tree's functions, or ROOT.
   * @param {(costs: Costs) => Cost} costIn
   * @param {(frame: Frame) => Frame[]} expand
   */
  constructor(view, parent, func, costIn, expand) {
    this.parent = parent;
    this.func = func;
    this.now = costIn(view.now);
    this.before = view.before ? costIn(view.before) : NO_COST;
    this.change = view.before && compare(view.before, this.before, view.now, this.now);
    /** A comparison gives room to both ranges, so that code which went away can be seen. */
    this.size = this.change ? this.change.before + this.change.after : this.now.time;
    /** The time in the function itself, where the direction gives that a meaning. */
    this.selfTime = NaN;
    this.expand = expand;
    /** @type {Frame[] | null} */
    this.expanded = null;
  }

  /** @returns {Frame[]} */
  children() {
    return (this.expanded ??= this.expand(this));
  }

  /** The frames from the root to this one. */
  path() {
    const frames = [];
    for (let frame = /** @type {Frame | null} */ (this); frame; frame = frame.parent)
      frames.push(frame);
    return frames.reverse();
  }
}

/**
 * Children keep the tree's alphabetical order, so they stay in place while the range changes.
 * @param {View} view
 * @param {Frame | null} parent
 * @returns {Frame}
 */
function topDownFrame(view, node = 0, parent = null) {
  const { tree, now, before } = view;
  /** @param {Frame} frame */
  const expand = (frame) => {
    const children = [];
    for (let child = node + 1; child < tree.end[node]; child = tree.end[child])
      if (now.time[child] || before?.time[child]) children.push(topDownFrame(view, child, frame));
    return children;
  };
  const func = node ? tree.func[node] : ROOT;
  const frame = new Frame(view, parent, func, (costs) => costs.total(node), expand);
  frame.selfTime = now.selfTime[node];
  return frame;
}

/**
 * The functions that were running, heaviest first, and beneath each its callers.
 * @param {View} view
 */
function invertedFrame(view) {
  const { tree, now, before } = view;
  /**
   * @param {Frame | null} parent
   * @param {number} func
   * @param {number[]} leaves The nodes whose samples pass through this frame.
   * @param {number[]} callers For each of those, the next node on its way to the root.
   * @returns {Frame}
   */
  function make(parent, func, leaves, callers) {
    /** @param {Frame} frame */
    const expand = (frame) => {
      /** @type {Map<number, [number[], number[]]>} */
      const groups = new Map();
      callers.forEach((node, i) => {
        if (!node) return;
        let group = groups.get(tree.func[node]);
        if (!group) groups.set(tree.func[node], (group = [[], []]));
        group[0].push(leaves[i]);
        group[1].push(tree.parent[node]);
      });
      const children = Array.from(groups, ([caller, group]) => make(frame, caller, ...group));
      return children.sort((a, b) => b.size - a.size);
    };
    return new Frame(view, parent, func, (costs) => costs.own(leaves), expand);
  }
  const all = indexesWhere(tree.size, (node) => now.selfTime[node] || before?.selfTime[node]);
  return make(null, ROOT, all, all);
}
