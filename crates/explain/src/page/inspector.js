// Says what is known of the chosen value, or else of the selected line.

/** A longer list is shown on request. */
const LISTED = 40;
/** In words. */
const LONGEST_LINK = 24;

class Inspector {
  /** `go(row, name)` selects a row of the IR and a name on it. */
  constructor(go) {
    this.go = go;
  }

  show(...content) {
    const hadFocus = byId("value").contains(document.activeElement);
    byId("value").replaceChildren(...content);
    byId("value").scrollTop = 0;
    if (hadFocus) byId("value").focus();
  }

  hint(text) {
    this.show(html("p", { class: "empty" }, text));
  }

  /** A button that leads to a row, and looks like it unless it has another `label`. */
  link(stage, row, name, label) {
    const tinted = (name) => span(name[0] === "%" ? stage.value(name.slice(1)).lanes : null, name);
    const text = label ?? coloured(stage.lines[row].trim().split(" ", LONGEST_LINK).join(" "), "ir", tinted);
    return html("li", {}, html("button", { onclick: () => this.go(row, name) }, text));
  }

  list(id, items, make) {
    const list = html("ul", { id }, items.slice(0, LISTED).map(make));
    const showAll = () => {
      fill(list, {}, items.slice(LISTED).map(make));
      list.children[LISTED].remove();
      list.children[LISTED].firstChild.focus();
    };
    if (items.length > LISTED)
      list.append(html("li", {}, html("button", { onclick: showAll }, `${items.length - LISTED} more…`)));
    return list;
  }

  table(entries) {
    const present = entries.filter(([, content]) => content);
    return html(
      "dl",
      {},
      present.flatMap(([term, content]) => [html("dt", {}, term), html("dd", {}, content)]),
    );
  }

  symbol(stage, name) {
    const { row, uses } = stage.symbols.get(name);
    const value = name[0] === "%" ? stage.value(name.slice(1)) : {};
    const origin = ([branch, passed]) => {
      const way = span("comment", `  ${branchName(stage, branch)}`);
      if (typeof passed === "string") return this.link(stage, branch, null, [span("literal", passed), way]);
      const { row, lanes, incoming } = stage.value(passed);
      const operation = incoming ? "phi" : stage.lines[row].split(" = ")[1].split(" ")[0];
      return this.link(stage, row, `%${passed}`, [span(lanes, `%${passed}`), ` = ${operation}`, way]);
    };
    const title = [
      span(value.lanes, name),
      value.name || null,
      value.type && span("chip", value.type),
      value.incoming && span("chip", "phi"),
    ];
    this.show(
      html("h3", {}, title, uses.length ? null : span("chip hot", "unused")),
      this.table([
        ["Lanes", value.lanes && [span(value.lanes, value.lanes), `: ${value.shape}`]],
        ["Known bits", value.bits && (/[01]/.test(value.bits) ? bitPattern(value.bits) : "none")],
        [value.bits ? "Range" : "Known", value.range],
        ["Kept", value.home],
        ["Access", value.type && stage.accesses.get(row)],
        ["Defined", this.list("definition", [row], (row) => this.link(stage, row, name))],
        ["One of", value.incoming && this.list("incoming", value.incoming, origin)],
        ["Used", uses.length ? this.list("uses", uses, (row) => this.link(stage, row, name)) : "nowhere"],
      ]),
    );
  }

  /** What a line of source or of machine code goes with. */
  summary(stage, title, irRows, codeRows, measured) {
    const named = irRows
      .flatMap((row) => stage.valuesOnRow.get(row) ?? [])
      .filter((number) => stage.value(number).name);
    const variable = (number) => {
      const { row, name, lanes, home } = stage.value(number);
      return this.link(stage, row, `%${number}`, [
        span(lanes, `%${number}`),
        ` ${name}  `,
        span("comment", [lanes, home].filter(Boolean).join(", ")),
      ]);
    };
    const accesses = irRows.filter((row) => stage.accesses.has(row));
    const access = (row) =>
      this.link(stage, row, null, [span("comment", `${stage.accesses.get(row)}: `), stage.lines[row].trim()]);
    const counts = [
      counted(irRows.length, "IR instruction"),
      codeRows && counted(codeRows.length, "machine instruction"),
    ];
    this.show(
      html("h3", { class: "plain" }, title),
      this.table([
        ["Measured", measured],
        ["Goes with", counts.filter(Boolean).join(", ")],
        ["Variables", named.length && this.list("variables", named, variable)],
        ["Accesses", accesses.length && this.list("accesses", accesses, access)],
      ]),
    );
  }
}

function branchName(stage, row) {
  const word = stage.lines[row].trim().split(" ")[0];
  return { loop: "on entry", continue: "from the last round", break: "by a break" }[word];
}

function bitPattern(bits) {
  const runs = bits.replace(/.{8}(?=.)/g, "$& ").match(/[? ]+|[01][01 ]*/g);
  return span(
    "bits",
    runs.map((run) => (run.includes("?") ? span("unknown", run) : run)),
  );
}
