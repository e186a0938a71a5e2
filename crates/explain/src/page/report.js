// Ties the panels together: a selection in one pane marks what goes with it in all the others.

class Report {
  /** `{ pane, row, name }`, where the row is one of that pane's, and the name that of a value, block or region. */
  selection = null;
  trail = new Trail(
    () => this.selection && { ...this.selection, pass: this.pass, withChanges: this.withChanges },
    (place) => this.showPlace(place),
  );

  constructor(data) {
    Object.assign(this, data);
    this.profile &&= new Profile(this.profile);
    this.last = this.passes.at(-1).stage;
    this.flagged = new Set(this.findings.map((finding) => finding.source));
    this.inspector = new Inspector((row, name) => this.follow("ir", this.shownAt[row], name));
    this.chart = new FlowChart((row) => this.jump("ir", this.shownAt[row]));
    const pane = (id, render) => new Pane(id, render, (row) => this.select(id, row));
    this.panes = {
      source: pane("source", (row) => this.sourceRow(row)),
      ir: pane("ir", (row) => this.irRow(row)),
      code: pane("code", (row) => this.codeRow(row)),
    };
    this.plots = [];
    this.showPass(this.passes.length - 1, false);
    this.showSource();
    this.showCode();
  }

  showSource() {
    const { language, lines, numbers } = this.source;
    if (language === "none") return this.panes.source.showInstead("The kernel was given as IR.");
    if (language === "disassembly") byId("source-note").textContent = "SPIR-V, since the module holds no source text";
    if (this.profile) {
      const note = `${this.profile.unit} and lanes on; h goes to the costliest`;
      fill(byId("source-note"), { title: this.profile.method }, [byId("source-note").textContent && "; ", note]);
    }
    this.panes.source.setLines(lines, largest(numbers));
    this.panes.source.mark([], null, sorted(this.stage.rowsOfSource.keys())[0]);
  }

  showCode() {
    if (!this.code) {
      byId("pressure").append(html("p", { class: "empty" }, "The interpreter has no registers."));
      return this.panes.code.showInstead(
        "The interpreter runs the IR itself. Choose another --target to see machine code.",
      );
    }
    if (this.isAmd) byId("code-note").textContent = "No AMD GPU has run this code";
    const { lines, ir, files } = this.code;
    this.traffic = this.code.traffic.map(([row, file, isStore, value, step]) => ({ row, file, isStore, value, step }));
    this.trafficOnRow = invert(this.traffic, ({ row }) => [row]);
    this.codeOfSource = invert(ir, (rows) => new Set(rows.map((row) => Stage.get(this.last).source[row])));
    this.panes.code.setLines(lines, largest(this.source.numbers));
    const plot = (file, number) =>
      new Plot(
        file,
        this.traffic.filter((access) => access.file === number),
        (row) => this.jump("code", row),
      );
    this.plots = files.map(plot).filter((plot) => plot.peak > 0);
    byId("pressure").append(...this.plots.map((plot) => plot.element));
  }

  /** Shows the IR after a pass, and keeps the selection as far as it can. */
  showPass(index, withChanges) {
    const [before, selected] = [this.stage, this.selection?.pane === "ir" && this.view[this.selection.row]];
    const { stage, changes } = this.passes[index];
    Object.assign(this, { pass: index, stage: Stage.get(stage), withChanges });
    this.view = this.stage.view(withChanges && changes != null);
    this.shownAt = [];
    this.view.forEach(({ row }, shown) => row != null && (this.shownAt[row] = shown));
    this.changed = this.view.flatMap(({ change }, shown) => (change ? [shown] : []));
    if (this.code) {
      const ancestors = this.stage.ancestors(this.last);
      this.irOfCode = this.code.ir.map((rows) =>
        sorted(rows.map((row) => ancestors[row]).filter((row) => row != null)),
      );
      this.codeOfIr = invert(this.irOfCode, (rows) => rows);
    }
    byId("pass").value = index;
    Object.assign(byId("changes"), { checked: withChanges, disabled: changes == null });
    const kept = this.selection;
    this.selection = null;
    this.panes.ir.setLines(
      this.view.map(({ text }) => text),
      largest(this.source.numbers),
    );
    this.chart.show(this.stage, (row) => this.lineNumber(this.stage.source[row]));

    const row = selected && selected.row != null ? before.counterpart(selected.row, this.stage) : null;
    if (row != null) this.select("ir", this.shownAt[row]);
    else if (selected && selected.source != null) this.select("source", selected.source);
    else if (kept && !selected) this.select(kept.pane, kept.row);
    else {
      Object.values(this.panes).forEach((pane) => pane.mark([], null));
      this.inspector.hint(
        "Select a line in any pane to see what goes with it. A value such as %12 leads to its definition.",
      );
    }
    this.countChanges();
  }

