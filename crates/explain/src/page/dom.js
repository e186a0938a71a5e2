// Makes elements. Text only ever becomes text nodes, so nothing in a kernel can become markup.

const byId = (id) => document.getElementById(id);
const readData = (name) => JSON.parse(byId(`data-${name}`).textContent);

/** Properties that start with "on" are listeners; the others, and the children, are left out if they are null. */
function fill(node, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child != null) node.append(child);
  return node;
}

const html = (tag, properties = {}, ...children) => fill(document.createElement(tag), properties, children);
const svg = (tag, properties = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);
const span = (className, ...children) => html("span", { class: className }, ...children);

/** A sentence in which backticks mark code. */
const prose = (text) => text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const clamp = (number, least, most) => Math.max(least, Math.min(most, number));
const largest = (numbers) => numbers.reduce((most, number) => Math.max(most, number), 0);
const sorted = (numbers) => [...new Set(numbers)].sort((a, b) => a - b);

/** Those of some ascending numbers that don't follow on from the one before. */
const runStarts = (rows) => rows.filter((row, index) => rows[index - 1] !== row - 1);

/** The part of an element between two offsets in its text. */
function rangeIn(element, start, end) {
  const [range, nodes] = [new Range(), document.createTreeWalker(element, NodeFilter.SHOW_TEXT)];
  for (let offset = 0, node; offset < end && (node = nodes.nextNode()); offset += node.length) {
    if (offset <= start) range.setStart(node, Math.min(start - offset, node.length));
    range.setEnd(node, Math.min(end - offset, node.length));
  }
  return range;
}

/** From each key to the indices of the items for which `keysOf` gives it. */
function invert(items, keysOf) {
  const indices = new Map();
  items.forEach((item, index) => {
    for (const key of keysOf(item, index)) {
      if (key != null) indices.get(key)?.push(index) ?? indices.set(key, [index]);
    }
  });
  return indices;
}

/** Clears a canvas and fits it to its box, so that it is drawn on in CSS pixels. */
function surface(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  const colour = (name) => {
    canvas.style.color = `var(--${name})`;
    return getComputedStyle(canvas).color;
  };
  return { context, width, height, colour };
}
