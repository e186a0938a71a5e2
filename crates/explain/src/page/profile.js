// What was measured: each line's share of the time, and the lanes that were on.

const percent = (part, digits) => `${(100 * part).toFixed(digits)}%`;

class Profile {
  constructor(data) {
    Object.assign(this, data);
    const shares = this.source.map((row) => row?.[0] ?? 0);
    this.most = { source: largest(shares), code: largest(this.code) };
    /** The rows of source that ran, the costliest first. */
    this.costliest = [...shares.keys()].filter((row) => this.source[row]).sort((a, b) => shares[b] - shares[a]);
  }

  /** A share, on a bar that compares it with the pane's largest. */
  share(pane, share) {
    const cell = span("share", share >= 0.0005 ? percent(share, 1) : "");
    cell.style.setProperty("--part", percent(share / (this.most[pane] || 1), 0));
    return cell;
  }

  /** What stands before a row's number. */
  margin(pane, row) {
    if (pane === "code") return [this.share(pane, this.code[row])];
    const [share, lanes] = this.source[row] ?? [0, null];
    return [this.share(pane, share), span(lanes < 0.5 ? "lanes few" : "lanes", lanes == null ? "" : percent(lanes, 0))];
  }

  describe(row) {
    if (!this.source[row]) return "never ran";
    const [share, lanes] = this.source[row];
    return `${percent(share, 1)} of the ${this.unit}${lanes == null ? "" : `, with ${percent(lanes, 0)} of the lanes on`}`;
  }
}
