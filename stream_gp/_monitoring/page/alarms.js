// A model's alarms, and the evidence for the chosen one.
import { link } from "./address.js";
import { ask } from "./connection.js";
import { badge, byId, fill, html, userName } from "./dom.js";
import { dots, drawing, equalScale, legend, scaleBar } from "./drawing.js";
import { ago, listed, moment, percent, sentence, whole } from "./format.js";
import { SteadyList } from "./steady.js";

const KINDS = {
  change: "Surroundings changed",
  error: "More mistakes",
  coherency: "More contested bags",
  recognition: "Place not recognised",
  novelty: "Unfamiliar bags",
};
const PANELS = [
  ["Before", ["before", "vanished"]],
  ["After", ["now", "appeared"]],
  ["After, over before", ["before", "now", "vanished", "appeared"]],
];
const LAYERS = { before: "before", now: "after", vanished: "vanished", appeared: "appeared" };

const list = new SteadyList("alarms", (mark) => mark.id);
const stateOf = (mark) => (mark?.active ? badge("bad", "active") : badge("", "ended"));

export function showAlarms(model, chosen, now) {
  const rows = list.arrange(model.marks.toReversed(), model.name).map((mark) =>
    html("li", { "data-key": mark.id, class: mark.signal },
      link({ model: model.name, alarm: mark.id }, mark.id === chosen,
        html("span", { class: "line" }, userName(mark.landmark ?? "Whole model"), stateOf(mark)),
        html("small", {}, KINDS[mark.signal]),
        html("small", {}, listed(mark.time != null && ago(mark.time, now), `bag ${whole(mark.bag)}`)))));
  fill("alarms", rows.length ? rows : html("li", { class: "note" }, "None so far."));
}

// The evidence is fetched once, so it holds still, and stays after the worker has let it go.
let opened = {};

export async function openAlarm({ model, alarm }) {
  if (opened.model !== model || opened.alarm !== alarm) opened = { model, alarm };
  const opening = opened;
  // An alarm that is absent may only await a restore, so it is asked for again.
  if (!alarm || opening.answer?.alarm) return;
  opening.answer = await ask("alarm.json", { model, alarm }).catch(() => opening.answer);
}

function panels(evidence) {
  const columns = byId("evidence-drawings").clientWidth > 640 ? PANELS.length : 1;
  const width = Math.floor(byId("evidence-drawings").clientWidth / columns) - (columns > 1 ? 10 : 0);
  const size = [width, Math.min(width, 340)];
  const scale = equalScale(evidence.bounds, size);
  return PANELS.map(([title, layers]) =>
    html("figure", {}, html("figcaption", {}, title),
      drawing(size, title, layers.map((layer) => dots(layer, evidence[layer], scale)),
        scaleBar(scale, size, evidence.unit))));
}

function rates({ earlier, lately }) {
  const told = ([first, last, rate]) => `${percent(rate)} of bags ${whole(first)} to ${whole(last)}`;
  return html("p", {}, `Mistakes were found in ${told(earlier)}, and in ${told(lately)}.`);
}

export function showEvidence(model, chosen) {
  const { answer } = opened.model === model.name && opened.alarm === chosen ? opened : {};
  byId("evidence").hidden = !answer;
  const close = link({ model: model.name }, false, "Close");
  if (!answer?.alarm) {
    fill("evidence-drawings");
    return fill("evidence-heading", answer && [
      html("div", { class: "line" }, html("h2", {}, "Absent alarm"), close),
      html("p", {}, "This model has no alarm ", html("bdi", {}, chosen),
        ". A model keeps only its newest alarms, and none from before a reset."),
    ]);
  }
  const { alarm, evidence, mistakes } = answer;
  const facts = listed(
    alarm.time != null && moment(alarm.time),
    `bag ${whole(alarm.bag)}`,
    alarm.robot != null && `seen by ${alarm.robot}`,
    evidence && "share this page's address to show it",
  );
  const state = stateOf(model.marks.find(({ id }) => id === alarm.id));
  fill("evidence-heading",
    html("div", { class: "line" }, html("h2", {}, sentence(alarm.text), state), close),
    html("small", {}, facts),
    mistakes && rates(mistakes),
    !evidence && html("p", {}, "This alarm comes from a trend over many bags, and kept no scan."));
  const drawn = Object.entries(LAYERS).filter(([layer]) => evidence?.[layer].length);
  fill("evidence-drawings", evidence && [
    html("div", { class: "panels" }, panels(evidence)),
    html("ul", { class: "legend" }, legend(drawn)),
  ]);
}
