// The search box: which functions match, and how much time their stacks have.

class Search {
  /**
   * @param {CallTree} tree
   * @param {() => void} onChange
   */
  constructor(tree, onChange) {
    this.tree = tree;
    this.onChange = onChange;
    /**
     * By function; null while nothing is searched for.
     * @type {Uint8Array | null}
     */
    this.functions = null;
    /**
     * The nodes whose stack has a match.
     * @type {Uint8Array | null}
     */
    this.nodes = null;
    /**
     * The function that was picked from a list, and not typed.
     * @type {Func | null}
     */
    this.picked = null;

    this.input = html("input", {
      id: "search",
      type: "search",
      placeholder: "Search functions  /",
      "aria-label": "Search functions, by text or regular expression",
      spellcheck: "false",
      autocomplete: "off",
    });
    this.result = html("output", { id: "matched" });
    this.input.addEventListener("input", () => {
      this.picked = null;
      this.update(Search.matcher(this.input.value));
    });
    addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      this.input.select();
      this.input.focus();
    });
  }

  /**
   * Names are full of brackets and stars, so the query counts both as text and as a pattern.
   * @param {string} query
   * @returns {(f: Func) => boolean}
   */
  static matcher(query) {
    const text = query.toLowerCase();
    /** @param {Func} f */
    const hasText = (f) => f.label.toLowerCase().includes(text);
    try {
      const pattern = new RegExp(query, "i");
      // As a pattern, "[truncated]" would match nearly every name.
      if (!/^\[[^\]]*\]$/.test(query)) return (f) => hasText(f) || pattern.test(f.label);
    } catch {
      // It is no regular expression, or not yet.
    }
    return hasText;
  }

  /**
   * Finds just this function, or nothing for null.
   * @param {Func | null} wanted
   */
  pick(wanted) {
    this.picked = wanted;
    this.input.value = wanted?.label ?? "";
    this.update((f) => f === wanted);
  }

  /** @param {(f: Func) => boolean} matches */
  update(matches) {
    this.functions = this.input.value
      ? Uint8Array.from(this.tree.functions, (f) => Number(matches(f)))
      : null;
    this.nodes = this.functions && this.tree.beneath(this.functions);
    this.onChange();
  }

  /**
   * Shows the share of samples that have a match. Each counts once.
   * @param {Costs} costs
   */
  report(costs) {
    const nodes = this.nodes;
    const found = nodes && costs.own(indexesWhere(nodes.length, (node) => nodes[node]));
    this.result.textContent = !found
      ? ""
      : found.time
      ? `${wordShare(found.time, costs.time[0])} · ${wordCount(found.count, "sample")}`
      : "No match";
  }
}
