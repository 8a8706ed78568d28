// The chosen robot or landmark, with what can be done about it.
import { button } from "./actions.js";
import { link } from "./address.js";
import { conditionsOf } from "./conditions.js";
import { byId, fill, html } from "./dom.js";
import { editor } from "./editor.js";
import { count, duration, listed, metres } from "./format.js";
import { floor, isFollowing } from "./plan.js";
import { badgesOf, doubtOf } from "./robots.js";

const degrees = (radians) => `${Math.round((180 * radians) / Math.PI)}°`;
const position = ([x, y]) => `${x.toFixed(2)}, ${y.toFixed(2)}`;

function facts(entries) {
  const fact = ([title, value]) => value && [html("dt", title), html("dd", value)];
  return html("dl", Object.entries(entries).map(fact));
}

function aboutRobot(model, robot, mayEdit) {
  const { state, pose, sigma, landmark, silent, silence } = robot;
  const isLive = !silent && state !== "gone";
  const isPlaced = isLive && state === "placed";
  const place =
    landmark != null && link({ model: model.name, landmark }, false, html("bdi", landmark));
  return [
    html("p", { class: "badges" }, badgesOf(robot)),
    // A robot that is lost through a fault needs no advice but to mend that.
    conditionsOf(robot)
      .filter(({ look }, place) => place === 0 || look === "faulty")
      .map(({ advice }) => advice && html("p", { class: "advice" }, advice)),
    facts({
      [isLive && sigma ? "Position" : "Last position"]: pose && position(pose),
      Facing: pose && degrees(pose[2]),
      Uncertainty: sigma && `${doubtOf(robot)}, ±${degrees(sigma[2])}`,
      Landmark: place || (isPlaced && "none"),
      "Newest scan": `${duration(silence)} ago`,
    }),
    html(
      "div",
      { class: "buttons" },
      pose && !isFollowing() && button("follow", "Follow"),
      mayEdit && isPlaced && button("name-place", "Name this place"),
      mayEdit && state !== "gone" && state !== "placed" && button("hint", "Give a hint"),
      mayEdit && !isLive && button("dismiss-robot", "Dismiss"),
    ),
  ];
}

function aboutLandmark(model, label, mayEdit) {
  const region = floor.landmark(label);
  const present = model.fleet.filter(({ landmark, silent }) => landmark === label && !silent);
  const shape = region?.disc
    ? `radius ${metres(region.disc[2])}`
    : count(region?.parts.flat(2).length ?? 0, "corner");
  return [
    facts({
      Outline: region
        ? region.drawn
          ? listed("drawn", shape)
          : "learned from labels"
        : "none yet",
      Centre: region && position(region.centre),
      "Robots here": present.map(({ name }) => name).join(", ") || "none",
    }),
    mayEdit &&
      html(
        "div",
        { class: "buttons" },
        region && button("reshape", "Move or reshape"),
        button("rename", "Rename"),
        button("delete", "Delete"),
      ),
  ];
}

function about(model, { robot, landmark }, mayEdit) {
  const found = model.fleet.find(({ name }) => name === robot);
  if (found) return aboutRobot(model, found, mayEdit);
  if (!robot && model.landmarks.some(({ label }) => label === landmark))
    return aboutLandmark(model, landmark, mayEdit);
  return html("p", `This site has no ${robot ? "robot" : "landmark"} of that name.`);
}

export function showInspector(model, chosen, mayEdit) {
  const name = chosen.robot ?? chosen.landmark;
  if (editor.task && editor.task.model !== model.name) editor.task = null;
  byId("editor").hidden = !editor.task;
  byId("inspector").hidden = !name || Boolean(editor.task);
  const title = html("h2", html("small", chosen.robot ? "Robot" : "Landmark"), html("bdi", name));
  const heading = html(
    "div",
    { class: "line" },
    title,
    link({ model: model.name }, false, "Close"),
  );
  fill("inspector", name && [heading, about(model, chosen, mayEdit)]);
  fill(
    "plan-actions",
    mayEdit && [button("add-circle", "+ Circle"), button("draw-outline", "+ Outline")],
    button("download-map", "↓ Map"),
    button("download-places", "↓ Places"),
  );
}
