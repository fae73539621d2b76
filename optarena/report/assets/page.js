// Draws the charts: those in view first, then the rest while the page is idle.
const { labels, templates, figures } = JSON.parse(document.getElementById("chart-data").text);
const tooltip = document.getElementById("tooltip");
const waiting = new Set(document.querySelectorAll(".chart"));
const visible = new Set();
const views = new Map();
const pinned = new Set();
const compiled = [];
let focus = [];

function showTip(event, text) {
  tooltip.hidden = !text;
  if (!text) return;
  tooltip.textContent = text;
  const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20);
  const top = Math.min(event.clientY + 14, innerHeight - tooltip.offsetHeight - 4);
  Object.assign(tooltip.style, { left: `${left}px`, top: `${top}px` });
}

// Searching the data spares the page an invisible mark for every point of every line.
function describeNearest(event, element, series, axes) {
  const view = views.get(element);
  const frame = element.querySelector("svg > g").getScreenCTM().inverse();
  const pointer = new DOMPoint(event.clientX, event.clientY).matrixTransform(frame);
  const [toX, toY] = [view.scale("x"), view.scale("y")];
  const value = (y) => (axes.logged ? 10 ** y : y);
  const written = (y) => (y === null ? "failed" : Number(value(y).toPrecision(axes.logged ? 2 : 6)));
  let [least, line, at] = [30];
  for (const candidate of series) {
    if (focus.length && !focus.includes(candidate.key)) continue;
    candidate.y.forEach((y, i) => {
      const distance = Math.hypot(toX(candidate.x[i]) - pointer.x, toY(value(y)) - pointer.y);
      if (y !== null && distance < least) [least, line, at] = [distance, candidate, i];
    });
  }
  if (!line) return "";
  const rows = [labels[line.key], `${axes.x}: ${line.x[at]}`, `${axes.y}: ${written(line.y[at])}`];
  if (line.low) rows.push(`quartiles: ${written(line.low[at])} to ${written(line.high[at])}`);
  if (line.value) rows.push(`median value: ${line.value[at]}`);
  return rows.join("\n");
}

async function draw(element) {
  waiting.delete(element);
  const [index, datasets, params] = figures[element.dataset.figure];
  const template = templates[index];
  const signals = { ...params, focus };
  const fill = (items, key, given) =>
    items.map((item) => (item.name in given ? { ...item, [key]: given[item.name] } : item));
  // Each template is compiled once, and its Vega specification filled in for every figure.
  const { view } = await vegaEmbed(element, compiled[index] ?? template, {
    mode: compiled[index] ? "vega" : "vega-lite",
    renderer: "svg",
    actions: false,
    tooltip: (handler, event, item, text) => datasets.series || showTip(event, text),
    patch(spec) {
      compiled[index] = spec;
      const data = fill(spec.data, "values", structuredClone(datasets));
      return { ...spec, legends: [], data, signals: fill(spec.signals, "value", signals) };
    },
  });
  views.set(element, view);
  if (datasets.series) {
    element.onpointermove = (event) =>
      showTip(event, describeNearest(event, element, datasets.series, template.usermeta));
  }
  element.onpointerleave = (event) => showTip(event, "");
}

function refresh(element) {
  const view = views.get(element);
  if (view && view.signal("focus") !== focus) view.signal("focus", focus).runAsync();
}

function highlight(...hovered) {
  focus = [...pinned, ...hovered];
  visible.forEach(refresh);
}

for (const button of document.querySelectorAll("#legend button")) {
  const key = Number(button.dataset.key);
  button.onpointerenter = () => highlight(key);
  button.onpointerleave = () => highlight();
  button.onclick = () => {
    if (!pinned.delete(key)) pinned.add(key);
    button.ariaPressed = pinned.has(key);
    highlight();
  };
}

const observer = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      visible[isIntersecting ? "add" : "delete"](target);
      if (isIntersecting) refresh(target);
    }
  },
  { rootMargin: "200px" },
);
waiting.forEach((element) => observer.observe(element));

// A message, unlike a timer, is not held back in a background tab.
const { port1, port2 } = new MessageChannel();
while (waiting.size) {
  await new Promise((resume) => {
    port1.onmessage = resume;
    port2.postMessage(null);
  });
  await draw([...visible, ...waiting].find((element) => waiting.has(element)));
}
document.body.dataset.drawn = views.size;
