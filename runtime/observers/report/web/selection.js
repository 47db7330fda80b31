// Details of the selected launches, all computed from their view.

const RAMPS = { up: "up from the core", down: "down to the core" };

function describeShape(view) {
  const lead = view.shapes > 1 ? `Of ${view.shapes} shapes, that with the most PEs has grid` : "Grid";
  return `${lead} ${formatShape(view.grid)} and block ${formatShape(view.block)}, in ${plural(view.waves, "wave")}.`;
}

function describeBusiestLink(view) {
  const { pe, port, words } = view.busiest_link;
  if (!words) return "Its own code sends no word off a PE.";
  const peName = `PE (${pe.join(", ")})`;
  const name = port in RAMPS ? `the ramp ${RAMPS[port]} of ${peName}` : `the link ${port} from ${peName}`;
  const when = view.launches > 1 && view.link_is_summed ? "in all" : "in one launch";
  return `The busiest port is ${name}, with ${plural(words, "word")} ${when}.`;
}

function formatBoundRatio(view) {
  const times = view.cycles / view.floor_cycles;
  return `${times < 10 ? times.toFixed(1) : formatInteger(times)} ×`;
}

function describeLowerBound(view) {
  return `By its floating-point arithmetic and the way that its data must go, no mapping on these PEs could take under ${plural(view.floor_cycles, "cycle")}.`;
}

function showRemarks(remarks) {
  const row = ([sourceLocation, buffer, wordHops, sentences]) => make(
    "tr",
    {},
    make("td", {}, sourceLocation.split("/").at(-1)),
    make("td", { class: "words" }, buffer),
    make("td", { "data-name": "word-hops" }, formatInteger(wordHops)),
    make("td", { class: "words" }, ...sentences.map(sentence => make("div", {}, sentence))),
  );
  fillTable(byId("remarks"), ["line", "buffer", "word-hops", "what happened"], remarks.map(row));
  byId("accesses").hidden = !remarks.length;
}

function showSummary(view) {
  showFigures(byId("figures"), {
    "time": formatPrefixed(view.seconds, "s"),
    "cycles": formatInteger(view.cycles),
    "over the floor": formatBoundRatio(view),
    "cycles of overhead": formatInteger(view.overhead_cycles),
    "arithmetic": formatPrefixed(view.flops / view.seconds, "FLOP/s"),
    "PEs used": formatInteger(view.pes_used),
  });
  byId("splits").replaceChildren(
    makeBreakdown("Cycles", view.cycle_split, formatInteger),
    makeBreakdown("Energy", view.energy_split, joules => formatPrefixed(joules, "J")),
    makeBreakdown("Word-hops", view.word_hops, formatPrefixed),
  );
  const memory = `The fullest PE holds ${formatInteger(view.sram_bytes)} of ${formatInteger(data.machine.sram_bytes)} bytes.`;
  byId("facts").textContent = [describeLowerBound(view), describeShape(view), memory, describeBusiestLink(view)].join(" ");
}

function showDetail(view) {
  const detail = data.details[view.detail];
  byId("detail").hidden = !detail;
  byId("no-detail").hidden = Boolean(detail);
  byId("no-detail").textContent = data.is_profiled
    ? "The maps and the source are kept only for the longest kernels and launches, to keep the page small."
    : "For maps, routes and the cost of each line, make the device with Device(profile=True).";
  if (!detail) return;
  showSource(view, detail.lines);
  showRoutes(data.routes[detail.routes]);
  showMaps(view, detail.maps);
}
