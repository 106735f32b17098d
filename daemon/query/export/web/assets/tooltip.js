// The box of details that follows the pointer.

class Tooltip {
  /** @param {Element} parent Covers the document from its top left corner. */
  constructor(parent) {
    this.element = html("div", { id: "tooltip", role: "tooltip", hidden: "" });
    parent.append(this.element);
  }

  /**
   * @param {MouseEvent} event
   * @param {string} title
   * @param {string} subtitle
   * @param {string[][]} rows Each is a label and its values.
   */
  show(event, title, subtitle, rows) {
    const cells = rows.map((row) => html("tr", {}, ...row.map((cell) => html("td", {}, cell))));
    this.element.replaceChildren(
      html("b", {}, title),
      html("small", {}, subtitle),
      html("table", {}, ...cells),
    );
    this.element.hidden = false;

    const gap = 14;
    const { width, height } = this.element.getBoundingClientRect();
    const x = Math.min(event.clientX + gap, innerWidth - width - 2 * gap);
    const fitsBelow = event.clientY + gap + height < innerHeight;
    const y = fitsBelow ? event.clientY + gap : event.clientY - gap - height;
    const [left, top] = [Math.max(x, 0) + scrollX, Math.max(y, 0) + scrollY];
    this.element.style.transform = `translate(${left}px, ${top}px)`;
  }

  hide() {
    this.element.hidden = true;
  }
}
