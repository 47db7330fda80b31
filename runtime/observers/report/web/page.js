// The headline, the whole run, and the choice of a kernel or of one launch.

const KERNEL_COLUMNS = {
  "launches": view => formatInteger(view.launches),
  "PEs used": view => formatInteger(view.pes_used),
  "cycles": view => formatInteger(view.cycles),
  "over the floor": formatBoundRatio,
  "time": view => formatPrefixed(view.seconds, "s"),
  "energy": view => formatPrefixed(total(view.energy_split), "J"),
};

const KERNELS_BESIDE_GPU = 10;

const counted = kernels.filter(kernel => kernel.view);
const timeline = new Timeline(pickLaunch);
const kernelRows = new Map(counted.map(kernel => [kernel, makeKernelRow(kernel)]));
let picked = {};

const launchesOf = kernel => launches.filter(launch => launch.kernel === kernel && !launch.hasFaulted);

function makeKernelRow(kernel) {
  const row = make(
    "tr",
    { tabindex: 0 },
    make("td", {}, swatch(hue(kernel.index)), kernel.name),
    ...makeFigureCells(KERNEL_COLUMNS, kernel.view),
    make("td", {}, makeBar(kernel.view.cycle_split, counted[0].view.cycles)),
  );
  row.addEventListener("click", () => pick(kernel));
  row.addEventListener("keydown", event => {
    if (event.key === "Enter") pick(kernel);
  });
  return row;
}

function showRun() {
  const { machine, totals } = data;
  document.title = `${data.title}: meshrun report`;
  byId("about").textContent = `${data.title} on ${machine.name}: ${machine.width} × ${machine.height} PEs at ${machine.clock_mhz} MHz`;
  showFigures(byId("totals"), {
    "simulated time": formatPrefixed(totals.seconds, "s"),
    "in kernels": formatPrefixed(totals.kernel_seconds, "s"),
    "in copies": formatPrefixed(totals.copy_seconds, "s"),
    "cycles, with overhead": formatInteger(totals.cycles),
    "energy": formatPrefixed(totals.energy_joules, "J"),
    "PEs used": formatInteger(totals.pes_used),
  });
  fillTable(byId("kernels"), ["kernel", ...Object.keys(KERNEL_COLUMNS), "where the cycles go"], kernelRows.values());
  byId("steps").replaceChildren(...data.advice.map(text => make("li", {}, text)));
  byId("advice").hidden = !data.advice.length;
  byId("kernels").hidden = !counted.length;
  byId("selection").hidden = !counted.length;
}

function showFault({ kernel, text, is_counted: isCounted }) {
  byId("verdict").textContent = `${kernel} faulted, in launch ${formatInteger(data.totals.launches)}.`;
  byId("proportion").textContent = isCounted ? "" : "Only its cycles up to the fault are known. They count in the whole run, and not for the kernel.";
  byId("fault").textContent = text;
  byId("fault").hidden = false;
}

// Describes the launches that the headline refers to, and their share of the run.
function describeProportion(view, launch) {
  const { totals } = data;
  const all = view.launches > 1 ? `its ${formatInteger(view.launches)} launches` : "its only launch";
  const subject = launch ? `launch ${formatInteger(launch.number)}` : all;
  const share = `${formatPercent(view.cycles / totals.launch_cycles)} of the cycles of all kernels`;
  const facts = [`This is about ${subject}, with ${share}.`];
  const copying = totals.copy_seconds / totals.seconds;
  if (copying >= 0.005) facts.push(`Copies and fills take ${formatPercent(Math.min(copying, 1))} of the simulated time.`);
  return facts.join(" ");
}

// A headline of another length must not move what the user has just clicked.
function showHeadline(view, launch) {
  const top = () => byId("run").getBoundingClientRect().top;
  const before = top();
  byId("verdict").textContent = view.verdict;
  byId("proportion").textContent = describeProportion(view, launch);
  if (picked.kernel) scrollBy(0, top() - before);
}

function listLaunches(kernel) {
  const option = launch => new Option(`launch ${formatInteger(launch.number)}: ${plural(launch.view.cycles, "cycle")}`, launch.number);
  const all = new Option(`all of its launches (${formatInteger(kernel.view.launches)})`, "");
  byId("launch").replaceChildren(all, ...launchesOf(kernel).filter(launch => launch.view).map(option));
}

// Compares the kernels with the most cycles, and the selection, with a GPU.
function compareWithGpu() {
  const subject = kernel => {
    const isPicked = kernel === picked.kernel;
    const launch = isPicked ? picked.launch : undefined;
    const name = launch ? `${kernel.name}, launch ${formatInteger(launch.number)}` : kernel.name;
    return { name, colour: hue(kernel.index), view: (launch ?? kernel).view, isPicked };
  };
  showGpu([...new Set([...counted.slice(0, KERNELS_BESIDE_GPU), picked.kernel])].map(subject));
}

// If `launch` is omitted, selects all launches of `kernel`.
function pick(kernel, launch) {
  const { view } = launch ?? kernel;
  if (kernel !== picked.kernel) listLaunches(kernel);
  if (!data.fault) showHeadline(view, launch);
  byId("launch").value = launch?.number ?? "";
  byId("kernel-name").textContent = kernel.name;
  byId("finding").textContent = view.verdict;
  byId("finding").hidden = !data.fault && !picked.kernel; // initially the same text is shown just above
  picked = { kernel, launch };
  kernelRows.forEach((row, owner) => row.setAttribute("aria-current", owner === kernel));
  timeline.mark(launch ? [launch] : launchesOf(kernel));
  showSummary(view);
  showRemarks(data.remarks[view.remarks]);
  compareWithGpu();
  showDetail(view);
}

function pickLaunch(launch) {
  if (launch.hasFaulted) {
    byId("fault").scrollIntoView({ block: "nearest" });
  } else if (launch.view) {
    pick(launch.kernel, launch);
  } else {
    pick(launch.kernel);
    byId("finding").append(` The page has no room for launch ${formatInteger(launch.number)} by itself, so this is about all.`);
  }
}

function showPage() {
  showRun();
  byId("verdict").textContent = "The program launched no kernel.";
  if (data.fault) showFault(data.fault);
  if (!counted.length) return;
  pick(counted[0]);
  byId("launch").addEventListener("change", ({ target }) => {
    pick(picked.kernel, launches.find(launch => String(launch.number) === target.value));
  });
  new ResizeObserver(compareWithGpu).observe(byId("roofline").parentElement);
  darkTheme.addEventListener("change", () => showDetail((picked.launch ?? picked.kernel).view));
}

showPage();
