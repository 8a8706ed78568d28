// The curve of mistakes, and an untracked model's newest bag over what it has learned.
import { chart } from "./axes.js";
import { fill, html, svg } from "./dom.js";
import { SteadyBounds, dots, legend, path, roundUp, sizeOf } from "./drawing.js";
import { ago, listed, newest } from "./format.js";

const ORIGIN = [0, 0];
const CURVES = { ours: "this model", baseline: "last-label baseline", mark: "alarm" };
const ROLES = {
  bag: "newest bag",
  stray: "stray points",
  view: "stored view",
  required: "required",
  empty: "required but empty",
  forbidden: "forbidden",
};
const MOST_STRETCH = 6; // axes whose spans differ by more are taken to be in different units

const steady = new SteadyBounds();

// The end of an axis that grows. It moves in steps, not at each refresh.
function roomFor(value) {
  const step = roundUp(value / 10);
  return step * Math.ceil(value / step);
}

function lines({ curve, marks, labels }, top, scale) {
  const line = (role, points) => svg("polyline", { class: role, points: path(points, scale) });
  const upright = (bag) => [0, top].map((height) => [bag, height]);
  const baseline = curve.map(([bag, , mistakes]) => [bag, mistakes]);
  return [
    marks.map(({ bag }) => line("mark", upright(bag))),
    labels && [line("baseline", baseline), line("ours", curve)],
  ];
}

export function showCurve(model, now) {
  const [bags, ours, baseline] = model.curve.at(-1);
  // A far worse baseline runs off the top, or it would flatten the curve that matters.
  const top = roomFor(1.05 * Math.max(ours, Math.min(baseline, 2 * ours), 4));
  const bounds = [ORIGIN, [roomFor(Math.max(bags, 4)), top]];
  const frame = { bounds, titles: ["bags", "mistakes"], leastStep: 1 };
  const drawn = chart(sizeOf("curve"), frame, (scale) => lines(model, top, scale));
  const age = newest("label", model.label_at, model.labels, now);
  fill("curve", drawn);
  fill("curve-cover", `Over the model's whole life; ${age}`);
  fill("curve-legend", legend(Object.entries(CURVES)));
}

function caption(model, equal, now) {
  const { bag, prediction, dimension } = model.picture;
  const verdicts = new Map([
    ["false", "matches no landmark"],
    ["true", "matches"],
  ]);
  const verdict = verdicts.get(prediction) ?? `matches ${prediction}`;
  return listed(
    prediction == null
      ? "No bag since the restore"
      : `The newest bag ${verdict}${bag.length ? "" : ", and is not drawn"}`,
    model.bag_at != null && ago(model.bag_at, now),
    dimension > 2 && `first 2 of ${dimension} axes`,
    dimension > 1 && (equal ? "equal scales" : "the axes have different scales"),
  );
}

function shapes({ dimension, bag, strays, views, outlines }, scale) {
  // The shadows of regions in more dimensions overlap, and would fill the picture if shaded.
  const style = [dimension > 2 ? "unshaded" : "", bag.length > 30 ? "" : "sparse"].join(" ");
  const polygon = ([role, corners]) =>
    svg("polygon", { class: role, points: path(corners, scale) });
  const layers = Object.entries({ view: views.flat(), bag, stray: strays });
  const points = layers.map(([role, layer]) => dots(role, layer, scale));
  return svg("g", { class: style, id: "picture" }, outlines.map(polygon), points);
}

export function showPicture(model, chosen, now) {
  const { landmark, dimension, bag, strays, views, outlines } = model.picture;
  const bounds = steady.around(model.picture.bounds, JSON.stringify([model.name, chosen]));
  const [width, height] = [0, 1].map((i) => bounds[1][i] - bounds[0][i]);
  const equal = dimension > 1 && Math.max(width / height, height / width) < MOST_STRETCH;
  const titles = ["first axis", dimension > 1 ? "second axis" : ""];
  const frame = { bounds, titles, equal };
  const figure = chart(sizeOf("drawing"), frame, (scale) => shapes(model.picture, scale));
  fill("drawing", figure);

  const named = landmark != null && landmark !== "true";
  const title = named ? ["What was learned of ", html("bdi", landmark)] : "Newest bag";
  const drawn = [bag.length && "bag", strays.length && "stray", views.length && "view"];
  drawn.push(...outlines.map(([role]) => role));
  fill("drawing-legend", legend(Object.entries(ROLES).filter(([role]) => drawn.includes(role))));
  return [title, caption(model, equal, now)];
}
