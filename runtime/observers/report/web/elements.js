// DOM elements and colors. A string only ever becomes a text node, so nothing that a user wrote can become markup.

const byId = id => document.getElementById(id);

// The name and the color of each category of a breakdown.
const PARTS = {
  compute: { name: "compute", colour: "green" },
  channel: { name: "channels", colour: "blue" },
  memory: { name: "remote memory", colour: "orange" },
  barrier: { name: "barriers", colour: "purple" },
  link: { name: "congestion", colour: "red" },
  layout_move: { name: "layout moves", colour: "yellow" },
  multicast: { name: "multicast", colour: "cyan" },
  reduction: { name: "reduction", colour: "lime" },
  offwafer: { name: "off-wafer memory", colour: "pink" },
  idle: { name: "idle", colour: "grey" },
  sram: { name: "SRAM", colour: "yellow" },
  fabric: { name: "fabric", colour: "blue" },
  message: { name: "messages", colour: "purple" },
  shared: { name: "shared memory", colour: "yellow" },
  global: { name: "global memory", colour: "orange" },
};

const GOLDEN_ANGLE = 137.508; // hues separated by this angle never repeat
const darkTheme = matchMedia("(prefers-color-scheme: dark)");

const themed = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const hue = (index, lightness = "var(--hue-lightness)") => `hsl(${(205 + index * GOLDEN_ANGLE) % 360} 75% ${lightness})`;
const partColour = part => `var(--${PARTS[part].colour})`;

function populateNode(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

const make = (tag, attributes = {}, ...children) => populateNode(document.createElement(tag), attributes, children);

function makeSvg(tag, attributes = {}, ...children) {
  return populateNode(document.createElementNS(byId("routes").namespaceURI, tag), attributes, children);
}

function makeButton(attributes, onClick, ...children) {
  const node = make("button", { type: "button", ...attributes }, ...children);
  node.addEventListener("click", onClick);
  return node;
}

const swatch = colour => make("span", { class: "swatch", style: `background:${colour}` });

// `figures` maps each name to its text.
function showFigures(list, figures) {
  const figure = ([name, text]) => make("div", {}, make("dt", {}, name), make("dd", {}, text));
  list.replaceChildren(...Object.entries(figures).map(figure));
}

// `columns` maps each name to a function that formats a view. A narrow screen shows the name beside the text.
function makeFigureCells(columns, view) {
  return Object.entries(columns).map(([name, textOf]) => make("td", { "data-name": name }, textOf(view)));
}

function fillTable(table, titles, rows) {
  const head = make("tr", {}, ...titles.map(title => make("th", {}, title)));
  table.replaceChildren(make("thead", {}, head), make("tbody", {}, ...rows));
}

// Returns a stacked bar, which is full when `parts` sum to `full`.
function makeBar(parts, full = total(parts)) {
  const piece = ([part, value]) => make("div", {
    style: `width:${(100 * value) / full}%;background:${partColour(part)}`,
    title: `${PARTS[part].name}: ${formatPrefixed(value)}`,
  });
  return make("div", { class: "bar" }, ...Object.entries(parts).filter(([, value]) => value > 0).map(piece));
}

// Returns a stacked bar with its title and its legend.
function makeBreakdown(title, parts, format) {
  const full = total(parts);
  const visible = Object.entries(parts).filter(([, value]) => value > full / 500);
  const key = ([part, value]) => make("span", {}, swatch(partColour(part)), `${PARTS[part].name} ${formatPercent(value / full)}`);
  const legend = make("div", { class: "legend" }, ...visible.map(key));
  return make("div", {}, make("h3", {}, `${title}: ${format(full)}`), makeBar(parts), legend);
}

// Clears `canvas`, and returns a 2-D context that draws in CSS pixels.
function prepareContext(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.imageSmoothingEnabled = false;
  context.font = "11px sans-serif";
  return context;
}
