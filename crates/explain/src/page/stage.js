// The IR after one pass, with its cross-references. `stages.rs` writes the data.

class Stage {
  static #parsed = [];

  static get(number) {
    return (Stage.#parsed[number] ??= new Stage(number));
  }

  constructor(number) {
    Object.assign(this, readData(`stage-${number}`), { number });
    this.accesses = new Map(this.accesses);
    this.rowsOfSource = invert(this.source, (row) => [row]);
    this.valuesOnRow = invert(this.values, ([row]) => [row]);
  }

  /** What is known of `%number`. A phi has `incoming`: each branch's row, and a value's number or a constant's text. */
  value(number) {
    const [row, ...fields] = this.values[number];
    const [name, type, lanes, shape, bits, range, home] = fields.slice(0, 7).map((phrase) => this.phrases[phrase]);
    return { row, name, type, lanes, shape, bits, range, home, incoming: fields[7] };
  }

  /** For each value, block and region, the row that defines it and those that use it. Text has definitions first. */
  get symbols() {
    if (this.known) return this.known;
    this.known = new Map();
    this.lines.forEach((line, row) => {
      for (const name of namesIn(line)) {
        const symbol = this.known.get(name);
        if (!symbol) this.known.set(name, { row, uses: [] });
        else if (symbol.uses.at(-1) !== row) symbol.uses.push(row);
      }
    });
    return this.known;
  }

  /** For each row of the last stage, the row here that it was made from. */
  ancestors(last) {
    if (this.fromLast) return this.fromLast;
    let rows = Stage.get(last).lines.map((_, row) => row);
    for (let number = last; number > this.number; number--) {
      const { parents } = Stage.get(number).changes;
      rows = rows.map((row) => parents[row] ?? null);
    }
    return (this.fromLast = rows);
  }

  /** The row of another stage that goes with one here, if any does. */
  counterpart(row, other) {
    for (let number = this.number; number > other.number; number--) row = Stage.get(number).changes.parents[row];
    for (let number = this.number + 1; number <= other.number && row != null; number++) {
      const found = Stage.get(number).changes.parents.lastIndexOf(row);
      row = found < 0 ? null : found;
    }
    return row ?? null;
  }

  /** The lines to show: `{ row, text, source, change }`, where one that the pass removed has no row. */
  view(withChanges) {
    const own = this.lines.map((text, row) => ({ row, text, source: this.source[row] }));
    if (!withChanges) return own;
    for (const change of ["added", "moved"]) this.changes[change].forEach((row) => (own[row].change = change));
    const removed = invert(this.changes.removed, ([before]) => [before]);
    const removedBefore = (row) =>
      (removed.get(row) ?? []).map((index) => {
        const [, text, source] = this.changes.removed[index];
        return { row: null, text, source, change: "removed" };
      });
    return [...own.flatMap((line) => [...removedBefore(line.row), line]), ...removedBefore(own.length)];
  }
}
