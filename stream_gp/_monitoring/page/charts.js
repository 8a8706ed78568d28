// The curve of mistakes, and an untracked model's newest bag over what it has learned.
import { chart } from "./axes.js";
import { fill, html, svg } from "./dom.js";
import { SteadyBounds, dots, legend, path, roundUp, sizeOf } from "./drawing.js";
import { ago, listed, newest } from "./format.js";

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

export function showCurve(model, now) {
  const { curve, marks, labels } = model;
  const [bags, ours, baseline] = curve.at(-1);
  // A far worse baseline runs off the top, or it would flatten the curve that matters.
  const top = 1.05 * Math.max(ours, Math.min(baseline, 2 * ours), 4);
  const bounds = [[0, 0], [roomFor(Math.max(bags, 4)), roomFor(top)]];
  const frame = { bounds, titles: ["bags", "mistakes"], leastStep: 1 };
  fill("curve", chart(sizeOf("curve"), frame, (scale) => {
    const line = (role, points) => svg("polyline", { class: role, points: path(points, scale) });
    return [
      marks.map(({ bag }) => line("mark", [[bag, 0], [bag, bounds[1][1]]])),
      labels > 0 && line("baseline", curve.map(([bag, , mistakes]) => [bag, mistakes])),
      labels > 0 && line("ours", curve),
    ];
  }));
  fill("curve-cover", `Over the model's whole life; ${newest("label", model.label_at, labels, now)}`);
  fill("curve-legend",
    legend([["ours", "this model"], ["baseline", "last-label baseline"], ["mark", "alarm"]]));
}

function caption(model, equal, now) {
  const { bag, prediction, dimension } = model.picture;
  const verdicts = new Map([["false", "matches no landmark"], ["true", "matches"]]);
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

export function showPicture(model, chosen, now) {
  const { landmark, dimension, bag, strays, views, outlines } = model.picture;
  const bounds = steady.around(model.picture.bounds, JSON.stringify([model.name, chosen]));
  const [width, height] = [0, 1].map((i) => bounds[1][i] - bounds[0][i]);
  const equal = dimension > 1 && Math.max(width / height, height / width) < MOST_STRETCH;
  const titles = ["first axis", dimension > 1 ? "second axis" : ""];
  // The shadows of regions in more dimensions overlap, and would fill the picture if shaded.
  const style = [dimension > 2 ? "unshaded" : "", bag.length > 30 ? "" : "sparse"].join(" ");
  fill("drawing", chart(sizeOf("drawing"), { bounds, titles, equal }, (scale) =>
    svg("g", { class: style, id: "picture" },
      outlines.map(([role, corners]) => svg("polygon", { class: role, points: path(corners, scale) })),
      dots("view", views.flat(), scale), dots("bag", bag, scale), dots("stray", strays, scale))));

  const named = landmark != null && landmark !== "true";
  const title = named ? ["What was learned of ", html("bdi", {}, landmark)] : "Newest bag";
  const drawn = [bag.length && "bag", strays.length && "stray", views.length && "view"];
  drawn.push(...outlines.map(([role]) => role));
  fill("drawing-legend", legend(Object.entries(ROLES).filter(([role]) => drawn.includes(role))));
  return [title, caption(model, equal, now)];
}
