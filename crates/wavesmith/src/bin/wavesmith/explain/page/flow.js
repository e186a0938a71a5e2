// Draws a stage's blocks from top to bottom. Edges that skip ahead run down the right, and those of loops up the left.

const NODE = { width: 138, height: 32, pitch: 46 };
const TRACK_GAP = 6;
/** More edges than this side by side share their tracks. */
const TRACKS = 8;

class FlowChart {
  /** `pick(row)` selects a row of the IR. */
  constructor(pick) {
    this.pick = pick;
    byId("flow").addEventListener("keydown", (event) => {
      const here = this.current ?? -1;
      const index = { ArrowDown: here + 1, ArrowUp: here - 1, Home: 0, End: Infinity }[event.key];
      if (index === undefined || !this.nodes.length) return;
      event.preventDefault();
      pick(this.nodes[clamp(index, 0, this.nodes.length - 1)].last);
    });
  }

  /** `lineOf(row)` gives the source line of a row of the IR. */
  draw(stage, lineOf) {
    this.nodes = stage.flow.map(([first, last, size, loop, diverges, successors]) => {
      return { first, last, size, loop, diverges, successors };
    });
    const edges = this.nodes.flatMap((node, from) => [...new Set(node.successors)].map((to) => ({ from, to, diverges: node.diverges })));
    const sides = [edges.filter(({ from, to }) => to <= from), edges.filter(({ from, to }) => to > from + 1)];
    const [left, right] = sides.map((side) => 12 + TRACK_GAP * assignTracks(side));
    const top = (index) => 10 + index * NODE.pitch;
    const path = ({ from, to, track, diverges }) => {
      const [side, way] = to <= from ? [left, -1] : [left + NODE.width, 1];
      const [start, end, far] = [top(from) + NODE.height - 9, top(to) + 9, side + way * (10 + track * TRACK_GAP)];
      const d = to === from + 1
        ? `M${left + NODE.width / 2} ${top(from) + NODE.height}V${top(to)}`
        : `M${side} ${start}H${far - 4 * way}q${4 * way} 0 ${4 * way} ${4 * way}V${end - 4 * way}q0 ${4 * way} ${-4 * way} ${4 * way}H${side}`;
      return svg("path", { d, class: `edge${to <= from ? " back" : diverges ? " divergent" : ""}`, "marker-end": "url(#arrow)" });
    };
    const box = (index, classes, title, detail, onclick) =>
      svg("g", { class: classes, transform: `translate(${left} ${top(index)})`, ...(onclick && { onclick }) },
        svg("rect", { width: NODE.width, height: detail ? NODE.height : 20, rx: detail ? 5 : 10 }),
        svg("text", { x: 8, y: 14 }, title),
        detail && svg("text", { x: 8, y: 26, class: "detail" }, detail));
    this.boxes = this.nodes.map((node, index) => {
      const ending = node.successors[0] <= index ? "repeats" : { true: "◆ divergent", false: "◇ uniform" }[node.diverges];
      const detail = [counted(node.size, "op"), ending].filter(Boolean).join(", ");
      const isAdded = node.loop && node.loop !== "own";
      const title = (node.loop ? "↻ " : "") + (isAdded ? `over ${node.loop}` : linesOf(node, lineOf));
      return box(index, node.diverges ? "node divergent" : "node", title, detail, () => this.pick(node.last));
    });
    const arrow = { id: "arrow", viewBox: "0 0 6 6", refX: 6, refY: 3, markerWidth: 6, markerHeight: 6, orient: "auto" };
    const size = { width: left + NODE.width + right, height: top(this.nodes.length) + 30 };
    const end = box(this.nodes.length, "node", "end");
    byId("flow").replaceChildren(svg("svg", size, svg("marker", arrow, svg("path", { d: "M0 0L6 3L0 6z" })), edges.map(path), this.boxes, end));
    this.current = null;
  }

  /** Marks the block that holds a row of the IR. */
  mark(row) {
    this.boxes[this.current]?.classList.remove("current");
    const index = this.nodes.findLastIndex((node) => node.first <= row);
    this.current = row == null || index < 0 ? null : index;
    if (this.current == null) return;
    this.boxes[index].classList.add("current");
    const [panel, y] = [byId("flow"), index * NODE.pitch];
    panel.scrollTop = clamp(panel.scrollTop, y + 2 * NODE.pitch - panel.clientHeight, y - NODE.pitch);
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
