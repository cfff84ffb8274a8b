// Keeping labels.json and the page the same, without ever overwriting what another tab saved.

import { request } from "./api.js";
import { find, notify } from "./dom.js";
import { edit, history, KINDS, merge, same, state, update, watch } from "./store.js";

let saved, revision;
let working = false;

const isDirty = () => !same(state.labels, saved);

function tell(text, failed = false) {
  find("#saving").textContent = find("#saving").title = text;
  find("#saving").classList.toggle("failed", failed);
}

async function load(known = "") {
  const response = await request("GET", `labels?known=${known}`);
  return response.status === 204 ? null : [await response.json(), response.headers.get("X-Revision")];
}

async function save() {
  const labels = state.labels;
  try {
    const response = await request("PUT", "labels", labels, { "X-Revision": revision });
    [saved, revision] = [labels, response.headers.get("X-Revision")];
  } catch (error) {
    if (error.status === 409) return settle(...(await load()));
    if (error.status !== 422 || !history.past.length) throw error;
    notify(`That change was taken back. ${error.message}`);
    const { after, before } = history.past.pop();
    update({ labels: merge(after, before, state.labels) });
  }
}

async function settle(theirs, theirRevision) {
  const clashes = new Set();
  const both = merge(saved, state.labels, theirs, clashes);
  if (!same(both, theirs)) {
    tell("Not saved", true);
    find("#clashes").textContent = clashes.size
      ? `Both changed ${[...clashes].slice(0, 5).map((title) => `“${title}”`).join(", ")}. Where the two differ, “Keep both” uses yours.`
      : "The two changed different labels.";
    find("#conflict").returnValue = "";
    find("#conflict").showModal();
    await new Promise((resolve) => find("#conflict").addEventListener("close", resolve, { once: true }));
  }
  [saved, revision] = [theirs, theirRevision];
  update({ labels: both });
  if (find("#conflict").returnValue === "theirs") edit(theirs);
}

async function refresh() {
  const news = await load(revision);
  // An edit made in the meantime must meet the newer file in `settle`.
  if (!news || isDirty() || state.preview) return;
  [saved, revision] = news;
  const isEmpty = (labels) => Object.keys(KINDS).every((kind) => !labels[kind].length);
  if (!isEmpty(saved) || isEmpty(state.labels)) return update({ labels: saved });
  edit(saved);
  notify("All labels were removed elsewhere. Undo brings them back.");
}

async function synchronise() {
  if (working) return;
  working = true;
  try {
    if (!isDirty()) await refresh();
    while (isDirty()) {
      tell("Saving…");
      await save();
    }
    tell("All changes saved");
  } catch (error) {
    tell(`${isDirty() ? "Not saved. " : ""}${error.message}`, true);
  } finally {
    working = false;
  }
}

export async function startSaving() {
  [saved, revision] = await load();
  state.labels = saved;
  find("#keep-both").onclick = () => find("#conflict").close("both");
  find("#take-theirs").onclick = () => find("#conflict").close("theirs");
  watch(({ labels }) => {
    if (labels && isDirty()) tell("Saving…");
    if (labels) synchronise();
  });
  setInterval(() => (isDirty() || !document.hidden) && synchronise(), 2000);
  addEventListener("beforeunload", (event) => isDirty() && event.preventDefault());
}
