// The dialog that sends a catalogue with its pictures, and shows what was found.

import { get, post, request } from "./api.js";
import { find, html } from "./dom.js";
import { edit, merge, state } from "./store.js";

const [table, pictures, bar, outcome, button] = ["#table-file", "#picture-files", "#catalogue progress", "#outcome", "#search"].map(find);
const PICTURE = /\.(jpe?g|jfif|png|hei[cf]|hif|webp|bmp|tiff?)$/i;

function report(stage, done, total) {
  Object.assign(bar, { hidden: false, value: done, max: total });
  outcome.textContent = `${stage}…`;
}

async function search() {
  const key = await post("catalogue");
  const files = [table.files[0], ...[...pictures.files].filter(({ name }) => PICTURE.test(name))];
  for (const [done, file] of files.entries()) {
    report("Reading the files", done, files.length);
    await request("PUT", `catalogue/${key}/file?name=${encodeURIComponent(file.webkitRelativePath || file.name)}`, file);
  }
  const { labels } = state;
  const searching = post(`catalogue/${key}/search`, { table: files[0].name, labels });
  let found;
  while (!(found = await Promise.race([searching, new Promise((resolve) => setTimeout(resolve, 300))]))) {
    report(...(await get(`catalogue/${key}`)));
  }
  edit(merge(labels, found.labels, state.labels));
  find("#notes").replaceChildren(...found.notes.slice(0, 500).map((note) => html("li", {}, note)));
  if (found.has_sheet) Object.assign(find("#sheet"), { hidden: false, src: `api/catalogue/sheet?${key}` });
  return found.summary;
}

export function startCatalogue() {
  find("#open-catalogue").onclick = () => find("#catalogue").showModal();
  table.onchange = pictures.onchange = () => (button.disabled = !table.files.length || !pictures.files.length);
  button.onclick = async () => {
    button.disabled = find("#sheet").hidden = true;
    find("#notes").replaceChildren();
    outcome.textContent = await search().catch((error) => error.message);
    [button.disabled, bar.hidden] = [false, true];
  };
}
