// The first-person view. The server draws each frame with its masks, and the page adds names and handles.

import { post, request } from "./api.js";
import { busy, find, gesture, notify, pixelOf, svg } from "./dom.js";
import { Camera, distance, holds, pointOn } from "./geometry.js";
import { dragBox, drawHandles, isUnder } from "./handles.js";
import { addLabel, boxes, changeSelected, commitPreview, isSelected, KINDS, selection, state, titleOf, update, watch } from "./store.js";
import { look, standAt } from "./walking.js";

const MOVING_WIDTH = 960;
const STILL_WIDTH = 2560;
const MOST_BOXES = 1000;
const [pane, canvas, overlay] = ["#view", "#view canvas", "#view svg"].map(find);

// Handles and clicks use the frame on screen, which may be behind the visitor.
let onScreen = null;
let stale = false;
let drawing = false;
let sharpenTimer;

async function drawFrame(largestWidth) {
  const [across, down] = [pane.clientWidth, pane.clientHeight];
  if (!across || !down) return;
  const scale = Math.min(devicePixelRatio, largestWidth / Math.max(across, down));
  const [width, height] = [across, down].map((side) => Math.ceil(side * scale));
  const visitor = state.visitor;
  const away = ({ box }) => distance(box.center, visitor.eye);
  const near = boxes().sort((a, b) => away(a) - away(b)).slice(0, MOST_BOXES);
  const tinted = near.map(({ kind, box }) => ({
    center: box.center, size: box.size, yaw: box.yaw, tint: [...KINDS[kind].tint, isSelected(kind, box) ? 115 : 70],
  }));
  const response = await request("POST", "frame", { ...visitor, width, height, boxes: tinted });
  const picture = await createImageBitmap(await response.blob());
  Object.assign(canvas, { width, height }).getContext("2d").drawImage(picture, 0, 0);
  picture.close();
  const seen = JSON.parse(response.headers.get("X-Seen")).map((position) => near[position]);
  onScreen = { view: { ...visitor, width: across, height: down }, camera: new Camera(visitor, across, down), seen };
  drawOverlay();
}

// One frame is asked for at a time, so a slow machine skips frames and never lags.
async function redraw(largestWidth = MOVING_WIDTH) {
  clearTimeout(sharpenTimer);
  stale = true;
  if (drawing) return;
  drawing = true;
  pane.ariaBusy = true;
  try {
    while (stale) {
      stale = false;
      await drawFrame(largestWidth);
      if (stale) largestWidth = MOVING_WIDTH;
    }
  } finally {
    drawing = pane.ariaBusy = false;
  }
  if (largestWidth === MOVING_WIDTH) sharpenTimer = setTimeout(() => redraw(STILL_WIDTH), 200);
}

function drawOverlay() {
  const { camera, seen } = onScreen;
  const tags = seen.slice(0, 30).map(({ box }) => {
    const top = pointOn(box, [0, 0, 1]);
    if (camera.depth(top) < 0.1) return null;
    const [x, y] = camera.project(top);
    return svg("text", { x, y: y - 14 }, titleOf(box).slice(0, 40));
  });
  const box = state.preview ?? selection();
  overlay.replaceChildren(svg("g", {}, tags, box?.center && drawHandles(state.selected.kind, box, camera, pane)));
}

async function click(pixel) {
  const asked = { ...onScreen.view, pixel: pixel.map((value) => value - 0.5) };
  const { tool } = state;
  if (tool !== "select") {
    const cuboid = await busy(post("fit", asked));
    if (tool !== "rehang") return addLabel(tool, cuboid);
    changeSelected(cuboid);
    return update({ tool: "select" });
  }
  const { point, is_floor: isFloor } = await post("pick", asked);
  const volume = ({ box }) => box.size[0] * box.size[1] * box.size[2];
  const [hit] = boxes().filter(({ box }) => point && holds(box, point)).sort((a, b) => volume(a) - volume(b));
  if (hit) update({ selected: { kind: hit.kind, id: hit.box.id } });
  else if (isFloor) await standAt(point);
  else if (state.selected) update({ selected: null });
  else notify("Click the floor to go there. To label something, choose “Add exhibit” first.");
}

function press(down) {
  if (!onScreen) return;
  const [{ camera }, { yaw, pitch }, box] = [onScreen, state.visitor, selection()];
  const degrees = 180 / Math.PI / camera.focal;
  const isSeen = onScreen.seen.some((one) => one.box.id === box?.id) || (box?.center && distance(box.center, camera.eye) < 5);
  const moving = state.tool === "select" && box?.center && isSeen && isUnder(box, camera, pixelOf(down, pane));
  const turn = (pixel, start) => look({ yaw: yaw + (pixel[0] - start[0]) * degrees, pitch: pitch + (pixel[1] - start[1]) * degrees });
  const slide = (pixel, start, event) => dragBox(box, camera, pixel, start, event.shiftKey);
  gesture(down, pane, { click, move: moving ? slide : turn, end: commitPreview });
}

export function startView() {
  pane.addEventListener("pointerdown", press);
  pane.addEventListener("wheel", (event) => {
    event.preventDefault();
    look({ fov: state.visitor.fov * Math.exp(event.deltaY / 1000) });
  });
  new ResizeObserver(() => redraw()).observe(pane);
  watch((changes) => ["visitor", "labels", "preview", "selected"].some((key) => key in changes) && redraw());
}
