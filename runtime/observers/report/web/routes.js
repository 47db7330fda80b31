// The static routes in the corner of a block. Each PE is a square with its thread's index at the top left. The routes
// cross it to the right of that index and below it, each color in a lane of its own.

const PE_PITCH = 88;
const PE_MARGIN = 5;
const LANES_CENTRE = 62;
const LANES_WIDTH = 30;
const WIDEST_LANE = 8;
const COLOURS_AT_FIRST = 6;

function makePeSquare([x, y, thread]) {
  const left = x * PE_PITCH + PE_MARGIN;
  const top = y * PE_PITCH + PE_MARGIN;
  const side = PE_PITCH - 2 * PE_MARGIN;
  return [
    makeSvg("rect", { x: left, y: top, width: side, height: side, rx: 7 }),
    makeSvg("text", { x: left + 4, y: top + 14 }, thread),
  ];
}

// A line from one PE to the next, with an arrowhead halfway.
function makeLinkPath(toPixels, [x, y, toX, toY]) {
  const east = toX - x;
  const south = toY - y;
  const tipX = toPixels(x) + (east * PE_PITCH) / 2;
  const tipY = toPixels(y) + (south * PE_PITCH) / 2;
  const barb = side => `${tipX - 5 * east + 3 * side * south} ${tipY - 5 * south + 3 * side * east}`;
  return `M${toPixels(x)} ${toPixels(y)}L${toPixels(toX)} ${toPixels(toY)}M${barb(1)}L${tipX} ${tipY}L${barb(-1)}`;
}

function makeColorRoutes({ colour, links, senders, receivers }, offset) {
  const toPixels = pe => pe * PE_PITCH + LANES_CENTRE + offset;
  const mark = (role, radius) => ([x, y]) => makeSvg("circle", { class: role, cx: toPixels(x), cy: toPixels(y), r: radius });
  return makeSvg(
    "g",
    { style: `stroke:${hue(colour)};fill:${hue(colour)}` },
    makeSvg("path", { d: links.map(link => makeLinkPath(toPixels, link)).join("") }),
    ...receivers.map(mark("receiver", 4)),
    ...senders.map(mark("sender", 2)),
  );
}

function drawRoutes({ size, threads }, colours) {
  const [width, height] = size.map(pes => pes * PE_PITCH);
  const laneWidth = Math.min(LANES_WIDTH / colours.length, WIDEST_LANE);
  const lanes = colours.map((colour, lane) => makeColorRoutes(colour, laneWidth * (lane - (colours.length - 1) / 2)));
  byId("routes").replaceChildren();
  populateNode(byId("routes"), { width, height }, [...threads.flatMap(makePeSquare), ...lanes]);
}

function describeRoutes({ size, rectangle, colours }) {
  if (!colours.length) return "This kernel uses no static channel.";
  const subject = size.join() === rectangle.join() ? "A block" : `The first ${size.join(" × ")} PEs of a block`;
  return `${subject}, with their threads' numbers. A dot sends and a ring receives. Click a colour to show or hide it.`;
}

function showRoutes(routes) {
  const { colours } = routes;
  const stride = Math.ceil(colours.length / COLOURS_AT_FIRST);
  const shown = new Set(colours.filter((_, index) => index % stride === 0));
  const draw = () => drawRoutes(routes, colours.filter(colour => shown.has(colour)));

  function toggle(colour, node) {
    if (!shown.delete(colour)) shown.add(colour);
    node.setAttribute("aria-pressed", shown.has(colour));
    draw();
  }

  const colourButton = colour => makeButton(
    { "aria-pressed": shown.has(colour) },
    event => toggle(colour, event.currentTarget),
    swatch(hue(colour.colour)),
    `${colour.colour}: ${colour.channels.join(", ")}`,
  );
  byId("routes-note").textContent = describeRoutes(routes);
  byId("colours").replaceChildren(...colours.map(colourButton));
  byId("routes").parentElement.hidden = !colours.length;
  draw();
}
