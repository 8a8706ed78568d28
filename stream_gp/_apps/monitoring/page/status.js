// The page's loop: ask the worker, and show the answer.
import { access, checkAccess, listenToAccess, showAccess, takeTokenFromAddress } from "./access.js";
import { ACTIONS } from "./actions.js";
import { addressOf, amend, choices, link } from "./address.js";
import { showAlarms } from "./alarms.js";
import { showCurve, showPicture } from "./charts.js";
import { Connection } from "./connection.js";
import { byId, fill, html } from "./dom.js";
import { editor } from "./editor.js";
import { listenToEdits } from "./edits.js";
import { openAlarm, showEvidence } from "./evidence.js";
import { showFigures, showHeading } from "./figures.js";
import { showInspector } from "./inspector.js";
import { showLandmarks } from "./landmarks.js";
import { listQuery, listenToList, showControls, showModels } from "./models.js";
import { floor, listenToPlan, showPlan } from "./plan.js";
import { showRobots } from "./robots.js";
import { setTabStops } from "./roving.js";
import { keepingPointedLink } from "./steady.js";
import { listenToTimeline, showTimeline } from "./timeline.js";
import { explainAbsence, showRefusals, showState } from "./worker.js";

const REFRESH_MS = 1000;

const connection = new Connection();
let paused = false;
let arriving = null; // a link has been followed from here, and where it leads has yet to be shown

function showNoDrawing(model, landmark) {
  const [title, text] = model.landmark_absent
    ? ["Absent landmark", ["This model has no landmark ", html("bdi", landmark), "."]]
    : ["Newest bag", "There is nothing to draw yet."];
  fill("drawing", html("p", { class: "note" }, text));
  fill("drawing-legend");
  return [title, ""];
}

function showDrawing(model, landmark, now) {
  const draw = model.picture && !model.landmark_absent ? showPicture : showNoDrawing;
  const [title, caption] = draw(model, landmark, now);
  const back = landmark && link({ model: model.name }, false, "Show all");
  fill(
    "drawing-heading",
    html("div", { class: "line" }, html("h2", { class: "name" }, title), back),
    html("small", { id: "caption" }, caption),
  );
}

function showSite(model, chosen, asked, mayEdit, now) {
  showInspector(model, chosen, mayEdit);
  showPlan(model, chosen, now);
  showRobots(model, chosen.robot);
  showTimeline(model, asked, now);
}

function showModel(model, asked, now) {
  const chosen = choices();
  const mayEdit = access.operator && access.editable && !connection.stale;
  byId("detail").className = model.tracked ? "tracked" : "untracked";
  showHeading(model, now);
  showEvidence(model, chosen.alarm, mayEdit);
  showFigures(model, now);
  if (model.tracked) showSite(model, chosen, asked, mayEdit, now);
  else showDrawing(model, asked.landmark, now);
  showAlarms(model, chosen.alarm, now);
  showLandmarks(model, chosen.landmark, now);
  showCurve(model, now);
}

const show = () => keepingPointedLink(showAll);

function showAll() {
  showState(connection, paused, access.shut);
  showAccess();
  if (!connection.status) return;
  const { status, asked, now } = connection;
  const { model } = choices();
  // If the worker has not answered for the chosen model, another's figures must not stand for it.
  const answered = !model || model === (asked.model ?? status.detail?.name);
  const detail = answered ? status.detail : null;
  showModels(status, asked, now);
  showRefusals(status, now);
  byId("nothing").hidden = Boolean(detail);
  byId("detail").hidden = !detail;
  if (detail) showModel(detail, asked, now);
  else fill("nothing", answered ? explainAbsence(status, model) : "Waiting for the worker.");
  setTabStops();
}

function bringIntoView({ alarm, landmark, robot }, origin) {
  if (alarm) {
    byId("evidence").scrollIntoView({ block: "start" });
    return byId("evidence").focus({ preventScroll: true });
  }
  const picture = connection.status?.detail?.tracked ? "plan-card" : "drawing-card";
  byId(landmark || robot ? picture : "heading").scrollIntoView({ block: "nearest" });
  if (origin.closest("#models")) byId("main").focus({ preventScroll: true });
  else if (origin.closest("#robots, #landmarks")) byId("inspector").focus({ preventScroll: true });
}

async function refreshFloor(atOnce) {
  const { tracked, name } = connection.status?.detail ?? {};
  if (tracked && (await floor.refresh(name, atOnce))) show();
}

async function refresh() {
  const phase = () => `${connection.failed} ${connection.status?.ready}`;
  const before = phase();
  const asking = connection.refresh({ ...choices(), ...listQuery() });
  const [answered] = await Promise.all([asking, openAlarm(choices())]);
  // A worker takes edits only once it has started, and may start again with another token.
  if (phase() !== before) await checkAccess();
  // The first model is named in the address, or another could take its place at a refresh.
  if (!choices().model && connection.status?.detail)
    amend({ model: connection.status.detail.name });
  if (answered) refreshFloor();
  show();
  if (!arriving || !(answered || connection.stale)) return;
  bringIntoView(choices(), arriving);
  arriving = null;
}

async function poll() {
  if (!document.hidden && !paused) await refresh().catch(console.error);
  setTimeout(poll, REFRESH_MS);
}

async function navigate() {
  if (takeTokenFromAddress()) await checkAccess();
  arriving = document.activeElement;
  showControls();
  show();
  if (connection.stale && connection.status) bringIntoView(choices(), arriving);
  return refresh();
}

// An edit may lead to a landmark by its name, whose label only the worker knows.
async function afterEdit(model, subject) {
  await Promise.all([refresh(), refreshFloor(true)]);
  if (!subject || model !== choices().model) return;
  const named = connection.status.detail?.landmarks.find(({ name }) => name === subject.named);
  location.hash = addressOf({ model, landmark: named?.label ?? subject.landmark });
}

byId("skip").onclick = () => byId("main").focus();
byId("pause").onclick = () => {
  paused = !paused;
  fill("pause", paused ? "Resume" : "Pause");
  if (!paused) return refresh();
  connection.cancel();
  show();
};
byId("robot-search").oninput = show;
byId("main").addEventListener("click", ({ target }) => {
  ACTIONS[target.dataset.action]?.(connection.status.detail, choices());
});
editor.listen(show);
listenToAccess(refresh);
listenToEdits(afterEdit);
listenToList(refresh);
listenToPlan(show);
listenToTimeline(refresh);
addEventListener("hashchange", navigate);
addEventListener("resize", show);
addEventListener("visibilitychange", () => paused || document.hidden || refresh());
// Ages go on counting while no answer comes.
setInterval(() => document.hidden || connection.age < 2 || show(), REFRESH_MS);
takeTokenFromAddress();
checkAccess().then(navigate).finally(poll);
