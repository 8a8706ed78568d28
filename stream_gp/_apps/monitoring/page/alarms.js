// The list of a model's alarms.
import { link } from "./address.js";
import { badge, fill, html, userName } from "./dom.js";
import { ago, listed, whole } from "./format.js";
import { SteadyList } from "./steady.js";

const KINDS = {
  change: "Surroundings changed",
  contradicted_outline: "Labels contradict its outline",
  error: "More mistakes",
  coherency: "More contested bags",
  recognition: "Place not recognised",
  novelty: "Unfamiliar bags",
};

const list = new SteadyList("alarms", (mark) => mark.id);

// A site's change waits for a decision, whether or not its alarm has ended.
export function stateOf({ active, status }) {
  if (active) return badge("bad", "active");
  return status ? badge(status === "open" ? "warning" : "", status) : badge("", "ended");
}

function alarmRow(model, mark, chosen, now) {
  const where = mark.landmark ?? (mark.status ? "At no landmark" : "Whole model");
  const lines = [
    html("span", { class: "line" }, userName(where), stateOf(mark)),
    html("small", KINDS[mark.symptom] ?? KINDS[mark.signal]),
    html("small", listed(mark.time != null && ago(mark.time, now), `bag ${whole(mark.bag)}`)),
  ];
  const opener = link({ model: model.name, alarm: mark.id }, mark.id === chosen, lines);
  return html("li", { "data-key": mark.id, class: mark.signal }, opener);
}

export function showAlarms(model, chosen, now) {
  const marks = list.arrange(model.marks.toReversed(), model.name);
  const rows = marks.map((mark) => alarmRow(model, mark, chosen, now));
  fill("alarms", rows.length ? rows : html("li", { class: "note" }, "None so far."));
}
