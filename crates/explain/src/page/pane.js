// A list of lines of which only the visible ones are in the document, so that a large kernel opens at once.

const ROW_HEIGHT = 19;
const SPARE_ROWS = 12;
/** The pixels that are kept clear beside what is scrolled into view. */
const SIDE_MARGIN = 24;

class Pane {
  lines = [];
  /** The rows that go with the selection, in order. */
  linked = [];
  /** Where the keyboard is, and whether that row is the selection itself. */
  cursor = 0;
  isCurrent = false;

  /** `render(row)` gives a row's `{ margin, gutter, classes, content }`, and `pick(row)` is told of the user's choice. */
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
    Object.assign(this, { lines, shownTexts: [], linked: [], cursor: 0, isCurrent: false });
    this.sheet.style.setProperty("--digits", digits);
    this.sheet.style.width = "";
    this.sheet.style.height = `${lines.length * ROW_HEIGHT + 6}px`;
    this.redraw();
  }

  showInstead(message) {
    byId(this.id).replaceChildren(html("p", { class: "empty" }, message));
  }

  focus() {
    this.scroller.focus({ preventScroll: true });
    this.showCursor();
  }

  /** A row's text with its remarks. */
  shownText(row) {
    return (this.shownTexts[row] ??= span("text", this.render(row).content).textContent);
  }

  /** Brings the cursor's row into view, in the pane and in the window. */
  showCursor() {
    if (!this.lines.length) return;
    this.reveal(this.cursor);
    this.fillView();
    this.revealSideways();
    const box = this.rows.get(this.cursor)?.getBoundingClientRect();
    if (box) scrollBy(0, clamp(0, box.bottom + 2 * ROW_HEIGHT - innerHeight, box.top - 3 * ROW_HEIGHT));
  }

  showMatch([start, end]) {
    const range = rangeIn(this.rows.get(this.cursor).querySelector(".text"), start, end);
    CSS.highlights.set("match", new Highlight(range));
    this.revealSideways(range);
  }

  /** Scrolls to a part of the cursor's row: by default its chosen value, or else its first word. */
  revealSideways(part) {
    const row = this.rows.get(this.cursor);
    if (!row) return;
    const text = row.querySelector(".text");
    const word = /\S+/.exec(text.textContent);
    part ??= text.querySelector(".chosen, .same") ?? (word && rangeIn(text, word.index, word.index + word[0].length));
    const { scroller } = this;
    if (!part) return scroller.scrollTo({ left: 0 });
    // In the sheet, less the gutter, which stays where it is and covers what is scrolled under it.
    const [box, origin] = [part.getBoundingClientRect(), text.getBoundingClientRect().left];
    const [left, right] = [box.left - origin, box.right - origin];
    const room = scroller.clientWidth - row.querySelector(".gutter").offsetWidth;
    const [least, most] = [right + SIDE_MARGIN - room, left - SIDE_MARGIN];
    const isInView = scroller.scrollLeft >= least && scroller.scrollLeft <= most;
    if (least <= 0) scroller.scrollLeft = 0;
    else if (!isInView) scroller.scrollLeft = least > most ? left : clamp(left - room / 3, least, most);
  }

  get pageRows() {
    return Math.max(1, Math.floor(this.scroller.clientHeight / ROW_HEIGHT) - 1);
  }

  /** Marks the linked rows, and puts the cursor on the `current` one or else on `preferred`. */
  mark(linked, current, preferred = linked[0]) {
    Object.assign(this, { linked, isCurrent: current != null, cursor: current ?? preferred ?? this.cursor });
    const hasTarget = (current ?? preferred) != null;
    if (hasTarget) this.reveal(this.cursor);
    this.redraw();
    if (hasTarget) this.revealSideways();
  }

  /** The start of the next run of `rows` in a direction, going round at the ends. */
  nextRun(rows, direction) {
    const starts = runStarts(rows);
    const next = direction > 0 ? starts.find((row) => row > this.cursor) : starts.findLast((row) => row < this.cursor);
    return next ?? starts.at(direction > 0 ? 0 : -1);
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
    // The sheet only grows, since a narrower one would undo the scrolling.
    const width = largest([...elements.values()].map((row) => row.lastChild.offsetLeft + row.lastChild.offsetWidth));
    if (width + SIDE_MARGIN > this.sheet.offsetWidth) this.sheet.style.width = `${width + SIDE_MARGIN}px`;
    if (elements.has(this.cursor)) this.scroller.setAttribute("aria-activedescendant", `${this.id}-${this.cursor}`);
    else this.scroller.removeAttribute("aria-activedescendant");
  }

  element(row) {
    const { margin = [], gutter, classes, content } = this.render(row);
    const isCurrent = this.isCurrent && row === this.cursor;
    const states = { linked: this.linkedSet.has(row), current: isCurrent, cursor: row === this.cursor, ...classes };
    const names = Object.keys(states).filter((name) => states[name]);
    const properties = { id: `${this.id}-${row}`, class: ["row", ...names].join(" "), "data-row": row, role: "option" };
    const element = html(
      "div",
      { ...properties, "aria-selected": isCurrent },
      span("gutter", margin, span("number", gutter || " ")),
      span("text", content),
    );
    element.style.top = `${row * ROW_HEIGHT + 3}px`;
    return element;
  }
}
