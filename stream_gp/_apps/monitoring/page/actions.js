// What each button of a tracked site does. An edit is one of the messages that the input topic takes.
import { request } from "./connection.js";
import { html } from "./dom.js";
import { Draft, simplified } from "./draft.js";
import { editor } from "./editor.js";
import { report, send, sendSoon } from "./edits.js";
import { aimAt, floor, view } from "./plan.js";

const RADIUS = 1; // metres, to start from
const MOVE = "Drag it or its handles, or tab to them and use the arrow keys.";

const quoted = (name) => `“${name}”`;
const millimetres = (numbers) => numbers.map((value) => Number(value.toFixed(3)));

function placing(name, { disc, parts }) {
  if (disc) {
    const [x, y, radius] = millimetres(disc);
    return { place: name, at: [x, y], radius };
  }
  const rounded = parts.map((rings) => rings.map((ring) => ring.map(millimetres)));
  return { place: name, outline: parts.flat().length > 1 ? rounded : rounded[0][0] };
}

// A landmark that no label has given a place yet has no outline, and is in the table alone.
const isTaken = (model, name) => model.landmarks.some((row) => row.name === name);
const regionNamed = (name) => floor.plan?.landmarks.find((region) => region.name === name);

// The edit that puts a landmark back as it is now.
function restoring(model, name) {
  const region = regionNamed(name);
  if (region) return { message: placing(name, region), subject: { landmark: region.label } };
  return !isTaken(model, name) && { message: { forget: name }, subject: {} };
}

function create(model, title, help, shape) {
  const edit = (name, draft) => {
    if (!name) return "Give it a name.";
    if (isTaken(model, name)) return "A landmark has that name. Choose it to move it.";
    if (draft.parts && draft.rings[0].length < 3) return "An outline needs three corners.";
    const [text, inverse] = [`add ${quoted(name)}`, restoring(model, name)];
    return { text, message: placing(name, draft), inverse, subject: { named: name } };
  };
  editor.open({ model: model.name, title, help, name: "", draft: new Draft(shape), edit });
}

async function download(model, file) {
  try {
    const blob = await (await request(file, { model: model.name }, 120000)).blob();
    const link = html("a", { href: URL.createObjectURL(blob), download: `${model.name}-${file}` });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  } catch (error) {
    report(`The download failed: ${error.message}`);
  }
}

const decide =
  (verb) =>
  (model, { alarm }) => {
    const { number } = model.marks.find(({ id }) => id === alarm);
    sendSoon(model.name, { text: `${verb} change ${number}`, message: { [verb]: number } });
  };

const landmarkOf = (model, label) => model.landmarks.find((row) => row.label === label).name;

// Each takes the model, and what is chosen in it.
export const ACTIONS = {
  follow: () => aimAt("robot"),
  "download-map": (model) => download(model, "map.zip"),
  "download-places": (model) => download(model, "places.geojson"),
  accept: decide("accept"),
  dismiss: decide("dismiss"),

  "add-circle": (model) =>
    create(model, "New landmark", `Click the plan where it is. ${MOVE}`, {
      disc: [...view.centre, RADIUS],
    }),

  "draw-outline": (model) =>
    create(model, "New outline", "Click each corner on the plan, or pan to it and press Enter.", {
      parts: [[[]]],
      growing: true,
    }),

  reshape(model, { landmark }) {
    const { name, disc, parts, drawn } = floor.landmark(landmark);
    const shape = disc
      ? { disc }
      : { parts: drawn ? parts : parts.map((rings) => rings.map(simplified)) };
    const [text, inverse] = [`reshape ${quoted(landmark)}`, restoring(model, name)];
    editor.open({
      model: model.name,
      title: `Move or reshape ${quoted(landmark)}`,
      help: disc
        ? MOVE
        : `${MOVE} A small handle adds a corner. A double click, or Delete, removes one.`,
      draft: new Draft(shape),
      edit: (_, draft) => ({ text, message: placing(name, draft), inverse }),
    });
  },

  rename(model, { landmark }) {
    const old = landmarkOf(model, landmark);
    const edit = (name) => {
      if (!name) return "Give it a name.";
      // Renaming onto another landmark would merge the two, which nothing undoes.
      if (isTaken(model, name)) return "A landmark has that name.";
      const inverse = { message: { rename: name, as: old }, subject: { landmark } };
      const text = `rename ${quoted(landmark)} to ${quoted(name)}`;
      return { text, message: { rename: old, as: name }, inverse, subject: { named: name } };
    };
    editor.open({ model: model.name, title: `Rename ${quoted(landmark)}`, name: landmark, edit });
  },

  // Its outline can be put back, but not the labels that it was learned from.
  delete(model, { landmark }) {
    const name = landmarkOf(model, landmark);
    const edit = { text: `delete ${quoted(landmark)}`, message: { forget: name }, subject: {} };
    const sending = regionNamed(name)?.drawn ? send : sendSoon;
    sending(model.name, { ...edit, inverse: restoring(model, name) });
  },

  "name-place"(model, { robot }) {
    const [x, y] = model.fleet.find(({ name }) => name === robot).pose;
    const edit = (name, { disc }) => {
      if (!name) return "Give it a name.";
      const text = `${isTaken(model, name) ? "move" : "add"} ${quoted(name)} where ${robot} stands`;
      const message = { place: name, robot, radius: millimetres(disc)[2] };
      return { text, message, inverse: restoring(model, name), subject: { named: name } };
    };
    editor.open({
      model: model.name,
      title: `Name the place where ${robot} stands`,
      help: "The place is where the robot is when you save, so park it first.",
      name: "",
      draft: new Draft({ disc: [x, y, RADIUS], fixed: true }),
      edit,
    });
  },

  hint(model, { robot }) {
    const text = `give ${robot} a hint`;
    editor.open({
      model: model.name,
      title: `Where is ${robot}?`,
      help: "Click the plan where it stands, and drag the handle the way it faces. The hint counts only if its scans bear it out.",
      draft: new Draft({ pose: [...view.centre, 0] }),
      edit: (_, { pose }) => ({ text, message: { robot, initial_pose: millimetres(pose) } }),
    });
  },

  "dismiss-robot": (model, { robot }) =>
    sendSoon(model.name, {
      text: `dismiss ${robot}`,
      message: { dismiss_robot: robot },
      subject: {},
    }),
};

export const button = (action, text) =>
  html("button", { type: "button", "data-action": action, "data-key": action }, text);
