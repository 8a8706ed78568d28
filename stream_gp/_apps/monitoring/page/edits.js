// Sends edits, shows what became of the last, and undoes it.
import { authorization, checkAccess } from "./access.js";
import { query } from "./address.js";
import { byId, fill } from "./dom.js";
import { sentence } from "./format.js";

const TIMEOUT_MS = 20000; // the worker itself waits ten seconds for the outcome
const GRACE_MS = 5000;

let afterwards = () => {};
let held = null; // an edit that waits to be sent
let edits = 0;

function tell(tone, text, undo) {
  fill("outcome-text", text);
  Object.assign(byId("outcome"), { hidden: false, className: tone });
  Object.assign(byId("undo"), { hidden: !undo, onclick: undo });
}

async function post(model, message, keepalive) {
  const options = {
    method: "POST",
    headers: { "Content-Type": "application/json", ...authorization() },
    body: JSON.stringify(message),
    signal: AbortSignal.timeout(TIMEOUT_MS),
    keepalive,
  };
  const response = await fetch(`edit?${query({ model })}`, options);
  if (response.status === 401) await checkAccess();
  return { ...(await response.json()), unknown: response.status === 504 };
}

// `inverse` is the edit that undoes it, and `subject` what the page should show once it is done,
// unless the reader has gone elsewhere meanwhile.
// Resolves to whether it was carried out.
export async function send(
  model,
  { text, message, inverse, subject, from = location.hash },
  keepalive = false,
) {
  release();
  const number = ++edits;
  tell("", `Sending: ${text}…`);
  const lost = { unknown: true, detail: "the worker did not answer" };
  const { done, unknown, detail } = await post(model, message, keepalive).catch(() => lost);
  await afterwards(model, done && from === location.hash && subject);
  const undo = inverse && (() => send(model, { ...inverse, text: `undo (${text})` }));
  if (unknown)
    tell(
      "warning",
      `Not known: ${text}. ${sentence(detail)}. The timeline will show it if it is carried out.`,
    );
  else if (!done) tell("bad", `Refused: ${text}. ${sentence(detail)}.`);
  else if (number === edits) tell("good", `Done: ${text}.`, undo);
  return Boolean(done);
}

// No message takes such an edit back, so it waits a moment in which it can be undone.
export function sendSoon(model, edit) {
  release();
  edits++;
  held = { model, edit: { ...edit, from: location.hash }, timer: setTimeout(release, GRACE_MS) };
  tell("", `In ${GRACE_MS / 1000} seconds: ${edit.text}.`, () => {
    clearTimeout(held.timer);
    held = null;
    tell("", `Not sent: ${edit.text}.`);
  });
}

function release() {
  if (!held) return;
  const { model, edit, timer } = held;
  held = null;
  clearTimeout(timer);
  send(model, edit, true);
}

export const report = (text) => tell("bad", text);

export function listenToEdits(onSent) {
  afterwards = onSent;
  byId("outcome-close").onclick = () => {
    byId("outcome").hidden = true;
    release();
  };
  addEventListener("pagehide", release);
}
