// The list of a site's robots, those in trouble first.
import { link } from "./address.js";
import { conditionsOf, icon } from "./conditions.js";
import { badge, byId, fill, html, userName } from "./dom.js";
import { listed, metres } from "./format.js";
import { SteadyList } from "./steady.js";

const SEARCHABLE = 8; // robots

const list = new SteadyList("robots", (robot) => robot.name);
const byName = new Intl.Collator("en", { numeric: true }).compare;

export const badgesOf = (robot) => conditionsOf(robot).map(({ tone, text }) => badge(tone, text));
export const doubtOf = ({ sigma }) => sigma && `±${metres(Math.max(sigma[0], sigma[1]))}`;

function robotRow(model, robot, chosen) {
  const { name, landmark, silent } = robot;
  const [{ look, tone, text }] = conditionsOf(robot);
  const place = landmark != null && `${silent ? "was " : ""}at ${landmark}`;
  const notes = conditionsOf(robot)
    .slice(1)
    .map((condition) => condition.text);
  const lines = [
    html("span", { class: "line" }, userName(name), tone && badge(tone, text)),
    html("small", listed(!tone && text, ...notes, doubtOf(robot), place) || "position unknown"),
  ];
  const opener = link(
    { model: model.name, robot: name },
    name === chosen,
    icon(look),
    html("span", lines),
  );
  return html("li", { "data-key": name }, opener);
}

// Such as "8 placed · 1 lost". Each robot is counted once, by what is worst with it.
export function fleetSummary({ fleet }) {
  const tally = new Map();
  for (const [{ look, name }] of fleet.map(conditionsOf).sort(([a], [b]) => b.rank - a.rank)) {
    const word = look === "faulty" && name !== "mislocalised" ? look : name;
    tally.set(word, (tally.get(word) ?? 0) + 1);
  }
  return listed(...[...tally].map(([word, robots]) => `${robots}\u00a0${word}`));
}

export function showRobots(model, chosen) {
  const wanted = byId("robot-search").value.trim().toLowerCase();
  const found = model.fleet.filter(({ name }) => name.toLowerCase().includes(wanted));
  const rank = (robot) => conditionsOf(robot)[0].rank;
  found.sort((a, b) => rank(a) - rank(b) || byName(a.name, b.name));
  const arranged = list.arrange(found, JSON.stringify([model.name, wanted]));
  const rows = arranged
    .filter((robot) => found.includes(robot))
    .map((robot) => robotRow(model, robot, chosen));
  const none = wanted ? "No robot's name holds that text." : "No robot has sent a scan yet.";
  byId("robot-search").hidden = model.fleet.length <= SEARCHABLE && !wanted;
  fill("robots-summary", fleetSummary(model));
  fill("robots", rows.length ? rows : html("li", { class: "note" }, none));
}
