// The plan's tools: drawing, reshaping, splitting and merging.

import { post } from "./api.js";
import { busy, find, gesture, notify, pixelOf, svg } from "./dom.js";
import { add, distance, isSimple, middle, millimetres, minus, sidesOf } from "./geometry.js";
import { drawPlan, lens, pane, pointsOf, startPlan, toPixel, toSite } from "./plan.js";
import { addLabel, changeSelected, commitPreview, edit, merge, OUTLINES, previewSelected, selection, state, update, watch } from "./store.js";
import { elevationOf, standAt } from "./walking.js";

const SNAP_PIXELS = 9;
let sketch = [];
let pointer = null;

function snapped(pixel, except) {
  const point = toSite(pixel);
  const others = state.labels.rooms.filter((room) => room.floor === state.floor && room !== except);
  const near = others.flatMap(({ polygon }) => polygon).find((corner) => distance(corner, point) * lens.scale < SNAP_PIXELS);
  return near ?? millimetres(point);
}

async function rework(job, asked) {
  const { labels, floor } = state;
  const rooms = await busy(post(`rooms/${job}`, { rooms: labels.rooms, floor, ...asked }));
  edit(merge(labels, { ...labels, rooms }, state.labels), { tool: "select" });
}

function reshape(polygon) {
  if (isSimple(polygon)) return changeSelected({ polygon });
  notify("An outline needs three corners, and its sides may not cross.");
  update({ preview: null });
}

export function finishOutline() {
  if (!OUTLINES.includes(state.tool)) return;
  if (isSimple(sketch)) addLabel(state.tool, { floor: state.floor, polygon: sketch });
  else notify("An outline needs three corners, and its sides may not cross. Backspace removes the last corner.");
}

export function removeLastCorner() {
  const removed = sketch.pop();
  drawPlan();
  return Boolean(removed);
}

function cornersOfBox([a, b]) {
  return [a, [b[0], a[1]], b, [a[0], b[1]]];
}

function addBox(kind) {
  const size = minus(...sketch).map((side) => Math.max(Math.abs(side), 0.05));
  addLabel(kind, { center: millimetres([...middle(...sketch), elevationOf(state.floor) + 0.52]), size: millimetres([...size, 1]), yaw: 0 });
}

async function click(pixel, hit) {
  const { tool } = state;
  if (tool === "select") return update({ selected: hit });
  if (tool === "merge") {
    if (hit?.kind !== "rooms") return notify("Click inside a room.");
    if (state.selected?.kind !== "rooms" || state.selected.id === hit.id) return update({ selected: hit });
    return rework("merge", { kept: state.selected.id, other: hit.id });
  }
  const isAt = (corner) => corner && distance(toPixel(corner), pixel) < SNAP_PIXELS;
  if (isAt(sketch[0]) || isAt(sketch.at(-1))) return finishOutline();
  sketch.push(snapped(pixel));
  drawPlan();
  if (sketch.length < 2) return;
  if (tool === "movables") addBox(tool);
  if (tool === "split") await rework("split", { start: sketch.shift(), end: sketch.shift() });
}

function press(down) {
  const { kind, id } = down.target.dataset;
  const [label, centre] = [selection(), lens.centre];
  const shift = (pixel, start) => minus(toSite(pixel), toSite(start));
  // Rooms fill the plan, so dragging one moves the plan instead.
  const carries = state.tool === "select" && kind !== "rooms" && kind === state.selected?.kind && id === label?.id;
  const carry = (pixel, start) => previewSelected(label.polygon
    ? { polygon: label.polygon.map((corner) => millimetres(add(corner, shift(pixel, start)))) }
    : { center: millimetres(add(label.center, [...shift(pixel, start), 0])) });
  const pan = (pixel, start) => {
    lens.centre = minus(centre, shift(pixel, start));
    drawPlan();
  };
  gesture(down, pane, { move: carries ? carry : pan, end: commitPreview, click: (pixel) => clickOrGo(pixel, kind ? { kind, id } : null) });
}

// The browser's own double click is lost when the first click redraws its target.
let lastClick = { time: 0, pixel: [0, 0] };
async function clickOrGo(pixel, hit) {
  const isDouble = state.tool === "select" && performance.now() - lastClick.time < 400 && distance(pixel, lastClick.pixel) < 4;
  lastClick = { time: state.tool === "select" ? performance.now() : 0, pixel };
  if (!isDouble) return click(pixel, hit);
  await standAt([...toSite(pixel), elevationOf(state.floor)], state.floor);
  update({ pane: "view" });
}

function cornerHandles(label) {
  const handle = (point, position, replaced) => {
    const [cx, cy] = toPixel(point);
    const move = (pixel) => previewSelected({ polygon: label.polygon.toSpliced(position, replaced, snapped(pixel, label)) });
    return svg("circle", {
      class: `handle ${replaced ? "corner" : "minor"}`, cx, cy, r: replaced ? 6 : 4.5,
      onpointerdown: (down) => gesture(down, pane, { move, end: () => state.preview && reshape(state.preview.polygon) }),
      oncontextmenu: (event) => {
        event.preventDefault();
        if (replaced) reshape(label.polygon.toSpliced(position, 1));
      },
    });
  };
  const long = (side) => distance(...side) * lens.scale > 36;
  const { polygon } = state.preview ?? label;
  const middles = state.preview ? [] : sidesOf(polygon).map((side, n) => long(side) && handle(middle(...side), n + 1, 0));
  return [...middles, ...polygon.map((corner, n) => handle(corner, n, 1))];
}

function extras() {
  const label = selection();
  if (state.tool === "select" && label?.floor === state.floor && label.polygon) {
    return [svg("g", { class: state.selected.kind }, cornerHandles(label))];
  }
  if (!sketch.length) return [];
  const corners = pointer ? [...sketch, snapped(pointer)] : sketch;
  const outline = state.tool === "movables" && corners.length === 2 ? [...cornersOfBox(corners), corners[0]] : corners;
  const [cx, cy] = toPixel(sketch[0]);
  return [svg("g", { class: state.tool }, svg("polyline", { class: "sketch", points: pointsOf(outline) }), svg("circle", { class: "handle", cx, cy, r: 6 }))];
}

export function startDrawing() {
  let context;
  watch(() => {
    const now = `${state.tool} ${state.floor} ${state.pane}`;
    if (now !== context) [sketch, context] = [[], now];
  });
  startPlan(extras);
  pane.addEventListener("pointerdown", press);
  pane.addEventListener("pointermove", (event) => {
    pointer = pixelOf(event, pane);
    if (sketch.length && !event.buttons) drawPlan();
  });
  find("#propose").onclick = async () => {
    await rework("propose");
    notify("The rooms of this floor were drawn from its walls. Undo brings back the earlier ones.");
  };
}
