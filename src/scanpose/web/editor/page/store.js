// What the page shows and edits, with its history.

import { notify } from "./dom.js";

export const KINDS = {
  exhibits: { one: "Exhibit", many: "Exhibits", tint: [222, 84, 30] },
  rooms: { one: "Room", many: "Rooms" },
  movables: { one: "Movable object", many: "Movable objects", tint: [139, 70, 201] },
  keep_out: { one: "Keep-out zone", many: "Keep-out zones" },
  openings: { one: "Opening", many: "Openings" },
  lifts: { one: "Lift", many: "Lifts" },
};
export const OUTLINES = ["rooms", "keep_out", "openings", "lifts"];

export const state = {
  labels: null, // never changed in place, so that identity tells what is new
  preview: null, // the selected label while it is dragged
  selected: null, // { kind, id }
  pane: "view",
  tool: "select",
  floor: 0,
  visitor: null, // { eye, yaw, pitch, fov, floor }
};

const listeners = [];
export const watch = (listener) => listeners.push(listener);

export function update(changes) {
  Object.assign(state, changes);
  if (state.selected && !selection()) state.selected = null;
  for (const listener of listeners) listener(changes);
}

export const titleOf = (label) => label.name || label.id;
export const isSelected = (kind, label) => state.selected?.kind === kind && state.selected.id === label.id;
export const selection = () => state.selected && state.labels[state.selected.kind].find(({ id }) => id === state.selected.id);
export const shown = (kind) => state.labels[kind].map((label) => (state.preview && isSelected(kind, label) ? state.preview : label));
export const boxes = () => ["exhibits", "movables"].flatMap((kind) => shown(kind).map((box) => ({ kind, box })));
export const same = (a, b) => a === b || JSON.stringify(a) === JSON.stringify(b);

// `theirs`, with what changed from `base` to `mine` done to it, field by field. `clashes` gets the labels that both changed.
export function merge(base, mine, theirs, clashes = new Set()) {
  const merged = { ...theirs };
  for (const kind in KINDS) {
    const [before, ours, others] = [base, mine, theirs].map((labels) => new Map(labels[kind].map((one) => [one.id, one])));
    for (const id of new Set([...before.keys(), ...ours.keys()])) {
      const [was, now, other] = [before.get(id), ours.get(id), others.get(id)];
      if (same(was, now)) continue;
      if (!same(was, other) && !same(now, other)) clashes.add(titleOf(now ?? was));
      const changed = Object.keys({ ...was, ...now }).filter((key) => !other || !same(was?.[key], now?.[key]));
      if (now) others.set(id, { ...other, ...Object.fromEntries(changed.map((key) => [key, now[key]])) });
      else others.delete(id);
    }
    // A mask's values follow the exhibits' order, so an undone deletion returns to its place.
    merged[kind] = [...new Set([...ours.keys(), ...others.keys()])].map((id) => others.get(id)).filter(Boolean);
  }
  return merged;
}

export const history = { past: [], future: [] };

// Edits in a row with one `run`, such as the letters of a name, are undone together.
export function edit(labels, changes = {}, run = null) {
  if (!same(labels, state.labels)) {
    const continues = run && history.past.at(-1)?.run === run && history.past.at(-1).after === state.labels;
    history.past.push({ before: continues ? history.past.pop().before : state.labels, after: labels, run });
    history.future = [];
  }
  update({ labels, preview: null, ...changes });
}

// Only the step itself is taken back, and not what another tab saved since.
function travel(from, to, start, end) {
  const step = from.pop();
  if (!step) return;
  to.push(step);
  update({ labels: merge(step[start], step[end], state.labels), preview: null });
}
export const undo = () => travel(history.past, history.future, "after", "before");
export const redo = () => travel(history.future, history.past, "before", "after");

// The id is random, so that none comes back after a deletion and no two tabs pick the same.
export function addLabel(kind, fields) {
  const id = `${kind[0]}-${Math.random().toString(36).slice(2, 8)}`;
  const names = new Set(state.labels[kind].map(({ name }) => name));
  let number = state.labels[kind].length + 1;
  while (names.has(`${KINDS[kind].one} ${number}`)) number++;
  const labels = { ...state.labels, [kind]: [...state.labels[kind], { id, name: `${KINDS[kind].one} ${number}`, ...fields }] };
  edit(labels, { selected: { kind, id }, tool: "select", naming: true });
}

export function changeSelected(fields, run = null) {
  if (!state.selected) return;
  const { kind, id } = state.selected;
  const changed = state.labels[kind].map((label) => (label.id === id ? { ...label, ...fields } : label));
  edit({ ...state.labels, [kind]: changed }, { selected: { kind, id: fields.id ?? id } }, run);
}

export const previewSelected = (fields) => update({ preview: { ...selection(), ...fields } });
export const commitPreview = () => state.preview && changeSelected(state.preview);

export function deleteSelected() {
  if (!state.selected) return;
  const [{ kind }, label] = [state.selected, selection()];
  edit({ ...state.labels, [kind]: state.labels[kind].filter((other) => other !== label) });
  notify(`Deleted “${titleOf(label)}”. Undo brings it back.`);
}