  /** Shows a pass that the user chose, at its first change unless it changed the selected line. */
  choosePass(index, withChanges) {
    this.trail.jump(() => {
      this.showPass(index, withChanges);
      const [{ ir }, [first]] = [this.panes, this.changed];
      if (first === undefined || (this.selection && this.view[ir.cursor].change && ir.linked.length)) return;
      this.showChange(first);
    });
    this.panes.ir.showCursor();
  }

  /** A line of source or of machine code stays selected, so that it can be followed through the passes. */
  showChange(row) {
    if (this.selection && this.selection.pane !== "ir") this.panes.ir.mark(this.panes.ir.linked, null, row);
    else this.select("ir", row);
    this.panes.ir.showCursor();
    this.countChanges();
  }

  stepChange(direction) {
    this.showChange(this.panes.ir.nextRun(this.changed, direction));
  }

  countChanges() {
    const starts = runStarts(this.changed);
    const passed = starts.filter((row) => row <= this.panes.ir.cursor).length;
    Object.assign(byId("next-change"), { hidden: !starts.length, textContent: `${passed}/${starts.length} ↓` });
  }

  lineNumber(sourceRow) {
    return this.source.numbers[sourceRow] ?? null;
  }

  /** The rows of source, of the stage and of machine code that go with a pane's row. */
  related(pane, row) {
    if (pane === "source") {
      return { source: [row], ir: this.stage.rowsOfSource.get(row) ?? [], code: this.codeOfSource?.get(row) ?? [] };
    }
    if (pane === "ir") {
      const line = this.view[row];
      return { source: [line.source], ir: [line.row], code: this.codeOfIr?.get(line.row) ?? [] };
    }
    const ir = this.irOfCode[row];
    const source = this.code.ir[row].map((row) => Stage.get(this.last).source[row]);
    return { source, ir, code: ir.length ? ir.flatMap((row) => this.codeOfIr.get(row)) : [row] };
  }

  /** Where a row of IR would be in the machine code, if it has none of its own, as a loop's end may not. */
  codeBefore(row) {
    while (row >= 0 && !this.codeOfIr?.has(row)) row--;
    return this.codeOfIr?.get(row)?.[0];
  }

  /** Without a `name`, a line of IR or of machine code chooses the value that it defines. */
  select(pane, row, name) {
    const related = this.related(pane, row);
    for (const id in related) related[id] = sorted(related[id].filter((row) => row != null));
    const defined = pane === "source" ? undefined : this.stage.valuesOnRow.get(related.ir[0])?.[0];
    name ??= defined === undefined ? null : `%${defined}`;
    this.selection = { pane, row, name };
    const shown = { ...related, ir: related.ir.map((row) => this.shownAt[row]) };
    const start = { code: related.code[0] ?? this.codeBefore(related.ir[0]) };
    for (const id in this.panes) this.panes[id].mark(shown[id], id === pane ? row : null, start[id]);
    this.plots.forEach((plot) => plot.mark(related.code, pane === "code" ? row : null));
    this.chart.mark(related.ir[0]);
    const number = this.lineNumber(related.source[0]);
    const title = { source: `Line ${number}`, ir: this.view[row]?.text.trim(), code: this.code?.lines[row]?.trim() }[
      pane
    ];
    const measured = pane === "source" && related.ir.length > 0 && this.profile?.describe(row);
    if (name) this.inspector.symbol(this.stage, name);
    else this.inspector.summary(this.stage, title, related.ir, this.code && related.code, measured);
    this.countChanges();
    this.panes[pane].showCursor();
  }

  /** Selects a row in a way that can be gone back from. */
  jump(pane, row, name) {
    this.trail.jump(() => this.select(pane, row, name));
  }

  /** Jumps, and takes the keyboard along. */
  follow(pane, row, name) {
    this.jump(pane, row, name);
    this.panes[pane].focus();
  }

  showPlace(place) {
    if (place.pass !== this.pass || place.withChanges !== this.withChanges)
      this.showPass(place.pass, place.withChanges);
    this.select(place.pane, place.row, place.name);
    this.panes[place.pane].focus();
  }

  /** Goes from a use on a shown row to the definition. */
  followName(row, name) {
    this.select("ir", row, name);
    const definition = this.shownAt[this.stage.symbols.get(name).row];
    if (definition !== row) this.follow("ir", definition, name);
  }

