// The source, with what each line cost. The costs that belong to no line follow, so that all add up to the bars.

const NO_COST = { cycles: {}, word_hops: 0 };
const MIN_CYCLES = 1e-6; // smaller values are rounding errors

function formatCycles(cycles) {
  if (cycles < MIN_CYCLES) return "";
  return cycles < 10 ? String(Number(cycles.toPrecision(2))) : formatInteger(cycles);
}

function makeListingRow(classes, cycles, costBar, hops, number, text) {
  const cell = (name, content) => make("span", { class: name }, content);
  const cells = [cell("cycles", cycles), costBar, cell("hops", hops), cell("number", number), cell("text", text)];
  return make("div", { class: ["line", ...classes].join(" ") }, ...cells);
}

function makeCostRow(cost, fullBar, number, text, isAfterGap = false) {
  const cycles = total(cost.cycles);
  const classes = [];
  if (!cycles && !cost.word_hops) classes.push("quiet");
  if (isAfterGap) classes.push("after-gap");
  const hops = cost.word_hops ? formatPrefixed(cost.word_hops) : "";
  return makeListingRow(classes, formatCycles(cycles), makeBar(cost.cycles, fullBar), hops, number, text);
}

function makeFileRows(source, lines, fullBar) {
  const costs = new Map(lines.map(line => [line.number, line]));
  const shown = new Set();
  for (const number of costs.keys()) {
    for (let offset = -data.context_lines; offset <= data.context_lines; offset++) shown.add(number + offset);
  }
  const numbers = [...shown].filter(number => number in source.texts || costs.has(number)).sort((a, b) => a - b);
  const row = (number, index) => {
    const isAfterGap = index > 0 && !shown.has(number - 1);
    return makeCostRow(costs.get(number) ?? NO_COST, fullBar, number || "", source.texts[number] ?? "(no one line)", isAfterGap);
  };
  return [make("h3", {}, source.name), ...numbers.map(row)];
}

function getUnattributedCosts(view, lines) {
  const costs = [];
  for (const [part, cycles] of Object.entries(view.cycle_split)) {
    const rest = cycles - sum(lines.map(line => line.cycles[part] ?? 0));
    if (rest > MIN_CYCLES * view.cycles) costs.push({ ...NO_COST, cycles: { [part]: rest }, name: PARTS[part].name });
  }
  const hops = total(view.word_hops) - sum(lines.map(line => line.word_hops));
  if (hops > 0) costs.push({ ...NO_COST, word_hops: hops, name: "traffic of layout moves, multicasts and reductions" });
  return costs;
}

function showSource(view, lines) {
  const others = getUnattributedCosts(view, lines);
  const fullBar = Math.max(...[...lines, ...others].map(cost => total(cost.cycles)));
  const rows = [makeListingRow(["titles"], "cycles", make("span"), "word-hops", "line", "")];
  for (const source of new Set(lines.map(line => line.source))) {
    rows.push(...makeFileRows(data.sources[source], lines.filter(line => line.source === source), fullBar));
  }
  if (others.length) {
    rows.push(make("h3", {}, "On no line"), ...others.map(cost => makeCostRow(cost, fullBar, "", cost.name)));
  }
  byId("sources").replaceChildren(...rows);
}
