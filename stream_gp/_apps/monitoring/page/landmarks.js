// The table of a model's landmarks.
import { link } from "./address.js";
import { badge, fill, html, userName } from "./dom.js";
import { coverage } from "./figures.js";
import { NONE, decimal, percent, whole } from "./format.js";
import { SteadyList } from "./steady.js";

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
  // A landmark with an alarm opens to its before and after, unless a site has dealt with it.
  const opens = alarm?.evidence && (!model.tracked || alarm.status === "open");
  const subject = { model: model.name, landmark: row.label, alarm: opens && alarm.id };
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
  const none = html("td", { class: "note", colspan: 6 }, "There is no landmark yet.");
  const headers = [["Name"], ...columns].map(([title]) => html("th", { scope: "col" }, title));
  fill("landmark-columns", html("tr", headers));
  fill("landmarks", rows.length ? rows : html("tr", none));
  fill(
    "landmarks-cover",
    coverage("label", model.recent_labels, model.label_at, now),
    `. Match rates cover the last ${whole(model.recent_bags)} bags.`,
  );
}
