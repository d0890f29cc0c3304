"use strict";
// Every figure is already in the page. This only chooses which to show, and moves the maps.

const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

const maps = byId("maps");
const whole = { width: Number(maps.dataset.width), height: Number(maps.dataset.height) };
const [west, , east, north] = maps.dataset.bounds.split(" ").map(Number);
const metresPerUnit = (east - west) / whole.width;
const MOST_ZOOM = 32;
// One view for all maps: its centre in the drawing's units, and its zoom.
const view = { x: whole.width / 2, y: whole.height / 2, zoom: 1 };

const shownLayers = () => all(".panels:not([hidden]) .layer:not([hidden])", maps);

function showOnly(key, value, root = document) {
  for (const element of all(`[data-${key}]`, root)) element.hidden = element.dataset[key] !== value;
}

function draw() {
  const width = whole.width / view.zoom;
  const height = whole.height / view.zoom;
  view.x = clamp(view.x, width / 2, whole.width - width / 2);
  view.y = clamp(view.y, height / 2, whole.height - height / 2);
  maps.classList.toggle("zoomed", view.zoom > 1);
  for (const layer of shownLayers()) {
    const svg = layer.querySelector("svg");
    svg.setAttribute("viewBox", [view.x - width / 2, view.y - height / 2, width, height].join(" "));
    drawSites(svg);
    drawScale(layer.querySelector(".scale"), svg);
  }
}

function drawSites(svg) {
  const drawn = all("use", svg);
  if (!byId("show-sites")?.checked) return drawn.forEach((use) => use.remove());
  if (drawn.length) return;
  for (const [colour, width] of [["#fff", 5], ["#000", 3]]) {
    const use = document.createElementNS(svg.namespaceURI, "use");
    use.setAttribute("href", "#sites");
    use.setAttribute("stroke", colour);
    use.setAttribute("stroke-width", width);
    svg.append(use);
  }
}

function drawScale(bar, svg) {
  const metresPerPixel = metresPerUnit / (svg.getScreenCTM()?.a || 1);
  const longest = 120 * metresPerPixel;
  const power = 10 ** Math.floor(Math.log10(longest));
  const metres = power * [5, 2, 1].find((multiple) => multiple * power <= longest);
  bar.textContent = metres >= 1000 ? `${metres / 1000} km` : `${Number(metres.toPrecision(1))} m`;
  bar.style.width = `${metres / metresPerPixel}px`;
  bar.hidden = false;
}

/** Zoom so that the place `about` stays where it is on the screen. */
function zoom(factor, about = view) {
  const next = clamp(view.zoom * factor, 1, MOST_ZOOM);
  const kept = view.zoom / next;
  Object.assign(view, {
    x: about.x + (view.x - about.x) * kept,
    y: about.y + (view.y - about.y) * kept,
    zoom: next,
  });
  draw();
}

function pan(dx, dy) {
  view.x += dx;
  view.y += dy;
  draw();
}

const placeOf = (event, svg) =>
  new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());

const pictures = new WeakMap();
const pixel = document.createElement("canvas").getContext("2d", { willReadFrequently: true });

/** The value at a place, read back from the colour there. */
async function valueAt(layer, place) {
  if (!pictures.has(layer)) {
    const picture = new Image();
    picture.src = layer.querySelector("image").getAttribute("href");
    pictures.set(layer, picture.decode().then(() => picture));
  }
  const picture = await pictures.get(layer);
  const column = Math.floor((place.x / whole.width) * picture.width);
  const row = Math.floor((place.y / whole.height) * picture.height);
  pixel.clearRect(0, 0, 1, 1);
  pixel.drawImage(picture, column, row, 1, 1, 0, 0, 1, 1);
  const [red, green, blue, alpha] = pixel.getImageData(0, 0, 1, 1).data;
  if (!alpha) return "not mapped";
  // The nearest colour, since browsers that guard against fingerprinting blur what a canvas returns.
  const distances = layer.dataset.palette.match(/.{6}/g).map((hex) => {
    const [r, g, b] = hex.match(/../g).map((pair) => parseInt(pair, 16));
    return Math.hypot(r - red, g - green, b - blue);
  });
  return wordsFor(distances.indexOf(Math.min(...distances)), distances.length - 1, layer.dataset);
}

