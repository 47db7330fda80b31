// The maps: the block regions on the wafer, and three heat maps of the PEs in use.

const HEAT_MAPS = {
  activity: { title: "Activity", meaning: "of cycles at work" },
  stalls: { title: "Stalls", meaning: "of cycles waiting" },
  links: { title: "Link load", meaning: "use of the PE's busiest port" },
};
const STEPS = 255;
const FEWEST_PES_ACROSS = 6;
const GRID_FROM_PIXELS = 6; // PEs of this size get lines between them

async function decompress(text) {
  const bytes = Uint8Array.from(atob(text), letter => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

// Returns a pixel value for each step of `ramp`. Step 0 is transparent.
function makePalette(ramp) {
  const context = make("canvas", { width: STEPS + 1, height: 1 }).getContext("2d");
  const gradient = context.createLinearGradient(0, 0, STEPS + 1, 0);
  const stops = themed(ramp).split(",");
  stops.forEach((colour, index) => gradient.addColorStop(index / (stops.length - 1), colour));
  context.fillStyle = gradient;
  context.fillRect(1, 0, STEPS, 1);
  return new Uint32Array(context.getImageData(0, 0, STEPS + 1, 1).data.buffer);
}

// A pixel for each PE.
class Picture {
  constructor(steps, [width, height], ramp) {
    Object.assign(this, { steps, width, height });
    const colours = makePalette(ramp);
    const pixels = new ImageData(width, height);
    new Uint32Array(pixels.data.buffer).set(Uint32Array.from(steps, step => colours[step]));
    this.image = make("canvas", { width, height });
    this.image.getContext("2d").putImageData(pixels, 0, 0);
  }

  stepAt(x, y) {
    return x < this.width && y < this.height ? this.steps[y * this.width + x] : 0;
  }
}

// A square canvas with a rectangle of PEs at its centre. The picture fills that from its corner.
class MapPanel {
  decorate = () => {};

  constructor(title, [width, height], picture, viewport, describe) {
    Object.assign(this, { title, width, height, picture, viewport, describe });
    this.side = Math.max(width, height);
    this.canvas = make("canvas", { role: "img", "aria-label": title });
    viewport.listeners.push(() => this.draw());
    new Gestures(this.canvas, viewport, point => this.tipAt(point));
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  // The square that is in view, in PEs.
  get seen() {
    const { x, y, span } = this.viewport;
    return {
      left: x * this.side - (this.side - this.width) / 2,
      top: y * this.side - (this.side - this.height) / 2,
      side: span * this.side,
    };
  }

  get pePixels() {
    return this.canvas.clientWidth / this.seen.side;
  }

  // Converts a rectangle of PEs to pixels.
  toPixels(x, y, width, height) {
    const { left, top } = this.seen;
    return [x - left, y - top, width, height].map(pes => pes * this.pePixels);
  }

  tipAt(point) {
    const x = Math.floor(this.seen.left + point.x / this.pePixels);
    const y = Math.floor(this.seen.top + point.y / this.pePixels);
    const isOutside = x < 0 || y < 0 || x >= this.width || y >= this.height;
    return isOutside ? "" : `PE (${x}, ${y})\n${this.describe(this.picture.stepAt(x, y))}`;
  }

  drawGrid(context) {
    const thickness = 1 / this.pePixels;
    context.fillStyle = `${themed("map")}60`;
    for (let x = 1; x < this.width; x++) context.fillRect(...this.toPixels(x, 0, thickness, this.height));
    for (let y = 1; y < this.height; y++) context.fillRect(...this.toPixels(0, y, this.width, thickness));
  }

  draw() {
    if (!this.canvas.clientWidth) return;
    const context = prepareContext(this.canvas);
    context.fillStyle = themed("wafer");
    context.fillRect(...this.toPixels(0, 0, this.width, this.height));
    context.drawImage(this.picture.image, ...this.toPixels(0, 0, this.picture.width, this.picture.height));
    if (this.pePixels >= GRID_FROM_PIXELS) this.drawGrid(context);
    this.decorate(context);
  }

  figure(...legend) {
    return make("figure", {}, make("h3", {}, this.title), this.canvas, ...legend);
  }
}

const viewportFor = size => new Viewport(FEWEST_PES_ACROSS / Math.max(...size));
const legendLine = (...children) => make("div", { class: "legend" }, ...children);

async function makeHeatPanel(maps, key, viewport) {
  const { title, meaning } = HEAT_MAPS[key];
  const { most, data: packed } = maps[key];
  const picture = new Picture(await decompress(packed), maps.size, key);
  const describe = step => `about ${formatPercent((most * step) / STEPS)} ${meaning}`;
  const panel = new MapPanel(title, maps.size, picture, viewport, describe);
  const ramp = make("div", { class: "ramp", style: `background:linear-gradient(90deg,var(--${key}))` });
  const ends = ["0", meaning, formatPercent(most)].map(text => make("span", {}, text));
  return { panel, figure: panel.figure(ramp, legendLine(...ends)) };
}

function markBusiestLink({ panel, figure }, { pe, port }) {
  panel.decorate = context => {
    const [left, top, size] = panel.toPixels(...pe, 1, 1);
    context.arc(left + size / 2, top + size / 2, Math.max(0.4 * size, 7), 0, 2 * Math.PI);
    for (const [colour, thickness] of [["card", 5], ["alarm", 2.5]]) {
      context.strokeStyle = themed(colour);
      context.lineWidth = thickness;
      context.stroke();
    }
  };
  const text = `the busiest port: ${port} at PE (${pe.join(", ")})`;
  figure.append(legendLine(make("span", {}, make("span", { class: "ring" }), text)));
}

// The figure outlines the PEs that are visible in the panel `heat`.
async function makeWaferFigure(blocks, threads, heat) {
  const size = [data.machine.width, data.machine.height];
  const picture = new Picture(await decompress(blocks.data), blocks.size, "blocks");
  const panel = new MapPanel("The wafer", size, picture, viewportFor(size), step => (step ? "holds a thread" : "holds no thread"));
  panel.decorate = context => {
    const { left, top, side } = heat.seen;
    const x = Math.max(left, 0);
    const y = Math.max(top, 0);
    const width = Math.max(Math.min(left + side, heat.width) - x, 0);
    const height = Math.max(Math.min(top + side, heat.height) - y, 0);
    context.strokeStyle = themed("outline");
    context.strokeRect(...panel.toPixels(x, y, width, height));
  };
  heat.viewport.listeners.push(() => panel.draw());
  const note = `${plural(blocks.blocks, "block")} of ${plural(threads, "thread")} at a time; the outline is what the heat maps show`;
  return panel.figure(legendLine(note));
}

let latestMaps; // decompression is asynchronous, so other maps may be requested meanwhile

async function showMaps(view, maps) {
  const request = (latestMaps = Symbol());
  const viewport = viewportFor(maps.size);
  const heats = await Promise.all(Object.keys(HEAT_MAPS).map(key => makeHeatPanel(maps, key, viewport)));
  const links = heats.at(-1);
  const wafer = await makeWaferFigure(maps.blocks, view.pes_used / maps.blocks.blocks, links.panel);
  if (request !== latestMaps) return;
  if (view.busiest_link.words) markBusiestLink(links, view.busiest_link);
  byId("maps").replaceChildren(wafer, ...heats.map(heat => heat.figure));
  byId("map-buttons").replaceChildren(...viewport.buttons());
}
