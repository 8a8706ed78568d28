// A tracked site's floor plan: its walls, landmarks, changes and robots, to equal scale.
import { addressOf } from "./address.js";
import { fill, html, svg } from "./dom.js";
import {
  CHARACTER,
  SteadyBounds,
  dots,
  drawing,
  equalScale,
  legend,
  path,
  scaleBar,
  sizeOf,
} from "./drawing.js";
import { listed, newest } from "./format.js";

const HUES = 8; // as many as drawings.css defines
const LONGEST_LABEL = 18; // characters
const LINE = 15; // the height of a label, in pixels
const RING = 12; // the radius of a change's mark, in pixels
const OVERLAP = 0.2; // pixels, so that rounding leaves no seam between a region's strips
const SHIFTS = { place: [0, 1, -1, 2, -2], driver: [-1.15, 1.15] }; // lines at which a label may go
const SURROUNDINGS = 5; // metres shown round a chosen landmark
const LEGEND = [
  ["wall", "linked scans"],
  ["region hue-0", "landmark"],
  ["robot", "robot and its scan"],
  ["lost", "lost robot"],
  ["changed", "change"],
  ["ended", "change taken in"],
];

const steady = new SteadyBounds();

function region({ label, strips }, number, cell, scale) {
  const d = strips.map(([x, y, length]) => {
    const [corner] = path([[x, y + cell]], scale);
    const [across, down] = [length, cell].map((metres) =>
      (metres * scale.pixels + OVERLAP).toFixed(1),
    );
    return `M${corner}h${across}v${down}h-${across}z`;
  });
  return svg(
    "path",
    { "data-key": label, class: `region hue-${number % HUES}`, d: d.join("") },
    svg("title", label),
  );
}

function robot({ name, x, y, heading, placed }, scale) {
  const transform = `translate(${scale([x, y])}) rotate(${(-180 * heading) / Math.PI})`;
  const shape = { "data-key": name, class: placed ? "robot" : "robot lost", transform };
  return svg("path", { ...shape, d: "M10 0L-7 7L-3 0L-7 -7z" }, svg("title", name));
}

function change({ id, x, y }, model, scale) {
  const mark = model.marks.find((candidate) => candidate.id === id);
  const [cx, cy] = scale([x, y]);
  return (
    mark &&
    svg(
      "a",
      { "data-key": id, href: addressOf({ model: model.name, alarm: id }) },
      svg("circle", { class: mark.active ? "changed" : "changed ended", cx, cy, r: RING }),
      svg("title", mark.text),
    )
  );
}

// A label that finds no room is left out.
function labels(wanted, obstacles, [width, height]) {
  const taken = obstacles.map(([x, y]) => ({ x, y, half: RING }));
  return wanted.map(([role, name, [atX, atY]]) => {
    const letters = [...name];
    const text =
      letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL).join("")}…` : name;
    const half = (CHARACTER * text.length) / 2;
    const x = Math.min(Math.max(atX, half), width - half);
    const free = (y) =>
      taken.every(
        (other) => Math.abs(other.x - x) > other.half + half || Math.abs(other.y - y) >= LINE,
      );
    const y = SHIFTS[role].map((lines) => atY + lines * LINE).find(free);
    if (y === undefined || atX < 0 || atX > width || y < 0 || y > height) return null;
    taken.push({ x, y, half });
    return svg("text", { class: `label ${role}`, x, y: y + 4 }, text);
  });
}

function boundsRound({ bounds: [low, high] }) {
  return [low.map((value) => value - SURROUNDINGS), high.map((value) => value + SURROUNDINGS)];
}

export function showPlan(model, chosen, now) {
  const { walls, cell, landmarks, robots, changes } = model.plan;
  const focus = landmarks.find(({ label }) => label === chosen);
  const size = sizeOf("drawing");
  const bounds = focus ? boundsRound(focus) : model.plan.bounds;
  const scale = equalScale(steady.around(bounds, JSON.stringify([model.name, chosen])), size);
  const names = [
    ...[focus, ...landmarks.filter((other) => other !== focus)]
      .filter(Boolean)
      .map(({ label, centre }) => ["place", label, scale(centre)]),
    ...robots.map(({ name, x, y }) => ["driver", name, scale([x, y])]),
  ];
  const scans = robots.flatMap(({ scan }) => scan);
  const rings = changes.map(({ x, y }) => scale([x, y]));
  const layers = Object.entries({
    regions: landmarks.map((landmark, number) => region(landmark, number, cell, scale)),
    scans: [dots("wall", walls, scale), dots("scan", scans, scale)],
    changes: changes.map((at) => change(at, model, scale)),
    labels: labels(names, rings, size),
    robots: robots.map((mark) => robot(mark, scale)),
  }).map(([role, shapes]) => svg("g", { class: role, "data-key": role }, shapes));
  fill("drawing", drawing(size, "Floor plan", layers, scaleBar(scale, size, "m")));
  fill("drawing-legend", legend(LEGEND));
  return [
    focus ? ["Floor plan round ", html("bdi", chosen)] : "Floor plan",
    listed(
      "To equal scale",
      newest("scan", model.plan.scan_at, model.bags, now),
      chosen && !focus && "the chosen landmark has no region on it",
    ),
  ];
}
