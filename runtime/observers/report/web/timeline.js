// The timeline: a lane of launches above a lane of copies, and one for the ports of any off-wafer memory.

const LANE_TOP = 8;
const LANE_PITCH = 32;
const BAR_HEIGHT = 26;
const THINNEST_BAR = 3;
const PICK_PIXELS = 8; // maximum distance from the pointer to a selected bar
const TICK_GAP = 16; // between the labels of ticks

// Returns tick times between `start` and `end`, whose labels are distinct and do not overlap in `width` pixels.
function computeTicks(start, end, width, widthOf) {
  for (let unit = 10 ** Math.floor(Math.log10((end - start) / 12)); ; unit *= 10) {
    for (const step of [unit, 2 * unit, 5 * unit]) {
      const found = [];
      for (let count = Math.ceil(start / step); count * step <= end; count++) {
        found.push({ seconds: count * step, label: formatTime(count * step, step) });
      }
      const spacing = (width * step) / (end - start);
      const fits = ({ label }) => Math.max(widthOf(label), 50) + TICK_GAP <= spacing;
      if (found.length < 2 || found.every(fits)) return found;
    }
  }
}

class Timeline {
  canvas = byId("timeline");
  seconds = data.totals.seconds || 1;
  cycle = 1e-6 / data.machine.clock_mhz; // in seconds
  viewport = new Viewport((10 * this.cycle) / this.seconds);
  owners = [[], [], []]; // for each lane, the bar that was drawn last in each column of pixels
  chosen = new Set();

  constructor(onPick) {
    const pick = point => {
      const found = this.barAt(point);
      if (found?.kernel) onPick(found);
    };
    this.canvas.classList.toggle("three-lanes", offwaferTransfers.length > 0);
    this.viewport.listeners.push(() => this.draw());
    new Gestures(this.canvas, this.viewport, point => this.describe(this.barAt(point)), pick);
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    darkTheme.addEventListener("change", () => this.draw());
    byId("timeline-buttons").append(...this.viewport.buttons());
    if (launches.length) byId("timeline-buttons").append(makeButton({}, () => this.fitChosen(), "Show picked"));
  }

  mark(chosen) {
    this.chosen = new Set(chosen);
    this.draw();
  }

  fitChosen() {
    const bars = this.chosen.size ? [...this.chosen] : launches;
    const start = bars[0].start / this.seconds;
    const length = bars.at(-1).end / this.seconds - start;
    this.viewport.show(start - 0.1 * length, 0, 1.2 * length);
  }

  pixelOf(seconds) {
    return ((seconds / this.seconds - this.viewport.x) / this.viewport.span) * this.width;
  }

  // Thin bars are drawn last, so that wide ones do not hide them. Among thin bars, the longest is drawn last.
  layOut(bars) {
    const wide = [];
    const thin = [];
    for (const subject of bars) {
      const start = this.pixelOf(subject.start);
      const end = this.pixelOf(subject.end);
      if (end < 0 || start > this.width) continue;
      const left = clamp(Math.floor(start), 0, this.width - THINNEST_BAR);
      const size = Math.min(Math.floor(end) - 1, this.width) - left;
      const kind = size > THINNEST_BAR ? wide : thin;
      kind.push({ subject, left, size: Math.max(size, THINNEST_BAR), length: end - start });
    }
    return [...wide, ...thin.sort((one, other) => one.length - other.length)];
  }

  drawTicks(context) {
    const start = this.viewport.x * this.seconds;
    const end = start + this.viewport.span * this.seconds;
    const widthOf = label => context.measureText(label).width;
    const bottom = this.canvas.clientHeight;
    for (const { seconds, label } of computeTicks(start, end, this.width, widthOf)) {
      const x = Math.floor(this.pixelOf(seconds));
      context.fillStyle = themed("line");
      context.fillRect(x, 0, 1, bottom);
      context.fillStyle = themed("faint");
      if (x + 4 + widthOf(label) <= this.width) context.fillText(label, x + 4, bottom - 4);
    }
  }

  drawLane(context, lane, bars, styleOf) {
    const top = LANE_TOP + lane * LANE_PITCH;
    const markColour = themed("ink");
    this.owners[lane] = new Array(this.width);
    for (const { subject, left, size } of this.layOut(bars)) {
      const { colour, label, ink } = styleOf(subject);
      this.owners[lane].fill(subject, left, left + size);
      context.fillStyle = colour;
      context.fillRect(left, top, size, BAR_HEIGHT);
      context.fillStyle = ink;
      if (size > 24 && context.measureText(label).width < size - 12) context.fillText(label, left + 6, top + 17);
      context.fillStyle = markColour;
      if (this.chosen.has(subject)) context.fillRect(left, top - 6, size, 3);
    }
  }

  draw() {
    this.width = this.canvas.clientWidth;
    if (!this.width) return;
    const context = prepareContext(this.canvas);
    const [lightness, onHue, grey, pink, ink] = ["hue-lightness", "on-hue", "grey", "pink", "ink"].map(themed);
    const launchStyle = ({ kernel, hasFaulted }) => ({
      colour: hasFaulted ? ink : hue(kernel.index, lightness),
      label: hasFaulted ? `${kernel.name} faulted` : kernel.name,
      ink: onHue,
    });
    this.drawTicks(context);
    this.drawLane(context, 0, launches, launchStyle);
    this.drawLane(context, 1, copies, copy => ({ colour: grey, label: copy.name, ink }));
    this.drawLane(context, 2, offwaferTransfers, transfer => ({ colour: pink, label: transfer.name, ink: onHue }));
  }

  // Returns the bar drawn at (x, y), or else the nearest one.
  barAt({ x, y }) {
    const lane = Math.max(Math.floor((y - LANE_TOP) / LANE_PITCH), 0);
    const owners = this.owners[lane] ?? [];
    const column = Math.floor(x);
    for (let distance = 0; distance <= PICK_PIXELS; distance++) {
      const found = owners[column - distance] ?? owners[column + distance];
      if (found) return found;
    }
    return undefined;
  }

  describe(found) {
    if (!found) return "";
    const length = found.end - found.start;
    const lines = [];
    if (found.kernel) {
      lines.push(`${found.kernel.name}, launch ${formatInteger(found.number)}${found.hasFaulted ? ", which faulted" : ""}`);
    } else {
      lines.push(`${found.name}, ${formatPrefixed(found.bytes, "B")}`);
    }
    if (found.merged > 1) lines.push(`the longest of ${formatInteger(found.merged)} that this bar stands for`);
    lines.push(`${formatPrefixed(length, "s")} from ${formatTime(found.start, Math.max(length, this.cycle) / 10)}`);
    return lines.join("\n");
  }
}
