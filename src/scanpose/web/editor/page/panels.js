// The list of labels, and the details of the selected one.

import { find, html, notify } from "./dom.js";
import { anchorOf, areaOf } from "./geometry.js";
import { drawPlan, lens } from "./plan.js";
import { changeSelected, deleteSelected, isSelected, KINDS, selection, state, titleOf, update, watch } from "./store.js";
import { goSee } from "./walking.js";

const MOST_ROWS = 300;
const UNLISTED = ["id", "name", "floor", "polygon", "center", "size", "yaw", "picture", "from_catalogue"];
// What the guide tells visitors, each with the other names that a catalogue may give it.
const CAPTION = [["artist", "author", "creator", "maker"], ["date", "year"], ["medium", "technique", "materials"], ["description", "text", "caption"]];
const NONE_YET = { exhibits: "None yet. Choose “Add exhibit”, and click one.", rooms: "None yet, so each floor is one room." };

async function reveal(kind, label) {
  update({ selected: { kind, id: label.id }, tool: "select" });
  if (label.polygon) update({ pane: "plan", floor: label.floor });
  else await goSee(label);
  const point = label.polygon ? anchorOf(label.polygon) : label.center.slice(0, 2);
  const reach = Math.min(find("main").clientWidth, find("main").clientHeight) / 2 / lens.scale;
  if (point.some((value, axis) => Math.abs(value - lens.centre[axis]) > reach)) lens.centre = point;
  drawPlan();
}

function drawLists() {
  const wanted = find("#filter").value.trim().toLowerCase();
  const sections = Object.entries(KINDS).filter(([kind]) => state.labels[kind].length || kind in NONE_YET).map(([kind, { many }]) => {
    const found = state.labels[kind].filter(({ id, name }) => `${name} ${id}`.toLowerCase().includes(wanted));
    const rows = found.slice(0, MOST_ROWS).map((label) => html("button", {
      class: `row ${kind}`, title: titleOf(label), "aria-current": isSelected(kind, label), onclick: () => reveal(kind, label),
    }, html("span", {}, titleOf(label))));
    const remark = found.length > MOST_ROWS ? "Search to see the rest." : !state.labels[kind].length && NONE_YET[kind];
    return html("section", {}, html("h3", {}, `${many} · ${found.length}`), rows, remark && html("p", {}, remark));
  });
  find("#lists").replaceChildren(...sections);
}

// Fields stay in place while they are typed in, and only their values follow the label.
let readers = new Map();

function field(title, read, attributes, tag = "input") {
  const ends = tag === "input" ? ["Enter", "Escape"] : ["Escape"];
  const input = html(tag, { ...attributes, onkeydown: (event) => ends.includes(event.key) && input.blur() });
  readers.set(input, read);
  input.addEventListener("blur", fillFields);
  return html("label", {}, title, input);
}

function fillFields() {
  const label = state.preview ?? selection();
  for (const [element, read] of label ? readers : []) {
    if (element.tagName === "P") element.textContent = read(label);
    else if (element !== document.activeElement || !isTyping) element.value = read(label);
  }
}

let isTyping = false;
function typed(fields, input) {
  isTyping = true;
  changeSelected(fields, input);
  isTyping = false;
}

function numberField(title, key, axis, limits = {}) {
  const oninput = ({ target }) => {
    if (!target.value || target.validity.rangeUnderflow || target.validity.rangeOverflow) return;
    typed({ [key]: axis === null ? target.valueAsNumber : selection()[key].with(axis, target.valueAsNumber) }, target);
  };
  const read = (label) => (axis === null ? label[key] : label[key][axis]);
  return field(title, read, { type: "number", step: axis === null ? 1 : 0.01, min: -1e8, max: 1e8, ...limits, oninput });
}

function idField() {
  const isFree = (id) => id && !state.labels[state.selected.kind].some((other) => other.id === id);
  return field("Id, as in datasets and results", ({ id }) => id, {
    id: "label-id",
    autocomplete: "off",
    oninput: ({ target }) => isFree(target.value.trim()) && typed({ id: target.value.trim() }, target),
    onchange: ({ target }) => target.value.trim() !== state.selected?.id && notify("An id must be filled in, and differ from all others."),
  });
}

function boxFields() {
  const trio = (titles, key, limits) => html("div", { class: "trio" }, titles.map((title, axis) => numberField(title, key, axis, limits)));
  return [
    trio(["Width, m", "Depth, m", "Height, m"], "size", { min: 0.01, max: 1000 }),
    trio(["x", "y", "z"], "center"),
    numberField("Turn, degrees", "yaw", null),
  ];
}

function areaLine() {
  const line = html("p");
  readers.set(line, (label) => `${areaOf(label.polygon).toFixed(1)} m² on floor ${label.floor}`);
  return line;
}

function catalogueField(key, value) {
  const title = key.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
  if (typeof value !== "string") return field(title, (label) => JSON.stringify(label[key]), { readonly: true });
  const oninput = ({ target }) => typed({ [key]: target.value }, target);
  const isLong = value.includes("\n") || CAPTION.at(-1).some((name) => key.toLowerCase().startsWith(name));
  return field(title, (label) => label[key] ?? "", { autocomplete: "off", oninput }, isLong ? "textarea" : "input");
}

function drawDetails() {
  const label = selection();
  readers = new Map();
  if (!label) {
    return find("#details").replaceChildren(html("h2", {}, "Nothing selected"), html("p", {}, "Click a label to name, move or resize it."));
  }
  const { kind } = state.selected;
  const own = Object.keys(label).filter((key) => !UNLISTED.includes(key));
  const lacking = kind === "exhibits" ? CAPTION.filter((names) => !own.some((key) => names.includes(key.toLowerCase()))) : [];
  const keys = [...own, ...lacking.map(([name]) => name)];
  find("#details").replaceChildren(
    html("h2", { class: kind }, KINDS[kind].one),
    field("Name", ({ name }) => name, { id: "name", autocomplete: "off", oninput: ({ target }) => typed({ name: target.value }, target) }),
    ...(label.polygon ? [areaLine()] : boxFields()),
    idField(),
    html("div", { class: "actions" },
      !label.polygon && html("button", { onclick: () => goSee(selection()).then(() => update({ pane: "view" })) }, "Show"),
      !label.polygon && html("button", { title: "Click its new place. It keeps its id.", onclick: () => update({ tool: "rehang", pane: "view" }) }, "Rehang"),
      html("button", { class: "danger", onclick: deleteSelected }, "Delete")),
    ...keys.map((key) => catalogueField(key, label[key] ?? "")),
  );
}

export function startPanels() {
  let detailed;
  find("#filter").oninput = drawLists;
  watch((changes) => {
    if ("labels" in changes || "selected" in changes) drawLists();
    if (detailed !== JSON.stringify(state.selected)) {
      detailed = JSON.stringify(state.selected);
      if (!isTyping) drawDetails();
    }
    if (["labels", "selected", "preview"].some((key) => key in changes)) fillFields();
    if (changes.naming) {
      find("#name").focus();
      find("#name").select();
    }
  });
}
