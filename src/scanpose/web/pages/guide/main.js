// The visitor's guide.

import { ask } from "/shared/api.js";
import { find, findAll, html, svg } from "/shared/elements.js";
import { drawFloor, points, roomNames } from "/shared/plan.js";
import { follow, shrink } from "./camera.js";
import { LANGUAGES, say } from "./words.js";

const state = { language: navigator.language.slice(0, 2), status: ["invite"], seen: [], route: [], stop: null };
const word = (key, value) => say(state.language, key, value);
const exhibit = (id) => state.site.exhibits.find((one) => one.id === id);
// Keys outlast the page, so that a path can be erased on another day.
const keys = () => JSON.parse(localStorage.visits ?? "[]");
const visitKey = () => sessionStorage.visit ?? null;

// A screen reader speaks whatever is written, even if it is the same.
function write(selector, text) {
  if (find(selector).textContent !== text) find(selector).textContent = text;
}

async function load() {
  const site = (state.site = await ask("GET", `/api/site?language=${encodeURIComponent(state.language)}`));
  state.floor ??= site.floors[0].id;
  document.documentElement.lang = LANGUAGES.includes(state.language) ? state.language : "en";
  document.title = site.name;
  write("#name", site.name);
  for (const element of findAll("[data-text]")) element.textContent = word(element.dataset.text);
  for (const element of findAll("[data-label]")) element.setAttribute("aria-label", word(element.dataset.label));
  const goal = find("#goal").value;
  const sorted = site.exhibits.toSorted((a, b) => a.name.localeCompare(b.name));
  find("#goal").replaceChildren(html("option", { value: "" }, word("nowhere")), ...sorted.map((one) => html("option", { value: one.id }, one.name)));
  find("#goal").value = exhibit(goal) ? goal : "";
  find("#floor").replaceChildren(...site.floors.map(({ id }) => html("option", { value: id }, `${word("floor")} ${id}`)));
  find("#floor").hidden = site.floors.length < 2;
  find("#going").hidden = !site.exhibits.length;
  write("#kept", word("kept", site.retention_days));
  show();
}

function show() {
  const { site, floor, place } = state, work = exhibit(state.looking), next = exhibit(state.suggested);
  write("#status", word(...state.status));
  write("#start", word(state.stop ? "stop" : "start"));
  find("#viewer").hidden = !state.stop;
  find("#floor").value = floor;
  find("#work").hidden = !work;
  if (work) {
    write("#title", work.name);
    write("#facts", [work.artist, work.date, work.medium].filter(Boolean).join(" · "));
    write("#description", work.description ?? "");
  }
  find("#suggestion").hidden = !next;
  if (next) write("#suggestion", word("next", next.name));
  find("#consent").checked = Boolean(visitKey());
  find("#erase").hidden = !keys().length;
  const goal = find("#goal").value, here = (one) => one.floor === floor;
  drawFloor(
    find("#plan"), site, floor, roomNames(site, floor, 3.2),
    (unit) => [svg("polyline", { id: "line", points: points(state.route.filter(here).map(({ x, y }) => [x, y])), stroke: "#1d3fa8", "stroke-width": unit })],
    (unit) => site.exhibits.filter(here).map(({ id, x, y }) => svg("circle", {
      cx: x, cy: -y, r: (id === goal || id === state.looking ? 2.2 : 1.2) * unit, stroke: "#fff", "stroke-width": 0.3 * unit,
      fill: state.seen.includes(id) && id !== state.looking ? "#6b7280" : "#c2410c",
    })),
    (unit) => place && here(place) ? [svg("path", {
      id: "you", d: "M4 0L-2.5 2.8L-1 0L-2.5 -2.8Z", fill: "#1d3fa8", stroke: "#fff", "stroke-width": 0.5,
      opacity: state.status[0] === "here" ? 1 : 0.35,
      transform: `translate(${place.x} ${-place.y}) rotate(${-state.heading}) scale(${unit})`,
    })] : [],
  );
}

