// The tables of a model's landmarks and robots.
import { link } from "./address.js";
import { badge, byId, fill, html, userName } from "./dom.js";
import { coverage } from "./figures.js";
import { NONE, decimal, duration, percent, whole } from "./format.js";
import { SteadyList } from "./steady.js";

const SILENT_SECONDS = 10; // of the other robots' scans

const list = new SteadyList("landmarks", (row) => row.label);

function columnsOf(model) {
  const precision = (row) =>
    row.precision != null && !model.precision_known ? "unknown" : percent(row.precision);
  return [
    ["Mistakes", (row) => (model.recent_labels ? whole(row.mistakes) : NONE)],
    ["Precision", precision],
    ["Recall", (row) => percent(row.recall)],
    ["Match rate", (row) => percent(row.match_rate)],
    !model.tracked && ["Novelty", (row) => decimal(row.novelty)],
  ].filter(Boolean);
}

function nameCell(model, row, chosen) {
  const alarm = model.marks.find(({ id }) => id === row.alarm);
  const word = alarm?.signal === "change" ? "changed" : "alarm";
  // A landmark that has changed opens to its before and after.
  const subject = { model: model.name, landmark: row.label, alarm: alarm?.evidence && alarm.id };
  const state = alarm && (alarm.active ? badge("bad", word) : badge("", `${word} earlier`));
  const opener = link(subject, row.label === chosen, userName(row.label), state);
  return html("th", { scope: "row" }, opener);
}

export function showLandmarks(model, chosen, now) {
  const columns = columnsOf(model);
  const cells = (row) =>
    columns.map(([title, text]) => html("td", { "data-title": title }, text(row)));
  const tableRow = (row) =>
    html("tr", { "data-key": row.label }, nameCell(model, row, chosen), cells(row));
  const rows = list.arrange(model.landmarks, model.name).map(tableRow);
  const none = html("td", { class: "note", colspan: 6 }, "No label has named a landmark yet.");
  const headers = [["Name"], ...columns].map(([title]) => html("th", { scope: "col" }, title));
  fill("landmark-columns", html("tr", headers));
  fill("landmarks", rows.length ? rows : html("tr", none));
  fill(
    "landmarks-cover",
    coverage("label", model.recent_labels, model.label_at, now),
    `. Match rates cover the last ${whole(model.recent_bags)} bags.`,
  );
}

function robotRow({ name, placed, landmark }, silence) {
  const place = html("small", { class: "name" }, `at ${landmark ?? "no landmark"}`);
  const states = [
    placed ? place : badge("warning", "lost"),
    silence > SILENT_SECONDS && badge("warning", `silent ${duration(silence)}`),
  ];
  return html("li", { class: "line", "data-key": name }, userName(name), states);
}

export function showRobots(model) {
  const silences = new Map(model?.robot_silences);
  const rows = (model?.plan?.robots ?? []).map((each) => robotRow(each, silences.get(each.name)));
  byId("robots-card").hidden = !rows.length;
  fill("robots", rows);
}
