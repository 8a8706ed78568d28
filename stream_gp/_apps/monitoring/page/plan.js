// A tracked site's floor plan, which can be panned and zoomed, and follows the chosen robot.
import { LEGEND, icon } from "./conditions.js";
import { byId, fill, html, svg } from "./dom.js";
import { legend, scaleBar, sizeOf } from "./drawing.js";
import { editor } from "./editor.js";
import { Floor } from "./floor.js";
import { listed, newest, percent } from "./format.js";
import { changes, namesAndRobots, regions } from "./marks.js";
import { ARROWS, Viewport, ZOOM, listenToGestures } from "./viewport.js";

const SURROUNDINGS = 5; // metres shown round a chosen landmark
const AROUND_A_ROBOT = 40; // metres across the plan, at most, when a robot is chosen from a list
const NUDGE = 4; // pixels by which an arrow key moves a handle
const REDRAW_MS = 150; // after a gesture comes to rest
const NONE = [];

export const floor = new Floor();
export const view = new Viewport();

let shown = null; // the model, and what is chosen in it
let aim = "site"; // what the view keeps to: the site, the landmark, the robot, or nothing
let zoomIn = false; // on the chosen robot, once it has a position
let tapped = false; // the choice was made on the plan, so it is in view already
let built = []; // what the regions were last made of
let drawn = { corner: [0, 0], pixels: 1 }; // the view for which the layers were drawn
let timer = null;

export const isFollowing = () => aim === "robot";

export function aimAt(subject) {
  [aim, zoomIn] = [subject, true];
  draw();
}

function siteBounds({ fleet }) {
  const points = [...(floor.plan?.bounds ?? []), ...fleet.map(({ pose }) => pose).filter(Boolean)];
  const corner = (pick) => [0, 1].map((axis) => pick(...points.map((point) => point[axis])));
  return points.length ? [corner(Math.min), corner(Math.max)] : null;
}

function keepAim({ model, robot, landmark }) {
  const pose = aim === "robot" && model.fleet.find(({ name }) => name === robot)?.pose;
  const region = aim === "landmark" && floor.landmark(landmark);
  const bounds = aim && siteBounds(model);
  if (pose) {
    if (zoomIn) view.pixels = Math.max(view.pixels, view.size[0] / AROUND_A_ROBOT);
    [view.centre, zoomIn] = [pose.slice(0, 2), false];
  } else if (region) view.fit(region.bounds, SURROUNDINGS);
  else if (bounds) view.fit(bounds, 1);
}

function drawRegions({ model, landmark }) {
  const origin = floor.plan?.bounds[0] ?? [0, 0];
  const inputs = [floor.plan, landmark, location.hash];
  if (inputs.some((input, i) => input !== built[i]))
    fill("regions", regions(model.name, floor.plan?.landmarks ?? NONE, landmark, origin));
  built = inputs;
  const placing = `translate(${view.toScreen(origin)}) scale(${view.pixels} ${-view.pixels})`;
  byId("regions").setAttribute("transform", placing);
}

function draw() {
  clearTimeout(timer);
  if (!shown || !byId("plan").clientWidth) return;
  view.size = sizeOf("plan");
  if (!editor.draft) keepAim(shown); // the plan holds still under a drawing hand
  const { model } = shown;
  const scans = model.fleet.filter(({ silent }) => !silent).flatMap(({ scan }) => scan);
  floor.paint(byId("ground"), view, scans);
  drawRegions(shown);
  const { labels, robots } = namesAndRobots(model, floor.plan?.landmarks ?? NONE, shown, view);
  fill("labels", labels);
  fill("changes", changes(model, view));
  fill("marks", robots);
  drawn = { corner: view.toSite([0, 0]), pixels: view.pixels };
  slide();
}

// A large site takes longer than a frame to draw, so a gesture first moves what was last drawn.
function slide() {
  const [x, y] = view.toScreen(view.centre);
  const [left, top] = view.toScreen(drawn.corner);
  byId("layers").style.transform =
    `translate(${left}px, ${top}px) scale(${view.pixels / drawn.pixels})`;
  fill("sketch", editor.draft?.draw(view));
  fill(
    "scale",
    scaleBar(view, view.size, "m"),
    svg("path", { id: "sight", d: `M${x - 8} ${y}h16m-8 -8v16` }),
  );
  byId("plan").classList.toggle("drawing-on", Boolean(editor.draft));
}

function redraw() {
  slide();
  clearTimeout(timer);
  timer = setTimeout(draw, REDRAW_MS);
}

export function showPlan(model, { robot, landmark }, now) {
  if (model.name !== shown?.model.name || robot !== shown.robot || landmark !== shown.landmark) {
    if (robot) aim = "robot";
    else if (tapped) aim = aim === "site" ? aim : null;
    else aim = landmark ? "landmark" : "site";
    [zoomIn, tapped] = [!tapped, false];
  }
  shown = { model, robot, landmark };
  draw();
  const lacking = model.fleet.filter(({ pose }) => !pose).length;
  const facts = listed(
    newest("scan", model.bag_at, model.bags, now),
    lacking && `${lacking} with no position`,
    model.fill > 0.5 && `${percent(model.fill)} of a site's limit is used`,
  );
  fill("plan-caption", facts);
  const looks = Object.entries(LEGEND).map(([look, text]) =>
    html("li", { class: "look" }, icon(look), text),
  );
  const layers = [
    floor.plan?.map && ["map", "imported map"],
    ["wall", "walls now"],
    ["scan", "newest scan"],
    ["region hue-0", "landmark"],
    ["changed", "open change"],
  ];
  fill("plan-legend", looks, legend(layers.filter(Boolean)));
}

function onKey({ key, target, shiftKey }) {
  const { draft } = editor;
  const { handle } = target.dataset;
  const step = ((shiftKey ? 5 : 1) * NUDGE) / view.pixels;
  if (key === "0") byId("zoom-all").click();
  if (handle && key in ARROWS) draft.grab(handle, view)(ARROWS[key].map((way) => way * step));
  else if (handle && (key === "Delete" || key === "Backspace")) {
    draft.remove(handle);
    byId("plan").focus();
  } else if (draft && key === "Enter") draft.tap(view.centre);
  else return false;
  return true;
}

export function listenToPlan(show) {
  const moved = (panned) => {
    // Zooming goes on following a robot, but panning lets go of it.
    if (panned || aim !== "robot") aim = null;
    editor.showNumbers();
    redraw();
  };
  const handleOf = (target) => target.closest("[data-handle]")?.dataset.handle;
  listenToGestures(byId("plan"), view, {
    grab: (target) => handleOf(target) && editor.draft.grab(handleOf(target), view),
    key: onKey,
    moved,
    tap: (point, event) => {
      tapped = !editor.draft && Boolean(event.target.closest("a"));
      if (!editor.draft) return;
      if (!handleOf(event.target)) editor.draft.tap(point);
      else if (event.detail === 2) editor.draft.remove(handleOf(event.target));
      moved(false);
    },
  });
  const zoom = (factor) => () => {
    view.zoom(factor);
    moved(false);
  };
  byId("zoom-in").onclick = zoom(ZOOM);
  byId("zoom-out").onclick = zoom(1 / ZOOM);
  byId("zoom-all").onclick = () => {
    const bounds = siteBounds(shown.model);
    if (bounds) view.fit(bounds, 1);
    aimAt("site");
    show();
  };
}