async function findWay() {
  const goal = find("#goal").value;
  try {
    const way = goal && state.place && (await ask("POST", "/api/route", { start: state.place, exhibit: goal }));
    if (goal !== find("#goal").value) return;
    state.route = way?.points ?? [];
    state.routedFrom = state.place;
    write("#route", way ? word("away", Math.round(way.metres)) : goal ? word("needPlace") : "");
  } catch (error) {
    state.route = [];
    write("#route", word(error.status === 404 ? "noWay" : "offline"));
  }
  show();
}

async function take(answer, key) {
  // The visit has ended, after a day or by being erased.
  if (key && key === visitKey() && answer.status === "ok" && !answer.recorded) delete sessionStorage.visit;
  if (answer.edition !== state.site.edition) await load();
  const centre = answer.exhibits.find((one) => one.centre && (one.distance ?? 0) < 6)?.id;
  const room = state.site.rooms.find((one) => one.id === answer.room);
  const fresh = (centre && !state.seen.includes(centre)) || (answer.pose && answer.room !== state.room);
  state.status = answer.pose ? ["here", room?.name ?? state.site.name] : ["lost"];
  state.looking = centre ?? state.looking;
  if (centre && !state.seen.includes(centre)) state.seen.push(centre);
  if (answer.pose) {
    if (answer.floor !== state.place?.floor) state.floor = answer.floor;
    Object.assign(state, { place: { x: answer.pose.x, y: answer.pose.y, floor: answer.floor }, heading: answer.pose.heading, room: answer.room });
    if (!(Math.hypot(state.place.x - state.routedFrom?.x, state.place.y - state.routedFrom?.y) < 1.5)) findWay();
  }
  show();
  if (!fresh) return;
  state.suggested = (await ask("POST", "/api/suggestion", { place: state.place, seen: state.seen }).catch(() => ({}))).exhibit;
  show();
}

function tell(status) {
  state.status = [status];
  show();
}

const actions = {
  "click #start": async () => {
    if (state.stop) state.stop = void state.stop();
    else state.stop = await follow(find("#camera"), visitKey, take, () => tell("offline")).catch(() => tell("noCamera"));
    show();
  },
  "click #shoot": () => find("#photo").click(),
  "change #photo": async ({ target }) => {
    const [file] = target.files;
    // Drawing it anew makes it small, and leaves the place and the device that its file names on the phone.
    const picture = await createImageBitmap(file).catch(() => null);
    const photo = picture ? await shrink(picture, picture.width, picture.height) : file;
    target.value = "";
    const key = visitKey();
    // With the live camera, a caption stays while it is read. A new photo asks about something else.
    state.looking = null;
    await take(await ask("POST", "/api/locate", photo, key ? { "X-Visit": key } : {}), key);
  },
  "change #goal": findWay,
  "click #suggestion": () => {
    find("#goal").value = state.suggested;
    return findWay();
  },
  "change #floor": ({ target }) => {
    state.floor = Number(target.value);
    show();
  },
  "change #language": ({ target }) => {
    state.language = target.value;
    return load().then(findWay);
  },
  "change #consent": async ({ target }) => {
    delete sessionStorage.visit;
    if (target.checked) {
      sessionStorage.visit = (await ask("POST", "/api/visit", { consent: true })).key;
      localStorage.visits = JSON.stringify([...keys(), visitKey()]);
    }
    show();
  },
  "click #erase": async () => {
    delete sessionStorage.visit;
    for (const key of keys()) await ask("DELETE", "/api/visit", undefined, { "X-Visit": key });
    delete localStorage.visits;
    tell("erased");
  },
};

for (const [trigger, act] of Object.entries(actions)) {
  const [kind, selector] = trigger.split(" ");
  find(selector).addEventListener(kind, async (event) => {
    try {
      await act(event);
    } catch (error) {
      tell(error.status === 400 ? "lost" : "offline");
    }
  });
}
const named = (code) => new Intl.DisplayNames(code, { type: "language" }).of(code);
find("#language").append(...[...new Set([state.language, ...LANGUAGES])].map((code) => html("option", { value: code, lang: code }, named(code))));
await load();
