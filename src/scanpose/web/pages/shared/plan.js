// A floor's plan as SVG in metres. Its y points down, so a site's y is negated.

import { svg } from "./elements.js";

export const points = (path) => path.map(([x, y]) => `${x},${-y}`).join(" ");

// Returns a length that looks the same on any plan: a hundredth of its width.
export function drawFloor(element, site, floor, ...layers) {
  const [left, right, bottom, top] = site.floors.find((one) => one.id === floor).extent;
  const [width, height] = [right - left, top - bottom];
  const unit = Math.max(width, height) / 100;
  if (element.dataset.floor !== `${floor} ${site.edition}`) {
    element.dataset.floor = `${floor} ${site.edition}`;
    element.setAttribute("viewBox", `${left} ${-top} ${width} ${height}`);
    element.replaceChildren(svg("image", { href: `/api/plans/${floor}?${site.edition}`, x: left, y: -top, width, height }), svg("g"));
  }
  element.lastChild.replaceChildren(...layers.flatMap((layer) => layer(unit)));
}

export const roomNames = (site, floor, size) => (unit) =>
  site.rooms
    .filter((room) => room.floor === floor)
    .map(({ name, middle: [x, y] }) => svg("text", { x, y: -y, "font-size": size * unit, "stroke-width": 0.25 * size * unit }, name));
