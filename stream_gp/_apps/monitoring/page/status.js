// The page's loop: ask the worker, and show the answer.
import { amend, choices, link } from "./address.js";
import { showAlarms } from "./alarms.js";
import { showCurve, showPicture } from "./charts.js";
import { Connection } from "./connection.js";
import { byId, fill, html } from "./dom.js";
import { openAlarm, showEvidence } from "./evidence.js";
import { showFigures, showHeading } from "./figures.js";
import { showLandmarks, showRobots } from "./landmarks.js";
import { listQuery, listenToList, showControls, showModels } from "./models.js";
import { showPlan } from "./plan.js";
import { keepingPointedLink } from "./steady.js";
import { explainAbsence, showRefusals, showState } from "./worker.js";

const REFRESH_MS = 1000;

const connection = new Connection();
let paused = false;
let arriving = false; // a link has been followed, and what it leads to has yet to be shown

function showNoDrawing(model, landmark) {
  const [title, text] = model.landmark_absent
    ? ["Absent landmark", ["This model has no landmark ", html("bdi", landmark), "."]]
    : ["Newest bag", "There is nothing to draw yet."];
  fill("drawing", html("p", { class: "note" }, text));
  fill("drawing-legend");
  return [title, ""];
}

function showDrawing(model, landmark, now) {
  const draw = (model.plan && showPlan) || (model.picture && showPicture) || showNoDrawing;
  const [title, caption] = (model.landmark_absent ? showNoDrawing : draw)(model, landmark, now);
  const back = landmark && link({ model: model.name }, false, "Show all");
  fill(
    "drawing-heading",
    html("div", { class: "line" }, html("h2", { class: "name" }, title), back),
    html("small", { id: "caption" }, caption),
  );
}

function showModel(model, { landmark, alarm }, now) {
  showHeading(model, now);
  showEvidence(model, alarm);
  showFigures(model, now);
  showDrawing(model, landmark, now);
  showAlarms(model, alarm, now);
  showLandmarks(model, landmark, now);
  showCurve(model, now);
}

const show = () => keepingPointedLink(showAll);

function showAll() {
  showState(connection, paused);
  if (!connection.status) return;
  const { status, asked, now } = connection;
  const { model } = choices();
  // If the worker has not answered for the chosen model, another's figures must not stand for it.
  const answered = !model || model === (asked.model ?? status.detail?.name);
  const detail = answered ? status.detail : null;
  showModels(status, asked, now);
  showRefusals(status, now);
  showRobots(detail);
  byId("nothing").hidden = Boolean(detail);
  byId("detail").hidden = !detail;
  if (detail) showModel(detail, asked, now);
  else fill("nothing", answered ? explainAbsence(status, model) : "Waiting for the worker.");
}

function bringIntoView({ alarm, landmark }) {
  const target = byId((alarm && "evidence") || (landmark && "drawing-card") || "heading");
  target.scrollIntoView({ block: "nearest" });
  if (alarm) target.focus({ preventScroll: true });
}

async function refresh() {
  const asking = connection.refresh({ ...choices(), ...listQuery() });
  const [answered] = await Promise.all([asking, openAlarm(choices())]);
  // The first model is named in the address, or another could take its place at a refresh.
  if (!choices().model && connection.status?.detail)
    amend({ model: connection.status.detail.name });
  show();
  if (!answered || !arriving) return;
  arriving = false;
  bringIntoView(choices());
}

async function poll() {
  if (!document.hidden && !paused) await refresh().catch(console.error);
  setTimeout(poll, REFRESH_MS);
}

function navigate() {
  arriving = true;
  showControls();
  return refresh();
}

byId("skip").onclick = () => byId("main").focus();
byId("pause").onclick = () => {
  paused = !paused;
  fill("pause", paused ? "Resume" : "Pause");
  if (!paused) return refresh();
  connection.cancel();
  show();
};
listenToList(refresh);
addEventListener("hashchange", navigate);
addEventListener("resize", show);
addEventListener("visibilitychange", () => paused || document.hidden || refresh());
// Ages go on counting while no answer comes.
setInterval(() => document.hidden || connection.age < 2 || show(), REFRESH_MS);
navigate().finally(poll);
