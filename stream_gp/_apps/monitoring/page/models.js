// The list of models. The worker sorts and searches it, and sends one page at a time.
import { amend, choices, link } from "./address.js";
import { badge, byId, choose, fill, html, userName } from "./dom.js";
import { count, duration, listed, newest, percent, whole } from "./format.js";
import { SteadyList } from "./steady.js";

const PAGE = 50;
const SILENT_SECONDS = 60;

const list = new SteadyList("models", (row) => row.name);
const subjectOf = ({ search, sort, offset }) => JSON.stringify([search, sort, offset]);

// What to ask the worker for. Held rows are asked for by name, since they may have left the page.
export function listQuery() {
  const held = list.heldKeys(subjectOf(choices()));
  return { limit: PAGE, rows: held.length && JSON.stringify(held) };
}

export function listenToList(refresh) {
  const narrow = (changes) => {
    amend(changes);
    byId("models").scrollTop = 0;
    refresh();
  };
  const turn = (step) => (event) => {
    if (event.target.ariaDisabled === "true") return;
    narrow({ offset: Math.max(0, (Number(choices().offset) || 0) + step) });
  };
  byId("search").oninput = (event) => narrow({ search: event.target.value, offset: 0 });
  byId("sort").onchange = (event) => narrow({ sort: event.target.value, offset: 0 });
  byId("previous").onclick = turn(-PAGE);
  byId("next").onclick = turn(PAGE);
}

export function showControls() {
  byId("search").value = choices().search ?? "";
  choose("sort", choices().sort);
}

export function modelBadges({ alarm, bag_at: bagAt, troubled }, now) {
  const silent = bagAt != null && now - bagAt > SILENT_SECONDS;
  return [
    alarm && badge("bad", "alarm"),
    !silent && troubled && badge("warning", `${whole(troubled)} in trouble`),
    silent && badge("warning", `silent ${duration(now - bagAt)}`),
  ];
}

function modelRow(row, chosen, now) {
  const error = row.recent_labels
    ? `${percent(row.recent_error)} wrong in the last ${count(row.recent_labels, "label")}`
    : "no labels";
  const age = row.bags && newest("bag", row.bag_at, row.bags, now);
  const lines = [
    html("span", { class: "line" }, userName(row.name), modelBadges(row, now)),
    html("small", error),
    html("small", listed(count(row.bags, "bag"), age)),
  ];
  const opener = link({ model: row.name }, row.name === chosen, lines);
  return html("li", { "data-key": row.name }, opener);
}

export function showModels(status, asked, now) {
  const { matching, offset, model_count: total } = status;
  const rows = list.arrange(status.models, subjectOf(asked));
  const none = total ? "No model's name holds that text." : "None yet.";
  fill(
    "models",
    rows.length
      ? rows.map((row) => modelRow(row, status.detail?.name, now))
      : html("li", { class: "note" }, none),
  );
  fill("models-count", matching < total ? `${whole(matching)} of ${whole(total)}` : whole(total));
  fill("models-range", `${whole(offset + 1)} to ${whole(Math.min(offset + PAGE, matching))}`);
  byId("models").parentElement.classList.toggle("single", total <= 1 && !asked.search);
  byId("pager").hidden = matching <= PAGE;
  // A button that is truly disabled would lose the focus.
  byId("previous").ariaDisabled = offset === 0;
  byId("next").ariaDisabled = offset + PAGE >= matching;
}