function wordsFor(index, last, { statistic, low, high, unit }) {
  if (statistic === "applicable") return index ? "inside" : "outside";
  const step = (high - low) / last;
  const decimals = clamp(Math.ceil(-Math.log10(step)), 0, 12);
  const sign = index === 0 ? "≤" : index === last ? "≥" : "≈";
  return `${sign} ${(Number(low) + index * step).toFixed(decimals)} ${unit}`.trim();
}

function readOut(place) {
  const x = Math.round(west + place.x * metresPerUnit);
  const y = Math.round(north - place.y * metresPerUnit);
  byId("position").textContent = `x ${x}, y ${y}`;
  for (const layer of shownLayers()) {
    valueAt(layer, place).then((words) => (layer.querySelector("output").value = words));
  }
}

function clearReadings() {
  for (const output of all("output", maps)) output.value = "";
  byId("position").textContent = "";
}

function onMap(type, handle) {
  const listener = (event) => {
    const svg = event.target.closest(".map");
    if (svg) handle(event, svg);
  };
  maps.addEventListener(type, listener, { passive: false });
}

const pointers = new Map();

onMap("pointerdown", (event, svg) => {
  svg.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, event);
  readOut(placeOf(event, svg));
});
onMap("pointermove", (event, svg) => {
  const last = pointers.get(event.pointerId);
  if (!last) return readOut(placeOf(event, svg));
  pointers.set(event.pointerId, event);
  const other = [...pointers.values()].find((own) => own.pointerId !== event.pointerId);
  if (other) {
    const apart = (own) => Math.hypot(own.clientX - other.clientX, own.clientY - other.clientY) || 1;
    return zoom(apart(event) / apart(last), placeOf(other, svg));
  }
  const [from, to] = [placeOf(last, svg), placeOf(event, svg)];
  pan(from.x - to.x, from.y - to.y);
});
for (const type of ["pointerup", "pointercancel"]) {
  addEventListener(type, (event) => pointers.delete(event.pointerId));
}
onMap("dblclick", (event, svg) => zoom(event.shiftKey ? 0.5 : 2, placeOf(event, svg)));
onMap("wheel", (event, svg) => {
  // A plain wheel scrolls the page. A pinch on a trackpad arrives as Ctrl and the wheel.
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 100), placeOf(event, svg));
});
onMap("keydown", (event) => {
  const step = 100 / view.zoom;
  const action = {
    ArrowLeft: () => pan(-step, 0),
    ArrowRight: () => pan(step, 0),
    ArrowUp: () => pan(0, -step),
    ArrowDown: () => pan(0, step),
    "+": () => zoom(2),
    "-": () => zoom(0.5),
  }[event.key];
  if (!action || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  action();
});

byId("zoom-in").onclick = () => zoom(2);
byId("zoom-out").onclick = () => zoom(0.5);
byId("zoom-reset").onclick = () => zoom(1 / MOST_ZOOM);
for (const key of ["subject", "design"]) {
  byId(key).onchange = () => showOnly(key, byId(key).value);
}
for (const select of all(".panel select")) {
  select.onchange = () => showOnly("statistic", select.value, select.closest(".panel"));
}
addEventListener("change", () => {
  clearReadings();
  draw();
});
addEventListener("resize", draw);

byId("copy").onclick = async () => {
  const lines = [byId("paragraph"), ...all("#references li")].map((own) => own.textContent);
  try {
    await navigator.clipboard.writeText(lines.join("\n\n"));
    byId("copy").textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(byId("paragraph"));
    byId("copy").textContent = "Selected: now copy it";
  }
};

draw();
