// A chart's frame: a grid, ticks and a title on each axis.
import { svg } from "./dom.js";
import { CHARACTER, drawing, roundUp } from "./drawing.js";

const TOP = 8,
  RIGHT = 12,
  BOTTOM = 40,
  TITLE = 24; // margins, in pixels
const TICK_GAP = 48;

// Every label has the digits that tell it from the next, however far from zero they lie.
function label(value, step) {
  const size = Math.abs(value);
  if (size < step / 2) return "0";
  if (size >= 1e10 || step < 1e-5) {
    const digits = Math.floor(Math.log10(size)) - Math.floor(Math.log10(step));
    return value.toExponential(Math.min(16, Math.max(0, digits)));
  }
  const digits = Math.max(0, -Math.floor(Math.log10(step)));
  return value.toLocaleString("en", { maximumFractionDigits: digits });
}

function ticks(low, high, most, leastStep) {
  const step = Math.max(leastStep, roundUp((high - low) / Math.max(most, 1)));
  const values = Array.from({ length: most + 2 }, (_, i) => (Math.ceil(low / step) + i) * step);
  return values.filter((value) => value <= high).map((value) => [value, label(value, step)]);
}

const widest = (marks) => CHARACTER * Math.max(3, ...marks.map(([, text]) => text.length));

// Widens the bounds on one axis, so that a unit is equally long on both.
function equalised([low, high], size) {
  const unit = Math.max(...size.map((pixels, i) => (high[i] - low[i]) / pixels));
  return [-1, 1].map((side) =>
    size.map((pixels, i) => (low[i] + high[i] + side * unit * pixels) / 2),
  );
}

// Draws the frame, and inside it whatever `content` makes from the scale.
export function chart(size, { bounds, titles, equal = false, leastStep = 0 }, content) {
  const height = size[1] - TOP - BOTTOM;
  const rowsOf = ([[, y0], [, y1]]) => ticks(y0, y1, Math.floor(height / TICK_GAP), leastStep);
  const left = TITLE + widest(rowsOf(bounds)) + CHARACTER;
  const width = size[0] - left - RIGHT;
  const shown = equal ? equalised(bounds, [width, height]) : bounds;
  const [[x0, y0], [x1, y1]] = shown;
  const scale = ([x, y]) => [((x - x0) / (x1 - x0)) * width, ((y1 - y) / (y1 - y0)) * height];
  const gap = widest(ticks(x0, x1, 8, leastStep)) + TICK_GAP / 2;

  const columns = ticks(x0, x1, Math.floor(width / gap), leastStep).map(([value, text]) => {
    const [x] = scale([value, y0]);
    const fits = x + (CHARACTER * text.length) / 2 < width + RIGHT;
    return [
      svg("path", { class: "grid", d: `M${x} 0v${height}` }),
      fits && svg("text", { x, y: height + 16, "text-anchor": "middle" }, text),
    ];
  });
  const rows = rowsOf(shown).map(([value, text]) => {
    const [, y] = scale([x0, value]);
    return [
      svg("path", { class: "grid", d: `M0 ${y}h${width}` }),
      svg("text", { x: -6, y: y + 4, "text-anchor": "end" }, text),
    ];
  });
  const title = (text, transform) => svg("text", { transform, "text-anchor": "middle" }, text);
  return drawing(
    size,
    `${titles[1]} against ${titles[0]}`,
    svg(
      "g",
      { transform: `translate(${left} ${TOP})` },
      columns,
      rows,
      title(titles[0], `translate(${width / 2} ${height + BOTTOM - 5})`),
      title(titles[1], `translate(${12 - left} ${height / 2}) rotate(-90)`),
      svg("svg", { width, height }, content(scale)),
    ),
  );
}
