// Comparison with a GPU: a roofline, and each kernel's lower bound on time from the GPU's specification.

const PLOT = { height: 300, left: 62, right: 12, top: 26, bottom: 40 };
const MIN_TICK_PITCH = 44; // in pixels
const GPU_LIMITS = { flops: "arithmetic", bytes: "memory bus" };

const GPU_COLUMNS = {
  "on the mesh": view => formatPrefixed(view.seconds, "s"),
  "GPU, at least": view => formatPrefixed(view.gpu_bound.seconds, "s"),
  "with a warm cache": view => formatPrefixed(view.gpu_bound.warm_seconds, "s"),
  "GPU's limit": view => (view.gpu_bound.seconds ? GPU_LIMITS[view.gpu_bound.limit] : "none"),
};

const gpuPeak = data.gpu.fp32_tflop_s * 1e12;
const gpuBandwidth = data.gpu.memory_gb_s * 1e9;
const gpuRidge = gpuPeak / gpuBandwidth; // flops per byte above which a kernel is compute-bound
const meshPeak = data.peak_flops * data.machine.width * data.machine.height * data.machine.clock_mhz * 1e6;

// A logarithmic axis between two pixel positions. It spans the powers of ten that enclose all the values.
class LogAxis {
  constructor(values, from, to) {
    Object.assign(this, { from, to });
    this.low = Math.floor(Math.log10(Math.min(...values) / 1.5));
    this.high = Math.ceil(Math.log10(Math.max(...values) * 1.5));
  }

  at(value) {
    return this.from + ((Math.log10(value) - this.low) / (this.high - this.low)) * (this.to - this.from);
  }

  get ticks() {
    const stride = Math.ceil(((this.high - this.low) * MIN_TICK_PITCH) / Math.abs(this.to - this.from));
    const values = [];
    for (let power = this.low; power <= this.high; power += stride) values.push(10 ** power);
    return values;
  }
}

function makeRooflineAxes(across, up) {
  const label = (x, y, anchor, text) => makeSvg("text", { x, y, "text-anchor": anchor }, text);
  const column = value => [
    makeSvg("path", { class: "grid", d: `M${across.at(value)} ${up.from}V${up.to}` }),
    label(across.at(value), up.from + 15, "middle", value < 1 ? Number(value.toPrecision(1)) : formatPrefixed(value)),
  ];
  const row = value => [
    makeSvg("path", { class: "grid", d: `M${across.from} ${up.at(value)}H${across.to}` }),
    label(across.from - 6, up.at(value) + 4, "end", formatPrefixed(value)),
  ];
  return [
    ...across.ticks.flatMap(column),
    ...up.ticks.flatMap(row),
    label((across.from + across.to) / 2, PLOT.height - 6, "middle", "flops for each byte touched"),
    label(across.from - 6, 11, "end", "FLOP/s"),
  ];
}

function makeRooflineRoofs(across, up) {
  const leastIntensity = Math.max(10 ** across.low, 10 ** up.low / gpuBandwidth);
  const foot = `${across.at(leastIntensity)} ${up.at(leastIntensity * gpuBandwidth)}`;
  const name = (peak, text) => makeSvg("text", { x: across.to - 4, y: up.at(peak) - 5, "text-anchor": "end" }, text);
  return [
    makeSvg("path", { class: "roof", d: `M${foot}L${across.at(gpuRidge)} ${up.at(gpuPeak)}H${across.to}` }),
    makeSvg("path", { class: "roof mesh", d: `M${across.from} ${up.at(meshPeak)}H${across.to}` }),
    name(gpuPeak, data.gpu.name),
    name(meshPeak, `all of ${data.machine.name}, in single precision`),
  ];
}

// `subjects` have a name, a color, a view and `isPicked`. One with no flops or no bytes cannot be plotted on log axes.
function drawRoofline(subjects) {
  const svg = byId("roofline");
  const points = subjects
    .filter(({ view }) => view.flops && view.touched_bytes)
    .map(({ view, ...rest }) => ({ ...rest, intensity: view.flops / view.touched_bytes, rate: view.flops / view.seconds }));
  const intensities = [gpuRidge / 10, gpuRidge * 10, ...points.map(point => point.intensity)];
  const rates = [gpuBandwidth * Math.min(...intensities), gpuPeak, 2 * meshPeak, ...points.map(point => point.rate)];
  const across = new LogAxis(intensities, PLOT.left, svg.clientWidth - PLOT.right);
  const up = new LogAxis(rates, PLOT.height - PLOT.bottom, PLOT.top);
  const dot = ({ name, colour, isPicked, intensity, rate }) => makeSvg(
    "circle",
    { cx: across.at(intensity), cy: up.at(rate), r: 6, style: `fill:${colour}`, class: isPicked ? "picked" : "" },
    makeSvg("title", {}, `${name}: ${formatPrefixed(rate, "FLOP/s")} at ${Number(intensity.toPrecision(3))} flops a byte`),
  );
  svg.replaceChildren(...makeRooflineAxes(across, up), ...makeRooflineRoofs(across, up), ...points.map(dot));
  byId("off-roofline").hidden = points.length === subjects.length;
}

function showGpu(subjects) {
  const row = ({ name, colour, view, isPicked }) => make(
    "tr",
    { "aria-current": isPicked },
    make("td", {}, swatch(colour), name),
    ...makeFigureCells(GPU_COLUMNS, view),
  );
  const rates = `${formatPrefixed(gpuPeak, "FLOP/s")} and ${formatPrefixed(gpuBandwidth, "B/s")}`;
  byId("gpu-name").textContent = `${data.gpu.name} (${rates})`;
  fillTable(byId("gpu-times"), ["kernel", ...Object.keys(GPU_COLUMNS)], subjects.map(row));
  drawRoofline(subjects);
}
