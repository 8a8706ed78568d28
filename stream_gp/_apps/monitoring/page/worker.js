// What the worker is doing, and what it has refused.
import { byId, fill, html, userName } from "./dom.js";
import { ago, count, duration, listed, moment, whole } from "./format.js";

const STUCK_SECONDS = 15; // a serving worker's loop comes round several times a second
const PHASES = {
  compiling: "Compiling its kernels, which can take a minute on the first start",
  joining: "Joining its consumer group",
  restoring: "Restoring its models from Kafka",
  unreachable: "Cannot reach Kafka",
  stopping: "Storing its models and stopping",
};

// The state in a word, its tone, and a sentence about it.
function describe(connection, paused, shut) {
  const { status, age } = connection;
  if (shut) return ["signed out", "bad", "This page needs the operator's token. Sign in."];
  if (!status) {
    return connection.stale
      ? ["no answer", "bad", "The worker does not answer."]
      : ["connecting", "", "Waiting for the worker's first answer."];
  }
  const asOf = `The figures are ${duration(age)} old, from ${moment(status.now)}.`;
  if (paused) return ["paused", "warning", asOf];
  if (connection.stale) return ["stale", "bad", `The worker does not answer. ${asOf}`];

  const { now } = connection;
  const { name, detail, since } = status.state;
  if (name in PHASES) {
    const text = `${PHASES[name]}, for ${duration(now - since)} so far${detail && `: ${detail}`}.`;
    return [name, name === "unreachable" ? "bad" : "warning", text];
  }
  if (status.beat_at && now - status.beat_at > STUCK_SECONDS) {
    const text = `The worker has made no progress for ${duration(now - status.beat_at)}.`;
    return ["stuck", "bad", `${text} The figures are stale.`];
  }
  const facts = listed(
    ...Object.entries(status.deployment).map((pair) => pair.join(" ")),
    `${count(status.model_count, "model")}, ${whole(status.alarm_count)} in alarm`,
    status.lag != null && `${count(status.lag, "record")} behind`,
    detail,
  );
  return status.ready ? ["ready", "good", facts] : ["not ready", "warning", facts];
}

export function showState(connection, paused, shut) {
  const [word, tone, text] = describe(connection, paused, shut);
  fill("state", word);
  fill("summary", text);
  byId("summary").title = text;
  byId("state").className = `badge ${tone}`;
  document.body.dataset.tone = tone;
}

// Why there is no model to show.
export function explainAbsence({ state, model_count: models }, wanted) {
  const busy = state.name in PHASES && `${PHASES[state.name]}.`;
  if (!wanted) return busy || (models ? "Choose a model." : "No bag has arrived yet.");
  const causes = "Another worker may hold it, or it may have been reset, or never have had a bag.";
  return [
    "The model ",
    html("b", html("bdi", wanted)),
    " is absent from this worker. ",
    busy || causes,
  ];
}

function refusalRow({ reason, total, key, detail, time }, now) {
  const tally = html("div", { class: "line" }, userName(reason), html("b", whole(total)));
  const last = [`Last ${ago(time, now)}`, key && [", for ", html("bdi", key)], `: ${detail}`];
  return html("li", { "data-key": reason }, tally, detail && html("small", last));
}

export function showRefusals({ refusals }, now) {
  const rows = refusals.map((refusal) => refusalRow(refusal, now));
  fill("refusals", rows.length ? rows : html("li", html("small", "None.")));
}
