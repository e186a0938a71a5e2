// Starts the page: the header, the findings, the controls and the keys.

const report = new Report(readData("report"));
/** The pane that had the focus last, which searches and the keys for lines act on. */
let activePane = report.panes[report.source.lines.length ? "source" : "ir"];
/** The selection that `stepCostliest` made last. */
let wasCostliest = null;

function showHeader() {
  const file = report.path.split(/[\\/]/).at(-1);
  document.title = `${file} · ${report.target} · Wavesmith`;
  fill(byId("path"), { title: report.path }, [file]);
  byId("target").textContent = `${report.entry} for ${report.target}`;
  byId("figures").append(
    ...report.figures.map(([figure, what]) => html("div", {}, html("dt", {}, what), html("dd", {}, figure))),
  );
  const option = ({ name, changes }, index) => {
    const counts = changes?.flatMap((count, kind) => (count ? ["+−↑"[kind] + count] : [])).join(" ");
    const remarks = [
      index > 0 && (changes ? counts || "reordered" : "no change"),
      index === report.passes.length - 1 && "final",
    ];
    return html("option", { value: index }, [`after ${name}`, ...remarks].filter(Boolean).join(" · "));
  };
  byId("pass").append(...report.passes.map(option));
  byId("pass").value = report.pass;
}

function showFindings() {
  const { findings, profile } = report;
  const order = profile ? "the costliest first, as measured" : "the costliest first, by an estimate";
  byId("findings-note").textContent = [findings.length ? `${findings.length}, ${order}` : "none", profile?.method]
    .filter(Boolean)
    .join(". ");
  const item = (finding) => {
    const { place, title, why, cost, count } = finding;
    const onclick = ({ currentTarget }) => {
      byId("findings").querySelector("[aria-current]")?.removeAttribute("aria-current");
      currentTarget.setAttribute("aria-current", true);
      report.trail.jump(() => report.showFinding(finding));
    };
    const bar = html("i");
    bar.style.width = `${(100 * cost) / (findings[0].cost || 1)}%`;
    const what = [
      html("b", {}, prose(title.replace(/^[a-z]/, (first) => first.toUpperCase()))),
      count > 1 ? span("chip", `${count} times`) : null,
      profile ? span("chip hot", `${percent(cost, 1)} of the ${profile.unit}`) : null,
      span("why", prose(why)),
    ];
    const weight = html("span", { class: "cost", title: "Its cost, beside that of the first" }, bar);
    return html(
      "li",
      {},
      html("button", { tabindex: -1, onclick }, weight, span("place", place ?? "kernel"), span("what", what)),
    );
  };
  fill(byId("findings"), {}, findings.map(item));
  const first = byId("findings").querySelector("button");
  first?.removeAttribute("tabindex");
  first?.click();
  if (!first && profile) stepCostliest();
  scrollTo(0, 0);
  byId("findings").addEventListener("keydown", (event) => {
    const way = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
    if (!way) return;
    event.preventDefault();
    const button = event.target.closest("li")?.[way]?.firstChild;
    button?.focus();
    button?.click();
  });
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  repaint();
}

/** Canvases don't follow the theme by themselves. */
function repaint() {
  report.plots.forEach((plot) => plot.draw());
  Object.values(report.panes).forEach((pane) => pane.redraw());
}

function search(skip, direction) {
  const text = byId("search").value.toLowerCase();
  const found = text && findText(new Set([activePane, ...Object.values(report.panes)]), text, skip, direction);
  byId("search").setAttribute("aria-invalid", text !== "" && !found);
  if (found) activePane = found;
  else CSS.highlights.clear();
}

/** Goes to the costliest line of source, or from a line to the next costliest. */
function stepCostliest() {
  const { profile, selection } = report;
  if (!profile?.costliest.length) return;
  const rank = selection?.pane === "source" && wasCostliest === selection ? profile.costliest.indexOf(selection.row) : -1;
  report.follow("source", profile.costliest[(rank + 1) % profile.costliest.length]);
  wasCostliest = report.selection;
}

/** Goes to the nearest pass in a direction that changed something. */
function stepPass(direction) {
  const isShown = ({ changes }, index) => (changes != null || index === 0) && (index - report.pass) * direction > 0;
  const index = direction > 0 ? report.passes.findIndex(isShown) : report.passes.findLastIndex(isShown);
  if (index >= 0) report.choosePass(index, true);
}

const chosenName = () => (report.selection?.pane === "ir" && activePane.isCurrent ? report.selection.name : null);

