// Names on the plan: cut to what tells them apart, and put where they cover nothing.

export const HEIGHT = 17; // of a label, in pixels
const RINGS = [13, 24, 38, 54, 72, 96]; // pixels from a robot at which its label may go
const TURNS = [6, 2, 0, 4, 7, 5, 1, 3].map((eighths) => (eighths * Math.PI) / 4);

const ruler = new OffscreenCanvas(1, 1).getContext("2d");
ruler.font = "600 12px system-ui, sans-serif";
const widths = new Map();

export function widthOf(text) {
  if (widths.size > 5000) widths.clear();
  if (!widths.has(text)) widths.set(text, 2 * Math.ceil(ruler.measureText(text).width / 2));
  return widths.get(text);
}

// Fleets number their robots and stations at the end, so the end is what is kept. It grows by
// whole words until no other name ends so, and then for as long as it fits in `room` characters.
export function shortNames(names, room) {
  const endings = (name) => {
    const words = name.split(/(?<=[-_/.: ])(?=[^-_/.: ])/);
    return words.map((_, count) => words.slice(-1 - count).join(""));
  };
  const uses = new Map();
  for (const ending of names.flatMap(endings)) uses.set(ending, (uses.get(ending) ?? 0) + 1);
  const chosen = names.map((name) => {
    const own = endings(name).filter((ending) => ending === name || uses.get(ending) === 1);
    return own.findLast((ending) => ending.length <= room) ?? own[0];
  });
  const cut = chosen.map((text) => elided(text, Math.max(room, 16)));
  const isUnique = (text) => cut.indexOf(text) === cut.lastIndexOf(text);
  return new Map(names.map((name, i) => [name, isUnique(cut[i]) ? cut[i] : chosen[i]]));
}

function elided(text, room) {
  const letters = [...text];
  const half = Math.floor(room / 2);
  if (letters.length <= room + 1) return text;
  return `${letters.slice(0, half).join("")}…${letters.slice(-half).join("")}`;
}

export class Layout {
  #boxes = [];

  constructor([width, height]) {
    Object.assign(this, { width, height });
  }

  // `cost` says how bad it is to cover the box.
  reserve([x, y], half, cost) {
    this.#boxes.push({ x, y, half, cost });
  }

  #box(text, [x, y]) {
    const half = widthOf(text) / 2 + 4;
    const within = (value, margin, end) => Math.min(Math.max(value, margin), end - margin);
    return { x: within(x, half, this.width), y: within(y, HEIGHT / 2, this.height), half };
  }

  #cost({ x, y, half }) {
    let sum = 0;
    for (const box of this.#boxes)
      if (Math.abs(box.y - y) < HEIGHT && Math.abs(box.x - x) < box.half + half) sum += box.cost;
    return sum;
  }

  // A landmark's label is left out if it finds no room.
  over(text, [x, y]) {
    const boxes = [0, 1, -1].map((lines) => this.#box(text, [x, y + lines * HEIGHT]));
    const free = boxes.find((box) => !this.#cost(box));
    if (free) this.#boxes.push({ ...free, cost: 1 });
    return free;
  }

  // A robot's label takes the nearest place that covers least.
  beside(text, [x, y]) {
    const half = widthOf(text) / 2;
    let best = { cost: Infinity };
    search: for (const ring of RINGS) {
      for (const turn of TURNS) {
        const at = [x + (ring + half) * Math.cos(turn), y + (ring + 6) * Math.sin(turn)];
        const box = this.#box(text, at);
        const cost = this.#cost(box);
        if (cost < best.cost) best = { ...box, cost };
        if (!cost) break search;
      }
    }
    this.#boxes.push({ ...best, cost: 100 });
    return best;
  }
}
