// A site's events, newest first. The worker narrows them to the chosen robot or landmark.
import { amend, choices, link } from "./address.js";
import { byId, choose, fill, html } from "./dom.js";
import { moment } from "./format.js";
import { SteadyList } from "./steady.js";

const MOST_ROWS = 200;

const list = new SteadyList("timeline", (event) => event.number);
const clock = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const day = new Intl.DateTimeFormat("en-GB", { dateStyle: "short" });

function when(time, now) {
  const date = new Date(1000 * time);
  if (time == null || isNaN(date)) return html("small", "");
  const text = `${Math.abs(now - time) > 43200 ? `${day.format(date)} ` : ""}${clock.format(date)}`;
  return html("small", { title: moment(time) }, text);
}

function eventRow(model, { number, event, time, text, robot, landmark, alarm }, now) {
  const subject = (alarm && { alarm }) || (robot && { robot }) || { landmark };
  const content = [
    when(time, now),
    html("span", { class: `kind ${event}` }, event),
    html("bdi", text),
  ];
  return html(
    "li",
    { "data-key": number },
    link({ model: model.name, ...subject }, false, content),
  );
}

export function showTimeline(model, { robot, landmark, events }, now) {
  const subject = JSON.stringify([model.name, robot, landmark, events]);
  const rows = list.arrange(model.events, subject).slice(0, MOST_ROWS);
  const name = robot ?? landmark;
  fill("timeline-title", "Timeline", name && [" of ", html("bdi", name)]);
  const none = html("li", { class: "note" }, "None so far.");
  fill("timeline", rows.length ? rows.map((event) => eventRow(model, event, now)) : none);
  choose("timeline-kinds", choices().events);
}

export function listenToTimeline(refresh) {
  byId("timeline-kinds").onchange = ({ target }) => {
    amend({ events: target.value });
    refresh();
  };
}
