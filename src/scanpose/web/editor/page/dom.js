// Notices, and following the pointer.

import { find } from "/shared/elements.js";

export * from "/shared/elements.js";

let noticeTimer;
export function notify(text) {
  Object.assign(find("#notice"), { textContent: text, hidden: false });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (find("#notice").hidden = true), 3000 + 50 * text.length);
}

export async function busy(work) {
  document.body.classList.add("busy");
  try {
    return await work;
  } finally {
    document.body.classList.remove("busy");
  }
}

export function pixelOf(event, pane) {
  const bounds = pane.getBoundingClientRect();
  return [event.clientX - bounds.left, event.clientY - bounds.top];
}

// Follows one press. It is a click unless the pointer moves more than a hand shakes.
export function gesture(down, pane, { move, end, click }) {
  if (down.button !== 0) return;
  down.stopPropagation();
  const start = pixelOf(down, pane);
  const done = new AbortController();
  let dragged = false;
  addEventListener("pointermove", (event) => {
    const pixel = pixelOf(event, pane);
    dragged ||= Math.hypot(pixel[0] - start[0], pixel[1] - start[1]) > 3;
    if (dragged) move?.(pixel, start, event);
  }, done);
  for (const type of ["pointerup", "pointercancel"]) {
    addEventListener(type, () => {
      done.abort();
      if (dragged) end?.();
      else if (type === "pointerup") click?.(start);
    }, done);
  }
}