function stepName(direction) {
  const { cursor } = activePane;
  const names = report.view[cursor].row == null ? [] : [...new Set(namesIn(activePane.lines[cursor]))];
  if (!names.length) return;
  const index = names.indexOf(chosenName());
  report.select("ir", cursor, names.at(index < 0 ? Math.min(direction, 0) : (index + direction) % names.length));
}

function nextUse() {
  const name = report.selection?.name;
  if (!name) return;
  const uses = report.stage.symbols.get(name).uses.map((row) => report.shownAt[row]);
  if (uses.length) report.follow("ir", uses.find((row) => row > report.panes.ir.cursor) ?? uses[0], name);
}

/** Follows the chosen use or a jump, or else goes on to the linked lines of the next pane. */
function enter() {
  const { id, cursor, lines } = activePane;
  const [name, label] = [chosenName(), id === "code" && lines[cursor].match(/ (\.L\w+)$/)?.[1]];
  if (name && report.shownAt[report.stage.symbols.get(name).row] !== cursor) return report.followName(cursor, name);
  if (label) return report.followLabel(cursor, label);
  report.select(id, cursor, name);
  const onward = id === "code" ? ["ir"] : ["code", "ir"];
  onward
    .map((id) => report.panes[id])
    .find((pane) => pane.linked.length)
    ?.focus();
}

function stepLinked(direction) {
  if (report.changed.length && activePane.id !== "code") return report.stepChange(direction);
  // From the findings, the lines to go through are those of the machine code, such as a finding's spills.
  const pane = byId("findings").contains(document.activeElement) && report.code ? report.panes.code : activePane;
  const row = pane.nextRun(pane.linked, direction);
  if (row === undefined) return;
  pane.mark(pane.linked, null, row);
  pane.showCursor();
}

const move = (rows) => activePane.pick(clamp(activePane.cursor + rows, 0, activePane.lines.length - 1));
const focusOn = (...selectors) =>
  selectors
    .map((selector) => document.querySelector(selector))
    .find(Boolean)
    ?.focus();

const PANE_KEYS = {
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  PageDown: () => move(activePane.pageRows),
  PageUp: () => move(-activePane.pageRows),
  Home: () => move(-Infinity),
  End: () => move(Infinity),
  Enter: enter,
};
const IR_KEYS = { ...PANE_KEYS, ArrowRight: () => stepName(1), ArrowLeft: () => stepName(-1) };
const PAGE_KEYS = {
  1: () => report.panes.source.focus(),
  2: () => report.panes.ir.focus(),
  3: () => report.panes.code.focus(),
  f: () => focusOn("#findings [aria-current]"),
  v: () => focusOn("#value button", "#value"),
  r: () => focusOn("#pressure .area"),
  g: () => focusOn("#flow"),
  h: stepCostliest,
  u: nextUse,
  n: () => stepLinked(1),
  p: () => stepLinked(-1),
  Backspace: () => report.trail.back(),
  "[": () => stepPass(-1),
  "]": () => stepPass(1),
  c: () => byId("changes").disabled || report.choosePass(report.pass, !report.withChanges),
  t: switchTheme,
  "/": () => byId("search").select(),
  "?": () => byId("keys").showModal(),
};

function press(event) {
  const isShortcut = (event.ctrlKey || event.altKey || event.metaKey) && !event.getModifierState("AltGraph");
  if (isShortcut || byId("keys").open || event.target.matches("#search")) return;
  const own = event.target !== activePane.scroller ? {} : activePane.id === "ir" ? IR_KEYS : PANE_KEYS;
  const action = own[event.key] ?? PAGE_KEYS[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

for (const pane of Object.values(report.panes)) pane.scroller.addEventListener("focus", () => (activePane = pane));
showHeader();
showFindings();
document.addEventListener("keydown", press);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
byId("theme").addEventListener("click", switchTheme);
byId("show-keys").addEventListener("click", () => byId("keys").showModal());
for (const [id, event, act] of [
  ["pass", "change", () => report.choosePass(Number(byId("pass").value), true)],
  ["changes", "change", () => report.choosePass(report.pass, byId("changes").checked)],
  ["next-change", "click", () => report.stepChange(1)],
]) {
  byId(id).addEventListener(event, () => {
    act();
    // The control would keep the keys for itself.
    report.panes.ir.focus();
  });
}
byId("search").addEventListener("input", () => search(0, 1));
byId("search").addEventListener("keydown", (event) => {
  if (event.key === "Enter") search(1, event.shiftKey ? -1 : 1);
  if (event.key === "Escape") activePane.focus();
});
