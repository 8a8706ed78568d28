// What the drawings share. They are drawn in pixels, so their text is one size on any screen.
import { byId, html, svg } from "./dom.js";

export const CHARACTER = 7.4; // pixels: a generous width for one character of a label

export const sizeOf = (id) => [byId(id).clientWidth, byId(id).clientHeight];

export function drawing([width, height], label, ...content) {
  return svg("svg", { width, height, role: "group", "aria-label": label }, content);
}

export const legend = (entries) => entries.map(([role, text]) => html("li", { class: role }, text));

// A scale turns a point into pixels. This one fits the bounds in the middle of the size, with a
// unit equally long on both axes.
export function equalScale([[x0, y0], [x1, y1]], [width, height]) {
  const pixels = Math.min(width / (x1 - x0), height / (y1 - y0));
  const [x, y] = [(x0 + x1) / 2, (y0 + y1) / 2];
  const scale = ([px, py]) => [width / 2 + pixels * (px - x), height / 2 - pixels * (py - y)];
  return Object.assign(scale, { pixels });
}

export const path = (points, scale) =>
  points.map((point) =>
    scale(point)
      .map((value) => value.toFixed(1))
      .join(" "),
  );

// Any number of dots as one element: each is a line of no length, with round ends.
export function dots(role, points, scale) {
  const d = path(points, scale)
    .map((at) => `M${at}h0`)
    .join("");
  return d && svg("path", { class: `dots ${role}`, d });
}

// The least of 1, 2, 5, 10, 20... that is no less than the value.
export function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 5, 10].find((times) => times * power >= value);
}

export function scaleBar({ pixels }, [, height], unit) {
  const length = roundUp(40 / pixels);
  return svg(
    "g",
    { class: "scale" },
    svg("path", { d: `M8 ${height - 12}v5h${length * pixels}v-5` }),
    svg(
      "text",
      { x: 14 + length * pixels, y: height - 6 },
      `${Number(length.toPrecision(1))} ${unit}`,
    ),
  );
}

// Bounds that change seldom: they grow at once to hold what is drawn, and shrink only when it has
// long filled little of them.
export class SteadyBounds {
  static PATIENCE_MS = 30000;
  #subject;
  #bounds;
  #filledAt;

  around(bounds, subject) {
    const [low, high] = bounds;
    const [oldLow, oldHigh] = subject === this.#subject ? this.#bounds : bounds;
    const filled = [0, 1].every((i) => high[i] - low[i] > 0.7 * (oldHigh[i] - oldLow[i]));
    if (filled) this.#filledAt = Date.now();
    this.#subject = subject;
    this.#bounds =
      Date.now() - this.#filledAt > SteadyBounds.PATIENCE_MS
        ? bounds
        : [
            low.map((value, i) => Math.min(value, oldLow[i])),
            high.map((value, i) => Math.max(value, oldHigh[i])),
          ];
    return this.#bounds;
  }
}
