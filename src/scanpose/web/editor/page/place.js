// Laying a new scan on the site's plan by hand.

import { get, post, site } from "./api.js";
import { busy, find, findAll, gesture, html, svg } from "./dom.js";
import { add, clamp, minus } from "./geometry.js";

const HINT = "Drag the orange plan into place, and turn it. Half a metre is close enough where the two overlap.";
const pane = find("#plan");
const placement = { middle: [0, 0], degrees: 0, floor: 0, rise: 0 };
const lens = { centre: [0, 0], scale: 30 };
let siteMiddle = [0, 0];
let isSettled = false;

const say = (text) => (find("#hint").textContent = text);
const middleOf = ({ extent: [left, right, bottom, top] }) => [(left + right) / 2, (bottom + top) / 2];
const sizeOf = ({ extent: [left, right, bottom, top] }) => [right - left, top - bottom];

// SVG computes in float32, so each plan counts from its own middle.
function show(group, layers, href) {
  const [[x, y], [width, height]] = [middleOf(layers), sizeOf(layers)];
  const d = layers.walls.map((line) => `M${line.map((point) => [point[0] - x, y - point[1]]).join("L")}`).join("");
  group.replaceChildren(svg("image", { href, x: -width / 2, y: -height / 2, width, height, preserveAspectRatio: "none" }), svg("path", { class: "walls", d }));
}

function draw() {
  const at = (point) => {
    const [east, north] = minus(point, lens.centre);
    return `translate(${pane.clientWidth / 2 + east * lens.scale},${pane.clientHeight / 2 - north * lens.scale}) scale(${lens.scale})`;
  };
  find("#site").setAttribute("transform", at(siteMiddle));
  find("#part").setAttribute("transform", `${at(placement.middle)} rotate(${-placement.degrees})`);
}

async function showFloor(floor) {
  placement.floor = floor;
  const layers = await busy(get(`floors/${floor}`));
  if (floor !== placement.floor) return layers;
  siteMiddle = middleOf(layers);
  show(find("#site"), layers, `api/floors/${floor}/picture`);
  draw();
  return layers;
}

function press(down) {
  const [owner, key, sign] = down.target.closest("#part") && !isSettled ? [placement, "middle", 1] : [lens, "centre", -1];
  const from = owner[key];
  gesture(down, pane, {
    move: (pixel, start) => {
      owner[key] = add(from, [pixel[0] - start[0], start[1] - pixel[1]], sign / lens.scale);
      draw();
    },
  });
}

function settle(settled) {
  isSettled = settled;
  for (const control of findAll("header :is(input, select, button)")) control.disabled = settled;
}

async function join() {
  if (!findAll("input").every((input) => input.reportValidity())) return;
  settle(true);
  say("Joining the scans…");
  try {
    const { walkable_m2: area } = await busy(post("placing", { ...placement, rise: find("#rise").valueAsNumber }));
    say(`Joined. The site now has ${area.toFixed(1)} m² to walk on. Run 'scanpose build' to learn the change, or 'scanpose revert' to undo it.`);
    find("#onward").hidden = false;
  } catch (error) {
    say(error.message);
    settle(false);
  }
}

addEventListener("unhandledrejection", (event) => say(event.reason.message));

try {
  Object.assign(site, await get("site"));
  const [part, ground] = await Promise.all([get("placing"), showFloor(site.floors[0].id)]);
  const [[width, height], [partWidth, partHeight]] = [sizeOf(ground), sizeOf(part)];
  show(find("#part"), part, "api/placing/picture");
  placement.middle = add(siteMiddle, [(width + partWidth) / 2, 0]);
  lens.centre = add(siteMiddle, [partWidth / 2, 0]);
  lens.scale = Math.min(pane.clientWidth / (width + partWidth), pane.clientHeight / Math.max(height, partHeight));
  find("#floor").append(...site.floors.map(({ id }) => html("option", { value: id }, `Floor ${id}`)));
  find("#floor").onchange = ({ target }) => showFloor(Number(target.value));
  for (const [own, other] of [["#turn", "#degrees"], ["#degrees", "#turn"]]) {
    find(own).oninput = ({ target }) => {
      if (Number.isNaN(target.valueAsNumber)) return;
      find(other).value = placement.degrees = target.valueAsNumber;
      draw();
    };
  }
  find("#join").onclick = join;
  pane.addEventListener("pointerdown", press);
  pane.addEventListener("wheel", (event) => {
    event.preventDefault();
    lens.scale = clamp(lens.scale * Math.exp(-event.deltaY / 500), 0.5, 600);
    draw();
  });
  new ResizeObserver(draw).observe(pane);
  settle(false);
  say(HINT);
} catch (error) {
  say(error.message);
}
