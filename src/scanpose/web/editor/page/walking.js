// Moving the visitor, whose eyes the first-person view has.

import { post, site } from "./api.js";
import { add, axesOf, bearing, clamp, distance } from "./geometry.js";
import { state, update } from "./store.js";

const METRES_A_SECOND = 1.8;
const DEGREES_A_SECOND = 90;
// Forward, left, and turning left. Codes are places on the keyboard, whatever its layout.
const MOVES = {
  KeyW: [1, 0, 0], KeyS: [-1, 0, 0], KeyA: [0, 1, 0], KeyD: [0, -1, 0],
  ArrowUp: [1, 0, 0], ArrowDown: [-1, 0, 0], ArrowLeft: [0, 0, 1], ArrowRight: [0, 0, -1],
};

export function look(changes) {
  const visitor = { ...state.visitor, ...changes };
  visitor.pitch = clamp(visitor.pitch, -85, 85);
  visitor.fov = clamp(visitor.fov, 20, 110);
  update({ visitor, ...("floor" in changes && { floor: changes.floor }) });
}

export function face(stance, target) {
  const level = distance(stance.eye.slice(0, 2), target.slice(0, 2));
  const pitch = bearing([0, 0], [level, target[2] - stance.eye[2]]);
  look({ eye: stance.eye, floor: stance.floor, yaw: bearing(stance.eye, target), pitch, fov: 80 });
}

export const elevationOf = (floor) => site.floors.find(({ id }) => id === floor).elevation;
export const standAt = async (feet, floor) => look(await post("stand", { feet, floor }));
export const goSee = async ({ center, size, yaw }) => face(await post("viewpoint", { center, size, yaw }), center);

const held = new Set();
let running = false;
let walking = false;

async function walk() {
  walking = true;
  try {
    for (let last = performance.now() - 30; held.size; await new Promise(requestAnimationFrame)) {
      const seconds = Math.min(performance.now() - last, 200) / 1000 * (running ? 2.5 : 1);
      last = performance.now();
      const [forward, left, turn] = [...held].reduce((sum, code) => add(sum, MOVES[code]), [0, 0, 0]);
      if (turn) look({ yaw: state.visitor.yaw + turn * DEGREES_A_SECOND * seconds });
      if (!forward && !left) continue;
      const [ahead, aside] = axesOf(state.visitor.yaw);
      const [east, north] = add(ahead.map((value) => value * forward), aside, left).map((value) => value * METRES_A_SECOND * seconds);
      look(await post("step", { eye: state.visitor.eye, east, north }));
    }
  } finally {
    walking = false;
  }
}

export function pressWalkingKey(event) {
  running = event.shiftKey;
  if (!(event.code in MOVES)) return false;
  held.add(event.code);
  if (!walking) walk();
  return true;
}

addEventListener("keyup", (event) => {
  held.delete(event.code);
  running = event.shiftKey;
});
addEventListener("blur", () => held.clear());
