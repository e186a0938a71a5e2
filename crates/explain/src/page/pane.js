// A list of lines of which only the visible ones are in the document, so that a large kernel opens at once.

const ROW_HEIGHT = 19;
const SPARE_ROWS = 12;

class Pane {
  lines = [];
  /** The rows that go with the selection, in order. */
  linked = [];
  /** Where the keyboard is, and whether that row is the selection itself. */
  cursor = 0;
  isCurrent = false;

  /** `render(row)` gives a row's `{ gutter, classes, content }`, and `pick(row)` is told of the user's choice. */
  constructor(id, render, pick) {
    Object.assign(this, { id, render, pick, rows: new Map(), sheet: html("div", { class: "sheet" }) });
    const label = byId(id).getAttribute("aria-labelledby");
    this.scroller = html(
      "div",
      { class: "scroller", tabindex: 0, role: "listbox", "aria-labelledby": label },
      this.sheet,
    );
    this.overview = html("canvas", { class: "overview", "aria-hidden": true });
    byId(id).append(this.scroller, this.overview);
    this.scroller.addEventListener("scroll", () => this.fillView());
    this.scroller.addEventListener("click", (event) => {
      const row = event.target.closest(".row");
      // Text that was just dragged over stays selected.
      if (row && !event.target.closest(".ref") && getSelection().isCollapsed) this.pick(Number(row.dataset.row));
    });
    // The rows stay, since one that is replaced under a pressed mouse button gets no click.
    new ResizeObserver(() => this.fit()).observe(this.scroller);
  }

  setLines(lines, largestGutter) {
    const digits = Math.max(2, String(largestGutter).length);
    Object.assign(this, { lines, linked: [], cursor: 0, isCurrent: false });
    this.sheet.style.setProperty("--digits", digits);
    this.sheet.style.height = `${lines.length * ROW_HEIGHT + 6}px`;
    this.redraw();
  }

  showInstead(message) {
    byId(this.id).replaceChildren(html("p", { class: "empty" }, message));
  }

  focus() {
    this.scroller.focus();
  }

  get pageRows() {
    return Math.max(1, Math.floor(this.scroller.clientHeight / ROW_HEIGHT) - 1);
  }

  /** Marks the linked rows, and puts the cursor on the `current` one or else on `preferred`. */
  mark(linked, current, preferred = linked[0]) {
    Object.assign(this, { linked, isCurrent: current != null, cursor: current ?? preferred ?? this.cursor });
    if ((current ?? preferred) != null) this.reveal(this.cursor);
    this.redraw();
  }

  /** Moves the cursor to the start of the next run of `rows` in a direction, going round at the ends. */
  step(rows, direction) {
    const starts = rows.filter((row, index) => rows[index - 1] !== row - 1);
    const next = direction > 0 ? starts.find((row) => row > this.cursor) : starts.findLast((row) => row < this.cursor);
    const row = next ?? starts.at(direction > 0 ? 0 : -1);
    if (row !== undefined) this.mark(this.linked, null, row);
  }

  reveal(row) {
    const { scrollTop, clientHeight } = this.scroller;
    const top = row * ROW_HEIGHT;
    const nearest = clamp(scrollTop, top + 3 * ROW_HEIGHT - clientHeight, top - 2 * ROW_HEIGHT);
    const isStep = this.isCurrent && Math.abs(nearest - scrollTop) <= ROW_HEIGHT;
    this.scroller.scrollTop =
      isStep || nearest === scrollTop ? nearest : top - Math.floor(this.pageRows / 3) * ROW_HEIGHT;
  }

  redraw() {
    this.rows.clear();
    this.sheet.replaceChildren();
    this.linkedSet = new Set(this.linked);
    this.fit();
  }

  fit() {
    this.fillView();
    const { context, width, height, colour } = surface(this.overview);
    if (this.lines.length <= this.pageRows) return;
    context.fillStyle = colour("accent");
    for (const y of new Set(this.linked.map((row) => Math.floor((row / this.lines.length) * height)))) {
      context.fillRect(0, y, width, Math.max(2, Math.ceil(height / this.lines.length)));
    }
  }

  fillView() {
    const first = Math.max(0, Math.floor(this.scroller.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const end = Math.min(this.lines.length, first + this.pageRows + 2 * SPARE_ROWS);
    const elements = new Map();
    for (let row = first; row < end; row++) elements.set(row, this.rows.get(row) ?? this.element(row));
    for (const [row, element] of this.rows) if (!elements.has(row)) element.remove();
    // The document's order is the one in which text is copied and read out.
    let previous = null;
    for (const element of elements.values()) {
      if (!element.isConnected) previous ? previous.after(element) : this.sheet.prepend(element);
      previous = element;
    }
    this.rows = elements;
    this.sheet.style.width = "";
    this.sheet.style.width = `${this.sheet.scrollWidth}px`;
    if (elements.has(this.cursor)) this.scroller.setAttribute("aria-activedescendant", `${this.id}-${this.cursor}`);
    else this.scroller.removeAttribute("aria-activedescendant");
  }

  element(row) {
    const { gutter, classes, content } = this.render(row);
    const isCurrent = this.isCurrent && row === this.cursor;
    const states = { linked: this.linkedSet.has(row), current: isCurrent, cursor: row === this.cursor, ...classes };
    const names = Object.keys(states).filter((name) => states[name]);
    const properties = { id: `${this.id}-${row}`, class: ["row", ...names].join(" "), "data-row": row, role: "option" };
    const element = html(
      "div",
      { ...properties, "aria-selected": isCurrent },
      span("gutter", gutter || " "),
      span("text", content),
    );
    element.style.top = `${row * ROW_HEIGHT + 3}px`;
    return element;
  }
}
