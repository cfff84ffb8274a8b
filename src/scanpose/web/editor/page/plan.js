// The plan of a floor: its layers, and panning and zooming.

import { get, post, site } from "./api.js";
import { busy, find, notify, pixelOf, svg } from "./dom.js";
import { add, anchorOf, axesOf, clamp, footprint, minus } from "./geometry.js";
import { boxes, isSelected, OUTLINES, shown, state, titleOf, watch } from "./store.js";

export const pane = find("#plan");
const [ground, marks] = ["#plan .ground", "#plan .marks"].map(find);
const INSET_SCALE = 14;

// The site's point in the pane's middle, and pixels a metre.
export const lens = { centre: [0, 0], scale: 30 };
let layers = null;
let visit = [];
let drawExtras = () => [];

const currentLens = () => (state.pane === "plan" ? lens : { centre: state.visitor.eye.slice(0, 2), scale: INSET_SCALE });

export function toPixel([x, y]) {
  const { centre, scale } = currentLens();
  return [pane.clientWidth / 2 + (x - centre[0]) * scale, pane.clientHeight / 2 - (y - centre[1]) * scale];
}

export const toSite = ([x, y]) => add(lens.centre, [x - pane.clientWidth / 2, pane.clientHeight / 2 - y], 1 / lens.scale);
export const pointsOf = (corners) => corners.map(toPixel).join(" ");

export function floorOf(height) {
  const below = site.floors.filter(({ elevation }) => elevation <= height + 0.1);
  return (below.at(-1) ?? site.floors[0]).id;
}

function fit() {
  const [left, right, bottom, top] = layers.extent;
  const { clientWidth, clientHeight } = find("main");
  lens.centre = [(left + right) / 2, (bottom + top) / 2];
  lens.scale = Math.min(clientWidth / (right - left), (clientHeight - 110) / (top - bottom));
}

async function loadFloor(floor) {
  const loaded = await busy(get(`floors/${floor}`));
  if (floor !== state.floor) return;
  layers = loaded;
  // SVG computes in float32, so these layers count from the picture's corner.
  const [left, right, bottom, top] = layers.extent;
  const path = (lines) => lines.map((line) => `M${line.map(([x, y]) => `${(x - left).toFixed(3)},${(top - y).toFixed(3)}`).join("L")}`).join("");
  ground.replaceChildren(
    svg("image", { href: `api/floors/${floor}/picture`, width: right - left, height: top - bottom, preserveAspectRatio: "none" }),
    svg("path", { class: "walkable", d: path(layers.walkable) }),
    svg("path", { class: "walkable stairs", d: path(layers.stairs) }),
    svg("path", { class: "walls", d: path(layers.walls) }),
  );
  fit();
  drawPlan();
}

function shapes() {
  const outlines = OUTLINES.flatMap((kind) =>
    shown(kind).filter(({ floor }) => floor === state.floor).map((label) => ({ kind, label, corners: label.polygon })));
  const cuboids = boxes().filter(({ box }) => floorOf(box.center[2]) === state.floor);
  const all = [...outlines, ...cuboids.map(({ kind, box }) => ({ kind, label: box, corners: footprint(box) }))];
  const polygons = all.map(({ kind, label, corners }) => svg("polygon", {
    class: `shape ${kind} ${isSelected(kind, label) ? "selected" : ""}`, points: pointsOf(corners), "data-kind": kind, "data-id": label.id,
  }, svg("title", {}, titleOf(label))));
  const names = all.filter(({ kind, label }) => label.polygon || isSelected(kind, label)).map(({ kind, label, corners }) => {
    const [x, y] = toPixel(anchorOf(corners));
    return svg("text", { class: kind, x, y: y + (label.polygon ? 4 : -14) }, titleOf(label).slice(0, 32));
  });
  return [...polygons, ...names];
}

function visitorMark() {
  const { eye, yaw, fov, floor } = state.visitor;
  if (floor !== state.floor) return [];
  const [x, y] = toPixel(eye);
  const [first, second] = [-fov / 2, fov / 2].map((turn) => add([x, y], axesOf(-yaw + turn)[0], 38));
  return [svg("path", { class: "sight", d: `M${x},${y}L${first}A38,38 0 0 1 ${second}Z` }), svg("circle", { class: "visitor", cx: x, cy: y, r: 6 })];
}

function scaleBar() {
  const metres = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100].find((length) => length * lens.scale > 50) ?? 200;
  const [right, length] = [pane.clientWidth - 18, metres * lens.scale];
  return svg("g", { class: "scale plan-only" },
    svg("path", { d: `M${right},${pane.clientHeight - 190}h${-length}` }),
    svg("text", { x: right - length / 2, y: pane.clientHeight - 198 }, `${metres} m`));
}

function visitPaths() {
  const here = (point) => floorOf(point[2] + 1) === state.floor;
  return visit.map((path) => svg("path", {
    class: "visit", d: path.map((point, n) => (here(point) ? `${n && here(path[n - 1]) ? "L" : "M"}${toPixel(point)}` : "")).join(""),
  }));
}

export function drawPlan() {
  if (!layers) return;
  const corner = toPixel([layers.extent[0], layers.extent[3]]);
  ground.setAttribute("transform", `translate(${corner}) scale(${currentLens().scale})`);
  for (const area of ground.querySelectorAll(".walkable")) area.style.display = find("#show-walkable").ariaPressed === "true" ? "" : "none";
  marks.replaceChildren(svg("g", {}, shapes(), visitPaths(), visitorMark(), scaleBar(), drawExtras()));
}

let visitTimer;
async function showVisit(announce) {
  const wanted = () => find("#show-visit").ariaPressed === "true";
  const { labels } = state;
  const tried = wanted() && (await busy(post("visit", labels)));
  visit = wanted() && tried ? tried.paths : [];
  drawPlan();
  if (!tried) return;
  const missed = ["rooms", "exhibits"].flatMap((kind) => labels[kind].filter(({ id }) => tried.missed[kind].includes(id)).map(titleOf));
  if (missed.length) notify(`The visitor cannot reach or see: ${missed.slice(0, 8).join(", ")}${missed.length > 8 ? "…" : "."}`);
  else if (announce) notify("The visitor reaches every room and sees every exhibit.");
}

function zoom(event) {
  event.preventDefault();
  const pixel = pixelOf(event, pane);
  const before = toSite(pixel);
  lens.scale = clamp(lens.scale * Math.exp(-event.deltaY / 500), 0.5, 600);
  lens.centre = add(lens.centre, minus(before, toSite(pixel)));
  drawPlan();
}

// `extras` draws what the tools show on top.
export function startPlan(extras) {
  drawExtras = extras;
  let floor = null;
  watch(({ labels }) => {
    if (floor !== state.floor) loadFloor((floor = state.floor));
    if (labels && visit.length) {
      clearTimeout(visitTimer);
      visitTimer = setTimeout(showVisit, 700);
    }
    drawPlan();
  });
  for (const [button, redraw] of [[find("#show-walkable"), drawPlan], [find("#show-visit"), showVisit]]) {
    button.onclick = () => {
      button.ariaPressed = button.ariaPressed !== "true";
      return redraw(true);
    };
  }
  pane.addEventListener("wheel", zoom);
  new ResizeObserver(drawPlan).observe(pane);
}
