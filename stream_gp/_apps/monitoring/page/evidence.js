// The chosen alarm, with the place before and after.
import { button } from "./actions.js";
import { link } from "./address.js";
import { stateOf } from "./alarms.js";
import { ask } from "./connection.js";
import { byId, fill, html } from "./dom.js";
import { dots, drawing, equalScale, legend, scaleBar } from "./drawing.js";
import { listed, moment, percent, sentence, whole } from "./format.js";

const PANELS = [
  ["Before", ["before", "vanished"]],
  ["After", ["now", "appeared"]],
  ["After, over before", ["before", "now", "vanished", "appeared"]],
];
const LAYERS = { before: "before", now: "after", vanished: "vanished", appeared: "appeared" };
const SIDE_BY_SIDE = 640; // pixels: in less room the panels stand one above another
const HEIGHT = 340;
const GAP = 10;
const SCALE_BAR = 14;

// The evidence is fetched once, so it holds still.
let opened = {};

export async function openAlarm({ model, alarm }) {
  if (opened.model !== model || opened.alarm !== alarm) opened = { model, alarm };
  const opening = opened;
  // An alarm that is absent may only await a restore, so it is asked for again.
  if (!alarm || opening.answer?.alarm) return;
  opening.answer = await ask("alarm.json", { model, alarm }).catch(() => opening.answer);
}

function panels(evidence) {
  const room = byId("evidence-drawings").clientWidth;
  const width = room > SIDE_BY_SIDE ? Math.floor(room / PANELS.length) - GAP : room;
  const size = [width, Math.min(width, HEIGHT)];
  const scale = equalScale(evidence.bounds, [width, size[1] - SCALE_BAR]);
  const panel = ([title, layers]) => {
    const points = layers.map((layer) => dots(layer, evidence[layer], scale));
    const picture = drawing(size, title, points, scaleBar(scale, size, evidence.unit));
    return html("figure", html("figcaption", title), picture);
  };
  const drawn = Object.entries(LAYERS).filter(([layer]) => evidence[layer].length);
  return [
    html("div", { class: "panels" }, PANELS.map(panel)),
    html("ul", { class: "legend" }, legend(drawn)),
  ];
}

function rates({ earlier, lately }) {
  const told = ([first, last, rate]) =>
    `${percent(rate)} of bags ${whole(first)} to ${whole(last)}`;
  return html("p", `Mistakes were found in ${told(earlier)}, and in ${told(lately)}.`);
}

function titled(model, ...title) {
  const close = link({ model: model.name }, false, "Close");
  return html("div", { class: "line" }, html("h2", title), close);
}

function absence(model, chosen) {
  const cause = "A model keeps only its newest alarms, and none from before a reset.";
  return [
    titled(model, "Absent alarm"),
    html("p", "This model has no alarm ", html("bdi", chosen), `. ${cause}`),
  ];
}

function decision({ status }, mayEdit) {
  const help = "Accepting puts the change in the exported map. Tracking adapts either way.";
  const buttons = [button("accept", "Accept"), button("dismiss", "Dismiss"), html("small", help)];
  return mayEdit && status === "open" && html("div", { class: "buttons" }, buttons);
}

function account(model, mark, answer, mayEdit) {
  const facts = listed(
    mark.time != null && moment(mark.time),
    `bag ${whole(mark.bag)}`,
    mark.robot != null && `seen by ${mark.robot}`,
    "share this page's address to show it",
  );
  return [
    titled(model, sentence(mark.text), stateOf(mark)),
    html("small", facts),
    answer?.mistakes && rates(answer.mistakes),
    !answer && html("p", "Waiting for the worker to send the evidence."),
    answer && !answer.evidence && html("p", "No bags are kept for this alarm."),
    decision(mark, mayEdit),
  ];
}

export function showEvidence(model, chosen, mayEdit) {
  const mark = model.marks.find(({ id }) => id === chosen);
  const held = opened.model === model.name && opened.alarm === chosen && opened.answer?.alarm;
  // After a reset, the same address may come to stand for another alarm.
  const isCurrent = held && mark && held.bag === mark.bag && held.time === mark.time;
  if (held && !isCurrent) opened = {};
  const answer = isCurrent ? opened.answer : null;
  byId("evidence").hidden = !chosen;
  fill("evidence-heading", mark ? account(model, mark, answer, mayEdit) : absence(model, chosen));
  fill("evidence-drawings", answer?.evidence && panels(answer.evidence));
}
