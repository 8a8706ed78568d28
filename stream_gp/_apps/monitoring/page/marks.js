// The elements over the plan's canvas: landmarks, changes, robots and their names.
import { addressOf } from "./address.js";
import { conditionsOf, glyph } from "./conditions.js";
import { svg } from "./dom.js";
import { HEIGHT, Layout, shortNames, widthOf } from "./labels.js";

const HUES = 8; // as many as drawings.css defines
const RING = 12; // the radius of a change's mark, in pixels
const FEW = 40; // up to so many landmarks or robots in view, their labels say more
const ROOM = 4000; // square pixels for each robot, with less of which only those in trouble are named
const LEADER = 24; // pixels from its robot, beyond which a label gets a line to it

const rounded = (point) => point.map((value) => value.toFixed(1));
// The lists beside the plan lead to the same places, so these links are not tabbed through.
const anchor = (key, subject, role, ...content) =>
  svg("a", { "data-key": key, href: addressOf(subject), class: role, tabindex: -1 }, content);

export function outlinePath({ disc, parts }, toPoint, metre) {
  if (!disc)
    return parts
      .flat()
      .map((ring) => `M${ring.map(toPoint).join("L")}z`)
      .join("");
  const [[x, y], r] = [toPoint(disc), disc[2] * metre];
  return `M${x - r},${y}a${r},${r} 0 1 0 ${2 * r},0a${r},${r} 0 1 0 ${-2 * r},0z`;
}

// In metres from `origin`, so that panning moves one group and far coordinates stay exact.
export function regions(model, landmarks, chosen, [x0, y0]) {
  const area = ({ bounds: [low, high] }) => (high[0] - low[0]) * (high[1] - low[1]);
  const toPoint = ([x, y]) => [x - x0, y - y0].map((metres) => Number(metres.toFixed(3)));
  const smallOnTop = landmarks.toSorted((a, b) => area(b) - area(a));
  return smallOnTop.map((landmark) => {
    const { label, drawn } = landmark;
    const hue = landmarks.length > FEW ? 0 : landmarks.indexOf(landmark) % HUES;
    const role = `region hue-${hue} ${drawn ? "drawn" : ""} ${label === chosen ? "chosen" : ""}`;
    const shape = svg("path", { d: outlinePath(landmark, toPoint, 1) });
    return anchor(label, { model, landmark: label }, role, shape, svg("title", label));
  });
}

export function changes(model, view) {
  const shown = model.marks.filter(({ at, status }) => at && status === "open");
  return shown.map(({ id, at, text }) => {
    const [cx, cy] = rounded(view.toScreen(at));
    const ring = svg("circle", { class: "changed", cx, cy, r: RING });
    return anchor(id, { model: model.name, alarm: id }, null, ring, svg("title", text));
  });
}

// Two standard deviations of its position.
function doubt({ sigma }, view) {
  const [rx, ry] = rounded((sigma ?? [0, 0]).slice(0, 2).map((side) => 2 * side * view.pixels));
  return Math.max(rx, ry) > 6 && svg("ellipse", { class: "doubt", rx, ry });
}

function tag(text, { x, y, half }, [fromX, fromY]) {
  const [dx, dy] = [x - fromX, y - fromY].map(Math.round);
  const box = { x: dx - half, y: dy - HEIGHT / 2, width: 2 * half, height: HEIGHT - 1 };
  return [
    svg("rect", { class: "tag", rx: 4, ...box }),
    svg("text", { class: "tag", x: dx, y: dy + 4 }, text),
  ];
}

function leader({ at, box }) {
  const isFar = Math.abs(box.x - at[0]) > box.half + LEADER / 2 || Math.abs(box.y - at[1]) > LEADER;
  return isFar ? `M${rounded(at)}L${rounded([box.x, box.y])}` : "";
}

function placeLabels(landmarks, chosen, view, layout) {
  const seen = landmarks.filter(({ centre }) => view.shows(view.toScreen(centre)));
  const names = remembered(landmarks, "label", 18);
  const isLarge = ({ label, bounds: [low, high] }) =>
    (high[0] - low[0]) * view.pixels > 0.8 * widthOf(names.get(label));
  const wanted = seen.filter(
    (each) => seen.length <= FEW || isLarge(each) || each.label === chosen,
  );
  wanted.sort((a, b) => (b.label === chosen) - (a.label === chosen));
  return wanted.map(({ label, centre }) => {
    const box = layout.over(names.get(label), view.toScreen(centre));
    const [x, y] = box ? rounded([box.x, box.y + 4]) : [];
    return box && svg("text", { "data-key": label, class: "label", x, y }, names.get(label));
  });
}

const known = new WeakMap();

function remembered(rows, field, room) {
  if (known.get(rows)?.room !== room)
    known.set(rows, {
      room,
      names: shortNames(
        rows.map((row) => row[field]),
        room,
      ),
    });
  return known.get(rows).names;
}

function robotMark(model, { robot, at, condition, isChosen, words, box }, view) {
  const content = svg(
    "g",
    { transform: `translate(${rounded(at)})` },
    doubt(robot, view),
    isChosen && svg("circle", { class: "halo", r: 17 }),
    box && tag(words, box, at),
    glyph(condition.look, robot.pose[2]),
  );
  const role = `robot ${condition.look} ${isChosen ? "chosen" : ""}`;
  const title = svg("title", `${robot.name}: ${condition.text}`);
  return anchor(robot.name, { model: model.name, robot: robot.name }, role, content, title);
}

// The chosen robot and those in trouble get the best places for their labels, and lie on top.
export function namesAndRobots(model, landmarks, chosen, view) {
  const layout = new Layout(view.size);
  const labels = placeLabels(landmarks, chosen.landmark, view, layout);
  const marks = model.fleet
    .filter(({ pose }) => pose && view.shows(view.toScreen(pose)))
    .map((robot) => {
      const [condition] = conditionsOf(robot);
      return {
        robot,
        condition,
        at: view.toScreen(robot.pose),
        isChosen: robot.name === chosen.robot,
      };
    })
    .sort((a, b) => b.isChosen - a.isChosen || a.condition.rank - b.condition.rank);
  const isCrowded = marks.length > (FEW * view.size[0]) / 1000;
  const isPacked = marks.length > (view.size[0] * view.size[1]) / ROOM;
  const names = remembered(model.fleet, "name", isCrowded ? 3 : 10);
  for (const { at } of marks) layout.reserve(at, 7, 5);
  for (const mark of marks) {
    const { robot, condition, at, isChosen } = mark;
    const isWell = condition.name === "placed";
    mark.words = names.get(robot.name) + (isWell || isCrowded ? "" : ` · ${condition.text}`);
    mark.box = (!isPacked || !isWell || isChosen) && layout.beside(mark.words, at);
  }
  const d = marks
    .filter(({ box }) => box)
    .map(leader)
    .join("");
  const robots = marks.toReversed().map((mark) => robotMark(model, mark, view));
  return { labels, robots: [svg("path", { class: "leader", d }), robots] };
}
