// Starting the page, and its toolbar and shortcuts.

import { get, site } from "./api.js";
import { startCatalogue } from "./catalogue.js";
import { find, findAll, html, notify } from "./dom.js";
import { finishOutline, removeLastCorner, startDrawing } from "./drawing.js";
import { startPanels } from "./panels.js";
import { startSaving } from "./saving.js";
import { deleteSelected, history, OUTLINES, redo, state, undo, update, watch } from "./store.js";
import { startView } from "./view.js";
import { elevationOf, face, pressWalkingKey, standAt } from "./walking.js";

const OUTLINE = "Click each corner, then the first one again.";
// A tool works in the panes that have a hint for it.
const HINTS = {
  view: {
    select: "Drag to look around. Click the floor to go there, or walk with W A S D.",
    exhibits: "Click a picture or an object.",
    movables: "Click something that may be moved, such as a chair or a pallet.",
    rehang: "Walk to its new place, and click it there.",
  },
  plan: {
    select: "Click a room to edit it. Double-click a spot to stand there.",
    rooms: OUTLINE,
    keep_out: `Simulated visitors stay out of it. ${OUTLINE}`,
    openings: `A way through a closed door, or past a scrap of scan. ${OUTLINE}`,
    lifts: `Draw it at the same place on each floor where it stops. ${OUTLINE}`,
    movables: "Click two opposite corners of something that may be moved.",
    split: "Click on both sides of a room to cut it along that line.",
    merge: "Select the room to keep, then click its neighbour.",
  },
};

const otherPane = () => (state.pane === "view" ? "plan" : "view");
const chooseTool = (tool) => update({ tool, pane: tool in HINTS[state.pane] ? state.pane : otherPane() });
const showPane = (pane) => update({ pane });

function drawChrome() {
  if (!(state.tool in HINTS[state.pane])) state.tool = "select";
  Object.assign(document.body.dataset, { pane: state.pane, tool: state.tool });
  for (const button of findAll("button[data-tool]")) button.ariaPressed = button.dataset.tool === state.tool;
  for (const button of findAll("[data-show]")) button.ariaPressed = button.dataset.show === state.pane;
  find("#hint").textContent = HINTS[state.pane][state.tool];
  find("#floor").value = state.floor;
  find("#undo").disabled = !history.past.length;
  find("#redo").disabled = !history.future.length;
}

function shortcut(event) {
  if (find("dialog[open]") || event.altKey || event.target.id === "filter") return;
  const key = event.key.toUpperCase();
  let action;
  if (event.ctrlKey || event.metaKey) {
    action = { Z: event.shiftKey ? redo : undo, Y: redo, S: () => notify("Every change is saved at once.") }[key];
  } else if (event.target.matches("input, select, textarea")) {
    return;
  } else if (pressWalkingKey(event)) {
    action = () => {};
  } else {
    const button = findAll("[data-key]").find(({ dataset }) => dataset.key === key);
    const remove = () => removeLastCorner() || (state.tool === "select" && deleteSelected());
    action = button ? () => button.click() : {
      ENTER: OUTLINES.includes(state.tool) && finishOutline,
      ESCAPE: () => update(state.tool === "select" ? { selected: null } : { tool: "select" }),
      DELETE: remove,
      BACKSPACE: remove,
    }[key];
  }
  if (!action) return;
  event.preventDefault();
  action();
}

function startChrome() {
  document.title = `${site.name} · scanpose`;
  find("#site-name").textContent = site.name;
  find("#floor").append(...site.floors.map(({ id }) => html("option", { value: id }, `Floor ${id}`)));
  find("#floor").hidden = site.floors.length < 2;
  find("#floor").onchange = ({ target }) => {
    const floor = Number(target.value); // Any update sets the menu back to the floor that is shown.
    target.blur();
    update({ selected: null });
    return standAt([...state.visitor.eye.slice(0, 2), elevationOf(floor)], floor);
  };
  for (const button of findAll("button[data-tool]")) button.onclick = () => chooseTool(button.dataset.tool);
  for (const button of findAll("[data-show]")) button.onclick = () => showPane(button.dataset.show);
  for (const button of findAll("[data-close]")) button.onclick = () => button.closest("dialog").close();
  for (const button of findAll("[data-key]")) button.title = `Shortcut: ${button.dataset.key}`;
  find("#swap").onclick = () => showPane(otherPane());
  find("#undo").onclick = undo;
  find("#redo").onclick = redo;
  find("#open-help").onclick = () => find("#help").showModal();
  addEventListener("keydown", shortcut);
  watch(drawChrome);
}

addEventListener("unhandledrejection", (event) => notify(event.reason.message));

try {
  Object.assign(site, await get("site"));
  await startSaving();
  face(site.entrance, site.entrance.target);
  for (const start of [startChrome, startView, startDrawing, startPanels, startCatalogue]) start();
  update({ labels: state.labels });
} catch (error) {
  Object.assign(find("#saving"), { textContent: error.message, className: "failed" });
}
