// The call tree and what its nodes cost. The tree is fixed; each choice of samples has its Costs.

/** Nodes are in depth-first order, and node 0 is the root, which has no function. */
class CallTree {
  /**
   * @param {Func[]} functions
   * @param {Numbers} depths
   * @param {Numbers} functionOfNode
   */
  constructor(functions, depths, functionOfNode) {
    this.functions = functions;
    this.size = depths.length;
    this.func = new Uint32Array(functionOfNode);
    this.parent = new Uint32Array(this.size);
    /** The first node that is not beneath this one. */
    this.end = new Uint32Array(this.size);

    const path = [0];
    for (let node = 1; node < this.size; node++) {
      this.parent[node] = path[depths[node] - 1];
      path[depths[node]] = node;
    }
    for (let node = this.size - 1; node >= 0; node--) {
      this.end[node] ||= node + 1;
      this.end[this.parent[node]] ||= this.end[node];
    }
  }

  /**
   * Marks the nodes that have a wanted function anywhere in their stack.
   * @param {Uint8Array} isWanted By function.
   */
  beneath(isWanted) {
    const marks = new Uint8Array(this.size);
    for (let node = 1; node < this.size; node++)
      marks[node] = marks[this.parent[node]] | isWanted[this.func[node]];
    return marks;
  }
}

class Costs {
  /**
   * @param {CallTree} tree
   * @param {Numbers} selfTime Nanoseconds, by node.
   * @param {Numbers} selfCount Samples, by node.
   * @param {Exposure} exposure
   */
  constructor(tree, selfTime, selfCount, exposure) {
    this.selfTime = selfTime;
    this.selfCount = selfCount;
    this.exposure = exposure;
    this.time = new Float64Array(selfTime);
    this.count = new Float64Array(selfCount);
    for (let node = tree.size - 1; node > 0; node--) {
      this.time[tree.parent[node]] += this.time[node];
      this.count[tree.parent[node]] += this.count[node];
    }
  }

  /**
   * @param {number} node
   * @returns {Cost}
   */
  total(node) {
    return { time: this.time[node], count: this.count[node] };
  }

  /**
   * The own costs of these nodes, added up.
   * @param {number[]} nodes
   * @returns {Cost}
   */
  own(nodes) {
    const cost = { time: 0, count: 0 };
    for (const node of nodes) {
      cost.time += this.selfTime[node];
      cost.count += this.selfCount[node];
    }
    return cost;
  }

  /**
   * Seconds a second of active time.
   * @param {Cost} cost
   */
  rate(cost) {
    return this.exposure.activeTime ? cost.time / this.exposure.activeTime : 0;
  }
}

/**
 * @param {number} size
 * @param {(i: number) => unknown} isWanted
 */
function indexesWhere(size, isWanted) {
  const indexes = [];
  for (let i = 0; i < size; i++) if (isWanted(i)) indexes.push(i);
  return indexes;
}
