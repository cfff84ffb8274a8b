// The manager's dashboard.

import { ask } from "/shared/api.js";
import { find, html, svg } from "/shared/elements.js";
import { drawFloor, points, roomNames } from "/shared/plan.js";

const FILTERS = ["vehicles", "simulated", "since", "until"];
let site, figures, latest = 0;

const query = () => new URLSearchParams(FILTERS.map((name) => [name, find(`#${name}`).value]).filter(([, value]) => value));
const number = (value, digits = 0) => value?.toLocaleString("en", { maximumFractionDigits: digits }) ?? "n/a";
const percent = (share) => (share === null ? "n/a" : `${Math.round(100 * share)}%`);

function table(selector, title, header, rows) {
  find(selector).hidden = !rows.length;
  const body = rows.map(([first, ...cells]) => html("tr", {}, html("th", { scope: "row" }, first), cells.map((cell) => html("td", {}, cell))));
  const head = html("thead", {}, html("tr", {}, header.map((name) => html("th", { scope: "col" }, name))));
  find(selector).replaceChildren(html("h2", {}, title), html("div", { class: "scroll", tabindex: 0 }, html("table", {}, head, html("tbody", {}, body))));
}

const layers = {
  heat(floor) {
    const cells = figures.heat.filter((cell) => cell.floor === floor), side = figures.heat_cell;
    const most = cells.reduce((best, cell) => Math.max(best, cell.seconds), 0);
    find("#scale").textContent = most ? `The deepest red is ${number(most)} seconds in one square, over all these visits.` : "";
    return cells.map(({ x, y, seconds }) =>
      svg("rect", { x: x - side / 2, y: -y - side / 2, width: side, height: side, fill: "#dc2626", opacity: 0.85 * Math.sqrt(seconds / most) }));
  },
  paths: (floor, unit) => figures.paths.map((path, index) =>
    svg("polyline", { points: points(path.filter((point) => point[2] === floor)), stroke: `hsl(${index * 137} 75% 38%)`, "stroke-width": 0.3 * unit, opacity: 0.8 })),
  flows(floor, unit) {
    const middle = (id) => site.rooms.find((room) => room.id === id && room.floor === floor)?.middle;
    return figures.flows.filter((flow) => middle(flow.from) && middle(flow.to)).map((flow) => {
      const [[x, y], [toX, toY]] = [middle(flow.from), middle(flow.to)];
      const length = 0.8 * Math.hypot(toX - x, toY - y), width = unit * (0.3 + (1.8 * flow.count) / figures.flows[0].count);
      const turn = (Math.atan2(y - toY, toX - x) * 180) / Math.PI;
      // Half an arrow, so that the two directions lie side by side.
      return svg("path", {
        d: `M${length / 4} 0H${length}l${-2.5 * width} ${2 * width}v${-width}H${length / 4}Z`,
        transform: `translate(${x} ${-y}) rotate(${turn}) translate(0 ${0.2 * unit})`, fill: "#1d3fa8", opacity: 0.85,
      });
    });
  },
};

function drawPlan() {
  const floor = Number(find("#floor").value);
  find("#scale").textContent = "";
  drawFloor(find("#plan"), site, floor, (unit) => layers[find("#layer").value](floor, unit), roomNames(site, floor, 2.4));
}

function show() {
  const { vehicles, rooms } = figures, sum = (key) => rooms.reduce((total, room) => total + room[key], 0);
  const tiles = {
    [vehicles ? "Drives" : "Visits"]: number(figures.visits),
    "Mean minutes": number(figures.mean_seconds && figures.mean_seconds / 60, 1),
    ...(vehicles
      ? { "Kilometres": number(sum("metres") / 1000, 1), "Idle minutes": number(sum("idle_seconds") / 60, 1) }
      : { "Sweep rate, m² a minute": number(figures.sweep_rate), "Stop at over half the exhibits": percent(figures.share_stopping_at_over_half) }),
  };
  find("#tiles").replaceChildren(...Object.entries(tiles).map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))));
  find("#marked").hidden = !figures.simulated;
  const exhibits = vehicles ? [] : figures.exhibits.toSorted((a, b) => b.stops - a.stops);
  table("#exhibits", "Exhibits", ["Exhibit", "Stop here", "Stops", "Mean seconds"], exhibits.map((one) => [
    one.name, [percent(one.stop_share), html("meter", { value: one.stop_share ?? 0, "aria-hidden": "true" })], number(one.stops), number(one.mean_seconds, 1),
  ]));
  if (vehicles) table("#rooms", "Zones", ["Zone", "Drives", "Metres", "Idle seconds"], rooms.map((one) => [one.name, ...[one.visits, one.metres, one.idle_seconds].map((value) => number(value))]));
  else table("#rooms", "Rooms", ["Room", "Visits", "Mean seconds"], rooms.map((one) => [one.name, number(one.visits), number(one.mean_seconds, 1)]));
  table("#flows", "Flows", ["From and to", "Times"], figures.flows.map((one) => [`${one.from_name} → ${one.to_name}`, number(one.count)]));
  find("#address").textContent = figures.address;
  find("#local").hidden = !["127.0.0.1", "localhost", "[::1]"].includes(new URL(figures.address).hostname);
  find("#exports").replaceChildren(...["exhibits", "rooms", "flows", "heat", "paths"].map((name) =>
    html("a", { class: "button", href: `api/export/${name}.csv?${query()}` }, `${name}.csv`)));
  drawPlan();
  find("#figures").hidden = find("#filters").hidden = false;
}

async function reporting(work) {
  try {
    await work();
    find("#problem").hidden = true;
  } catch (error) {
    Object.assign(find("#problem"), { textContent: error.message, hidden: false });
  }
}

async function update() {
  const turn = ++latest, answer = await ask("GET", `api/summary?${query()}`);
  if (turn !== latest) return;
  figures = answer;
  show();
}

await reporting(async () => {
  // The token comes after the #, which browsers send to no server, and leaves the address bar at once.
  const token = location.hash.slice(1);
  history.replaceState(null, "", location.pathname + location.search);
  if (token) await ask("POST", "api/session", undefined, { Authorization: `Bearer ${token}` });
  site = await ask("GET", "/api/site");
  find("#name").textContent = document.title = `${site.name}: dashboard`;
  find("#floor").append(...site.floors.map(({ id }) => html("option", { value: id }, `Floor ${id}`)));
  find("#floor").hidden = site.floors.length < 2;
  await update();
  if (!figures.visits) {
    find("#simulated").value = "true";
    if (!(await ask("GET", `api/summary?${query()}`)).visits) find("#simulated").value = "false";
    else await update();
  }
  find("#code").src = "api/qr.svg";
});
for (const name of FILTERS) find(`#${name}`).addEventListener("change", () => reporting(update));
for (const name of ["layer", "floor"]) find(`#${name}`).addEventListener("change", drawPlan);
