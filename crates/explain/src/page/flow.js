// Draws a stage's blocks from top to bottom. Edges that skip ahead run down the right, and those of loops up the left.

const NODE = { width: 138, height: 32, pitch: 46 };
const TRACK_GAP = 6;
/** More edges than this side by side share their tracks. */
const TRACKS = 6;
const SPARE_NODES = 8;

const nodeTop = (index) => 10 + index * NODE.pitch;

/** Like a pane, it has only what is in view in the document. */
class FlowChart {
  /** `pick(row)` selects a row of the IR. */
  constructor(pick) {
    Object.assign(this, { pick, panel: byId("flow"), drawing: svg("svg") });
    this.panel.append(this.drawing);
    this.panel.addEventListener("scroll", () => this.fillView());
    new ResizeObserver(() => this.fillView()).observe(this.panel);
    this.panel.addEventListener("keydown", (event) => {
      const here = this.current ?? -1;
      const index = { ArrowDown: here + 1, ArrowUp: here - 1, Home: 0, End: Infinity }[event.key];
      if (index === undefined || !this.nodes.length) return;
      event.preventDefault();
      pick(this.nodes[clamp(index, 0, this.nodes.length - 1)].last);
    });
  }

  /** `lineOf(row)` gives the source line of a row of the IR. */
  show(stage, lineOf) {
    this.nodes = stage.flow.map(([first, last, size, loop, diverges, successors]) => {
      return { first, last, size, loop, diverges, successors };
    });
    this.edges = this.nodes.flatMap(({ successors, diverges }, from) =>
      sorted(successors).map((to) => ({ from, to, diverges })),
    );
    const sides = [this.edges.filter(({ from, to }) => to <= from), this.edges.filter(({ from, to }) => to > from + 1)];
    const [left, right] = sides.map((side) => 12 + TRACK_GAP * assignTracks(side));
    Object.assign(this, { left, lineOf, current: null });
    fill(this.drawing, { width: left + NODE.width + right, height: nodeTop(this.nodes.length) + 30 }, []);
    this.fillView();
  }

  fillView() {
    const { scrollTop, clientHeight } = this.panel;
    const first = Math.max(0, Math.floor(scrollTop / NODE.pitch) - SPARE_NODES);
    const last = Math.min(this.nodes.length, Math.ceil((scrollTop + clientHeight) / NODE.pitch) + SPARE_NODES);
    const edges = this.edges.filter(({ from, to }) => Math.max(from, to) >= first && Math.min(from, to) <= last);
    const boxes = Array.from({ length: last - first + 1 }, (_, index) => this.box(first + index));
    const arrow = {
      id: "arrow",
      viewBox: "0 0 6 6",
      refX: 6,
      refY: 3,
      markerWidth: 6,
      markerHeight: 6,
      orient: "auto",
    };
    this.drawing.replaceChildren(svg("marker", arrow, svg("path", { d: "M0 0L6 3L0 6z" })));
    fill(this.drawing, {}, [edges.map((edge) => this.path(edge)), boxes]);
  }

  path({ from, to, track, diverges }) {
    // The way out to the track is also the way along it: left and up, or right and down.
    const [side, way] = to <= from ? [this.left, -1] : [this.left + NODE.width, 1];
    const [start, end] = [nodeTop(from) + NODE.height - 9, nodeTop(to) + 9];
    const [far, bend] = [side + way * (10 + track * TRACK_GAP), 4 * way];
    const down = `M${this.left + NODE.width / 2} ${nodeTop(from) + NODE.height}V${nodeTop(to)}`;
    const out = `M${side} ${start}H${far - bend}q${bend} 0 ${bend} ${bend}`;
    const back = `V${end - bend}q0 ${bend} ${-bend} ${bend}H${side}`;
    const kind = to <= from ? "back" : diverges ? "divergent" : "";
    return svg("path", { d: to === from + 1 ? down : out + back, class: `edge ${kind}`, "marker-end": "url(#arrow)" });
  }

  /** One past the last node is the kernel's end. */
  box(index) {
    const [node, transform] = [this.nodes[index], `translate(${this.left} ${nodeTop(index)})`];
    const text = (y, words, className) => svg("text", { x: 8, y, class: className }, words);
    if (!node)
      return svg(
        "g",
        { class: "node", transform },
        svg("rect", { width: NODE.width, height: 20, rx: 10 }),
        text(14, "end"),
      );
    const branch = { true: "◆ divergent", false: "◇ uniform" }[node.diverges];
    const detail = [counted(node.size, "op"), branch ?? (node.successors[0] <= index && "repeats")]
      .filter(Boolean)
      .join(", ");
    const isAdded = node.loop && node.loop !== "own";
    const title = (node.loop ? "↻ " : "") + (isAdded ? `over ${node.loop}` : linesOf(node, this.lineOf));
    const classes = ["node", node.diverges && "divergent", index === this.current && "current"]
      .filter(Boolean)
      .join(" ");
    const parts = [
      svg("rect", { width: NODE.width, height: NODE.height, rx: 5 }),
      text(14, title),
      text(26, detail, "detail"),
    ];
    return svg("g", { class: classes, transform, onclick: () => this.pick(node.last) }, parts);
  }

  /** Marks the block that holds a row of the IR. */
  mark(row) {
    const index = row == null ? -1 : this.nodes.findLastIndex((node) => node.first <= row);
    this.current = index < 0 ? null : index;
    const [{ scrollTop, clientHeight }, y] = [this.panel, nodeTop(index)];
    if (index >= 0) this.panel.scrollTop = clamp(scrollTop, y + 2 * NODE.pitch - clientHeight, y - NODE.pitch);
    this.fillView();
  }
}

/** Gives each edge a track outside the shorter ones that it passes, and returns how many tracks there are. */
function assignTracks(edges) {
  const taken = Array.from({ length: TRACKS }, () => []);
  edges.sort((a, b) => Math.abs(a.to - a.from) - Math.abs(b.to - b.from));
  for (const edge of edges) {
    const [low, high] = [Math.min(edge.from, edge.to), Math.max(edge.from, edge.to)];
    // Edges to one block may run together.
    const isFree = (track) => track.slice(low, high + 1).every((to, at) => to === edge.to || (at === 0 && to === low));
    const free = taken.findIndex(isFree);
    edge.track = free < 0 ? TRACKS - 1 : free;
    for (let at = low; at <= high; at++) taken[edge.track][at] = edge.to;
  }
  return largest(edges.map((edge) => edge.track + 1));
}

function linesOf(node, lineOf) {
  const rows = Array.from({ length: node.last - node.first + 1 }, (_, index) => node.first + index);
  const lines = sorted(rows.map(lineOf).filter(Boolean));
  if (!lines.length) return "no source line";
  return lines.length === 1 ? `line ${lines[0]}` : `lines ${lines[0]}–${lines.at(-1)}`;
}