  followLabel(row, label) {
    const target = this.code.lines.indexOf(`${label}:`);
    this.select("code", row);
    if (target >= 0 && target !== row) this.follow("code", target);
  }

  /** Goes to a row of the last stage. */
  showFinal(row, value) {
    if (this.stage.number !== this.last) this.showPass(this.passes.length - 1, false);
    this.select("ir", this.shownAt[row], value == null ? null : `%${value}`);
  }

  /** Goes from a spill or a reload to its value. */
  followTraffic(row, value) {
    this.select("code", row);
    this.trail.jump(() => this.showFinal(Stage.get(this.last).value(value).row, value));
    this.panes.ir.focus();
  }

  /** A finding of spills selects a value that spills, and links the spills and reloads in the machine code. */
  showFinding({ source, ir, value, steps }) {
    const own = new Set(steps);
    const traffic = own.size ? this.traffic.filter(({ step }) => own.has(step)) : [];
    if (ir != null) this.showFinal(ir, value);
    else if (traffic.length) this.select("code", traffic[0].row);
    else if (source != null) this.select("source", source);
    if (!traffic.length) return;
    const rows = sorted(traffic.map(({ row }) => row));
    const { row } = traffic.find((access) => access.value === value) ?? traffic[0];
    this.panes.code.mark(rows, ir == null ? row : null, row);
    this.plots.forEach((plot) => plot.mark(rows, row));
  }

  sourceRow(row) {
    const [text, number] = [this.source.lines[row], this.source.numbers[row]];
    if (number === 0) return { classes: { heading: true }, content: text };
    const classes = { flagged: this.flagged.has(row), idle: !this.stage.rowsOfSource.has(row) };
    const margin = this.profile?.margin("source", row);
    return { margin, gutter: number, classes, content: coloured(text, this.source.language) };
  }

  irRow(shown) {
    const { row, text, source, change } = this.view[shown];
    const [gutter, classes] = [this.lineNumber(source), change ? { [change]: true } : {}];
    if (row == null) return { gutter, classes, content: text };
    const link = (name) => {
      const symbol = this.stage.symbols.get(name);
      const value = name[0] === "%" ? this.stage.value(name.slice(1)) : null;
      const isSame = name === this.selection?.name;
      const isChosen = isSame && this.selection.pane === "ir" && this.selection.row === shown;
      const names = [
        "ref",
        value?.lanes,
        isSame && "same",
        isChosen && "chosen",
        value && !symbol.uses.length && "unused",
      ];
      const title = value && [value.name, value.lanes, value.type].filter(Boolean).join(" ");
      return html(
        "span",
        { class: names.filter(Boolean).join(" "), title, onclick: () => this.followName(shown, name) },
        name,
      );
    };
    const defined = this.stage.valuesOnRow.get(row) ?? [];
    const names = [...new Set(defined.map((number) => this.stage.value(number).name))].filter(Boolean);
    const unused = defined.some((number) => !this.stage.symbols.get(`%${number}`).uses.length);
    const slow = /gather|scatter|lane by lane|record/.exec(this.stage.accesses.get(row));
    classes.flagged = slow && !change;
    const remarks = [
      names.length && span("name", names.join(", ")),
      unused && span("chip", "unused"),
      slow && span("chip hot", slow[0]),
    ];
    return { gutter, classes, content: [...coloured(text, "ir", link), ...remarks.filter(Boolean)] };
  }

  codeRow(row) {
    const last = Stage.get(this.last);
    const link = (label) => html("span", { class: "ref", onclick: () => this.followLabel(row, label) }, label);
    const remark = (index) => {
      const { isStore, value } = this.traffic[index];
      const what = value == null ? "" : ` ${last.value(value).name || `%${value}`}`;
      const properties = value == null ? {} : { onclick: () => this.followTraffic(row, value) };
      const classes = `chip ${isStore ? "spill" : "reload"}${value == null ? "" : " ref"}`;
      return html("span", { class: classes, ...properties }, `${isStore ? "▼ spill" : "▲ reload"}${what}`);
    };
    const traffic = this.trafficOnRow.get(row) ?? [];
    const isStore = this.traffic[traffic[0]]?.isStore;
    const classes = { idle: row >= this.code.main, stores: isStore === true, reloads: isStore === false };
    const content = [...coloured(this.code.lines[row], "code", link), ...traffic.map(remark)];
    const margin = this.profile?.margin("code", row);
    return { margin, gutter: this.lineNumber(last.source[this.code.ir[row][0]]), classes, content };
  }
}
