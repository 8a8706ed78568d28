// Which part of the site the plan shows, and the gestures that move it.

const LIMITS = [0.05, 400]; // pixels in a metre
const DRAG = 5; // pixels that a press must move, or it is a click
const STEP = 60; // pixels for an arrow key
export const ZOOM = 1.5;
export const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, 1],
  ArrowDown: [0, -1],
};

const limited = (pixels) => Math.min(Math.max(pixels, LIMITS[0]), LIMITS[1]);

export class Viewport {
  centre = [0, 0];
  pixels = 20; // in a metre
  size = [1, 1];

  toScreen = ([x, y]) => [
    this.size[0] / 2 + this.pixels * (x - this.centre[0]),
    this.size[1] / 2 - this.pixels * (y - this.centre[1]),
  ];

  toSite = ([x, y]) => [
    this.centre[0] + (x - this.size[0] / 2) / this.pixels,
    this.centre[1] - (y - this.size[1] / 2) / this.pixels,
  ];

  shows = ([x, y]) => x >= 0 && y >= 0 && x <= this.size[0] && y <= this.size[1];

  fit([[x0, y0], [x1, y1]], margin = 0) {
    const spans = [x1 - x0, y1 - y0].map((span) => span + 2 * margin);
    this.centre = [(x0 + x1) / 2, (y0 + y1) / 2];
    this.pixels = limited(Math.min(this.size[0] / spans[0], this.size[1] / spans[1]));
  }

  pan([right, down]) {
    this.centre = [this.centre[0] - right / this.pixels, this.centre[1] + down / this.pixels];
  }

  // What lies under the point stays there.
  zoom(factor, point = this.toScreen(this.centre)) {
    const anchor = this.toSite(point);
    this.pixels = limited(this.pixels * factor);
    this.pan(this.toScreen(anchor).map((value, axis) => point[axis] - value));
  }
}

function spread(pointers) {
  const [a, b = a] = pointers.values();
  return { at: [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2], gap: Math.hypot(a[0] - b[0], a[1] - b[1]) };
}

// `grab(target)` may give a function that takes a drag for itself, in metres. `moved(panned)` is
// called after any change, `tap(point, event)` on a click, and `key(event)` gets first refusal.
export function listenToGestures(element, view, { grab, moved, tap, key }) {
  const pointers = new Map();
  let dragging = false;
  let grabbed = null;
  const pointOf = ({ clientX, clientY }) => {
    const { left, top } = element.getBoundingClientRect();
    return [clientX - left, clientY - top];
  };

  element.onpointerdown = (event) => {
    if (event.button) return;
    if (event.isPrimary) pointers.clear();
    pointers.set(event.pointerId, pointOf(event));
    dragging = pointers.size > 1;
    grabbed = dragging ? null : grab(event.target);
  };
  element.onpointermove = (event) => {
    if (!pointers.has(event.pointerId) || !event.buttons) return;
    const before = spread(pointers);
    const after = spread(new Map(pointers).set(event.pointerId, pointOf(event)));
    const shift = after.at.map((value, axis) => value - before.at[axis]);
    if (!dragging && Math.hypot(...shift) < DRAG) return;
    dragging = true;
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, pointOf(event));
    if (grabbed) grabbed([shift[0] / view.pixels, -shift[1] / view.pixels]);
    else view.pan(shift);
    if (before.gap && after.gap) view.zoom(after.gap / before.gap, after.at);
    moved(!grabbed);
  };
  element.onpointerup = element.onpointercancel = (event) => pointers.delete(event.pointerId);
  element.ondragstart = (event) => event.preventDefault();
  element.onclick = (event) =>
    dragging ? event.preventDefault() : tap(view.toSite(pointOf(event)), event);
  element.onwheel = (event) => {
    event.preventDefault();
    const lines = event.deltaMode ? event.deltaY : event.deltaY / 30;
    view.zoom(ZOOM ** (-lines / 5), pointOf(event));
    moved(false);
  };
  element.onkeydown = (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const arrow = ARROWS[event.key];
    const factor = { "+": ZOOM, "=": ZOOM, "-": 1 / ZOOM }[event.key];
    const taken = key(event);
    if (!taken && arrow) view.pan([-STEP * arrow[0], STEP * arrow[1]]);
    else if (!taken && factor) view.zoom(factor);
    else if (!taken) return;
    event.preventDefault();
    moved(!taken && Boolean(arrow));
  };
}
