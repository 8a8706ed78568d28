// A robot's condition, as a shape, a word and advice. Colour only repeats what they say.
import { svg } from "./dom.js";
import { duration } from "./format.js";

const ARROW = "M10 0L-7 7L-3 0L-7 -7z";
// Each look has an outline, and either a sign within it or the robot's heading.
const LOOKS = {
  placed: { d: ARROW },
  tentative: { d: ARROW },
  lost: { d: "M0 -10L10 0L0 10L-10 0z", sign: "?" },
  faulty: { d: "M0 -11L11 8H-11z", sign: "!" },
  silent: { d: "M-7 -7h14v14h-14z", sign: "×" },
};
export const LEGEND = {
  placed: "placed",
  tentative: "tentative",
  lost: "lost, where last placed",
  faulty: "faulty or mislocalised",
  silent: "silent or gone",
};

// Worst first: a look, a word, and what to do.
const CONDITIONS = {
  scanner_blind: [
    "faulty",
    "scanner blind",
    "Its scanner sees next to nothing. Uncover or clean it, and check its cable.",
  ],
  scanner_frozen: [
    "faulty",
    "scanner frozen",
    "Its scan stays the same while its wheels turn. Restart the scanner's driver, or check that the robot is not stuck.",
  ],
  mounting: [
    "faulty",
    "mounting",
    "Its scans do not move as its wheels do. Check whether the scanner is upside down or turned, and declare how it is mounted.",
  ],
  odometry: [
    "faulty",
    "odometry",
    "Its odometry disagrees with its scans. Check that it is in metres and radians, and check the wheels.",
  ],
  shared_name: [
    "faulty",
    "shared name",
    "Two robots seem to send under this name. Give each a name of its own.",
  ],
  mislocalised: [
    "faulty",
    "mislocalised",
    "Its own localiser puts it somewhere else. Give that localiser the pose shown here.",
  ],
  lost: [
    "lost",
    "lost",
    "Its scans fit no known place. Drive it through known ground, or give it a hint.",
  ],
  silent: [
    "silent",
    "silent",
    "It has stopped sending scans. Check its power, its network and its bridge.",
  ],
  gone: [
    "silent",
    "gone",
    "The site no longer tracks it. It joins again with its next scan. Dismiss it if it has left for good.",
  ],
  tentative: [
    "tentative",
    "tentative",
    "It has only a guess, or knows only ground that it mapped itself. A few metres through known ground should settle it.",
  ],
  placed: ["placed", "placed", ""],
};
const ORDER = Object.keys(CONDITIONS);
const TONES = {
  placed: "",
  tentative: "warning",
  lost: "warning",
  faulty: "bad",
  silent: "warning",
};

// All that holds of a robot. Silence comes first, since the rest is then only what was last known.
export function conditionsOf({ state, fault, mislocalised, silent, silence, sigma }) {
  const quiet = state === "gone" ? "gone" : silent && "silent";
  const names = new Set([quiet, fault, mislocalised && "mislocalised", state].filter(Boolean));
  if (names.size > 1) names.delete("placed");
  return [...names].map((name) => {
    const [usual, word, advice] = CONDITIONS[name];
    const look = name === "tentative" && !sigma ? "lost" : usual; // it has no place on this plan
    const text = name === quiet ? `${word} ${duration(silence)}` : word;
    return { name, look, text, advice, tone: TONES[look], rank: ORDER.indexOf(name) };
  });
}

export function glyph(look, heading = 0) {
  const { d, sign } = LOOKS[look];
  const transform = !sign && `rotate(${((-180 * heading) / Math.PI).toFixed(0)})`;
  return svg(
    "g",
    { class: `glyph ${look}` },
    svg("path", { d, transform }),
    sign && svg("text", { y: look === "faulty" ? 6 : 4 }, sign),
  );
}

export const icon = (look) =>
  svg("svg", { class: "icon", viewBox: "-12 -12 24 24", "aria-hidden": "true" }, glyph(look));
