// A model's heading and figures. Each figure says what it covers, and how old that is.
import { fill, html } from "./dom.js";
import { NONE, ago, count, decimal, listed, newest, percent, whole } from "./format.js";
import { modelBadges } from "./models.js";

export function showHeading(model, now) {
  const facts = listed(
    model.tracked && "Tracked site",
    `${count(model.bags, "bag")} in all`,
    model.labels
      ? `${count(model.mistakes, "mistake")} in ${count(model.labels, "label")}`
      : "no labels",
    model.waiting && `${count(model.waiting, "bag")} without a label`,
    model.late_labels && `${count(model.late_labels, "label")} came too late`,
    model.bags && newest("bag", model.bag_at, model.bags, now),
  );
  fill(
    "heading",
    html("h2", html("bdi", model.name), modelBadges(model, now)),
    html("small", facts),
  );
}

// A rate with its confidence limits, or the reason why there is none.
function limited(title, rate, lacking) {
  if (!rate) return [title, NONE, lacking];
  const [value, low, high] = rate;
  return [title, percent(value), `${percent(low)} to ${percent(high)}\nat 95% confidence`];
}

function fromLabels(model) {
  const unless = (reason) => (model.recent_labels ? reason : "no labels");
  const precision =
    model.precision && !model.precision_known
      ? ["Precision", "unknown", "no label is false, so false matches go uncounted"]
      : limited("Precision", model.precision, unless("no match has been labelled"));
  return [
    limited("Error", model.error, "no labels"),
    [
      "Last-label baseline",
      percent(model.last_label_error),
      unless("error of repeating the last label"),
    ],
    precision,
    limited("Recall", model.recall, unless("every label is false")),
  ];
}

function fromBags(model) {
  return [
    ["Match rate", percent(model.match_rate), "bags that named a landmark"],
    ["Contested", percent(model.violation_rate), "claimed by two landmarks"],
    model.tracked
      ? ["Size", percent(model.fill), "of the limit on a site's map"]
      : ["Novelty", decimal(model.novelty), "0 is familiar, 1 is new"],
  ];
}

export function coverage(noun, recent, time, now) {
  if (!recent) return `No ${noun}s yet`;
  const age = time == null ? "all from before the restore" : `the newest ${ago(time, now)}`;
  return `Over the last ${count(recent, noun)}, ${age}`;
}

function group(cover, figures) {
  const figure = ([title, value, note]) =>
    html("div", html("dt", title), html("dd", html("b", value), html("small", note)));
  return html("div", { class: "card" }, html("small", cover), html("dl", figures.map(figure)));
}

export function showFigures(model, now) {
  fill(
    "figures",
    group(coverage("label", model.recent_labels, model.label_at, now), fromLabels(model)),
    group(coverage("bag", model.recent_bags, model.bag_at, now), fromBags(model)),
  );
}
