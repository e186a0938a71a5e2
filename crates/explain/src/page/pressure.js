// Plots one register file's pressure along the machine code.

/** The room above and below the curve, where spills and reloads are marked. */
const MARK_HEIGHT = 7;

class Plot {
  /** `traffic` is the file's `{ row, isStore }`, in order, and `pick(row)` selects a line of machine code. */
  constructor(file, traffic, pick) {
    Object.assign(this, { file, traffic, pick, peak: largest(file.needed), linked: [], row: null });
    this.canvas = html("canvas");
    const length = file.needed.length;
    const rowAt = (event) => clamp(Math.floor((event.offsetX / this.canvas.clientWidth) * length), 0, length - 1);
    const properties = {
      class: "area",
      tabindex: 0,
      role: "slider",
      "aria-label": `${file.name} registers along the code`,
      "aria-valuemin": 0,
      "aria-valuemax": length - 1,
      "aria-valuenow": 0,
      onclick: (event) => pick(rowAt(event)),
      onmousemove: (event) => (this.area.title = this.describe(rowAt(event))),
      onkeydown: (event) => this.press(event),
    };
    const peakRow = file.needed.indexOf(this.peak);
    const onclick = (event) => {
      event.stopPropagation();
      pick(peakRow);
    };
    // The label hangs from the peak towards the wider side.
    const along = (peakRow + 0.5) / length;
    const [side, distance] = along > 0.5 ? ["right", 1 - along] : ["left", along];
    this.peakMark = html("span", { class: `peak ${side}`, title: "Go to the peak (Enter)", onclick }, `peak ${this.peak}`);
    this.peakMark.style[side] = `${100 * distance}%`;
    this.area = html("div", properties, this.canvas, this.peakMark);
    const stores = traffic.filter((access) => access.isStore).length;
    const counts = traffic.length
      ? [html("br"), span("spill", `▼ ${stores} `), span("reload", `▲ ${traffic.length - stores}`)]
      : [];
    const label = html("p", {}, html("b", {}, file.name), `needs ${this.peak}, has ${file.registers}`, counts);
    this.element = html("div", { class: "plot", "data-file": file.name }, label, this.area);
    new ResizeObserver(() => this.draw()).observe(this.area);
  }

  describe(row) {
    const { occupied, needed } = this.file;
    return `${occupied[row]} in registers, ${needed[row] - occupied[row]} in memory`;
  }

  /** The arrows go from one spill or reload to the next, or through the code if there are none. */
  press(event) {
    const [here, last] = [this.row ?? -1, this.file.needed.length - 1];
    const stride = this.traffic.length ? last : Math.ceil(last / 50);
    const row = {
      ArrowRight: this.traffic.find((access) => access.row > here)?.row ?? here + stride,
      ArrowLeft: this.traffic.findLast((access) => access.row < here)?.row ?? here - stride,
      Home: 0,
      End: last,
      Enter: this.file.needed.indexOf(this.peak),
    }[event.key];
    if (row === undefined) return;
    event.preventDefault();
    this.pick(clamp(row, 0, last));
  }

  mark(linked, row) {
    Object.assign(this, { linked, row: row < this.file.needed.length ? row : null });
    if (this.row != null) fill(this.area, { "aria-valuenow": row, "aria-valuetext": this.describe(row) }, []);
    this.draw();
  }

  draw() {
    const { context, width, height, colour } = surface(this.canvas);
    const { occupied, needed, registers } = this.file;
    if (!width) return;
    const x = (row) => Math.round((row / needed.length) * width);
    // A limit far above the curve would only flatten it.
    const top = Math.max(this.peak, Math.min(registers, 2 * this.peak + 8));
    const floor = height - (this.traffic.length ? MARK_HEIGHT : 0);
    const y = (count) => floor - (count / top) * (floor - MARK_HEIGHT);

    context.fillStyle = colour("current");
    for (const row of this.linked) context.fillRect(x(row), 0, Math.max(1, x(row + 1) - x(row)), height);
    for (const [counts, name] of [
      [needed, "over"],
      [occupied, "held"],
    ]) {
      context.fillStyle = colour(name);
      for (let row = 0, most = 0; row < counts.length; row++) {
        most = Math.max(most, counts[row]);
        if (x(row + 1) === x(row)) continue;
        context.fillRect(x(row), y(most), x(row + 1) - x(row), floor - y(most));
        most = 0;
      }
    }
    context.fillStyle = colour("quiet");
    if (registers <= top)
      for (let left = 0; left < width; left += 7) context.fillRect(left, Math.round(y(registers)), 4, 1);
    for (const [isStore, name, base, tip] of [
      [true, "hot", 0, 6],
      [false, "keyword", height, height - 6],
    ]) {
      context.fillStyle = colour(name);
      context.beginPath();
      for (const middle of new Set(
        this.traffic.filter((access) => access.isStore === isStore).map(({ row }) => x(row + 0.5)),
      )) {
        context.moveTo(middle - 3, base);
        context.lineTo(middle + 3, base);
        context.lineTo(middle, tip);
      }
      context.fill();
    }
    context.fillStyle = colour("text");
    if (this.row != null) context.fillRect(x(this.row + 0.5), 0, 1, height);
  }
}
