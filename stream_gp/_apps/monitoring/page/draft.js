// A shape that is being drawn or moved on the plan, before it is sent: a disc, polygons or a pose.
import { glyph } from "./conditions.js";
import { svg } from "./dom.js";
import { outlinePath } from "./marks.js";

const MOST_CORNERS = 16; // left in a traced ring, so that its handles can be told apart
const LEAST_RADIUS = 0.05;
const POINTER = 48; // pixels from a pose to the handle that turns it

const add = (point, [dx, dy]) => Object.assign(point, [point[0] + dx, point[1] + dy]);
const between = (a, b) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];

// Drops, one at a time, the corner that adds least area.
export function simplified(ring) {
  const kept = [...ring];
  const area = (b, i) => {
    const [a, c] = [kept.at(i - 1), kept[(i + 1) % kept.length]];
    return Math.abs((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]));
  };
  while (kept.length > MOST_CORNERS) {
    const areas = kept.map(area);
    kept.splice(areas.indexOf(Math.min(...areas)), 1);
  }
  return kept;
}

export class Draft {
  // One of disc: [x, y, radius], parts: [[ring, ...holes]], and pose: [x, y, heading].
  // While `growing`, each tap adds a corner. A `fixed` disc goes with its robot.
  constructor(shape) {
    Object.assign(this, structuredClone(shape));
  }

  get rings() {
    return this.parts?.flat() ?? [];
  }

  tap(point) {
    if (this.growing) this.rings[0].push([...point]);
    else if (!this.parts && !this.fixed) Object.assign(this.disc ?? this.pose, point);
  }

  // The function that moves a handle by so many metres. A side's handle becomes a corner.
  grab(handle, view) {
    const [kind, r, i] = handle.split(" ");
    const ring = this.rings[r];
    if (kind === "corner") return (shift) => add(ring[i], shift);
    if (kind === "radius")
      return ([dx]) => (this.disc[2] = Math.max(this.disc[2] + dx, LEAST_RADIUS));
    if (kind === "heading") {
      const tip = [Math.cos, Math.sin].map((f) => (f(this.pose[2]) * POINTER) / view.pixels);
      return (shift) => (this.pose[2] = Math.atan2(...add(tip, shift).toReversed()));
    }
    if (kind === "side") {
      const corner = between(ring[i], ring[(Number(i) + 1) % ring.length]);
      return (shift) => {
        if (!ring.includes(corner)) ring.splice(Number(i) + 1, 0, corner);
        add(corner, shift);
      };
    }
    const points = this.parts ? this.rings.flat() : [this.disc ?? this.pose];
    return (shift) => points.forEach((point) => add(point, shift));
  }

  remove(handle) {
    const [kind, r, i] = handle.split(" ");
    if (kind === "corner" && (this.growing || this.rings[r].length > 3)) this.rings[r].splice(i, 1);
  }

  draw(view) {
    const handle = (name, label, [cx, cy], r = 7) => {
      const role = { class: `handle ${name.split(" ")[0]}`, role: "button", "aria-label": label };
      return svg("circle", {
        "data-key": name,
        "data-handle": name,
        ...role,
        tabindex: 0,
        cx,
        cy,
        r,
      });
    };
    const body = { "data-key": "body", "aria-label": "Move it", role: "button" };
    if (!this.fixed && !this.growing) Object.assign(body, { "data-handle": "body", tabindex: 0 });
    if (this.pose) {
      const [x, y] = view.toScreen(this.pose);
      const tip = [x + POINTER * Math.cos(this.pose[2]), y - POINTER * Math.sin(this.pose[2])];
      const arrow = glyph("tentative", this.pose[2]);
      return [
        svg("path", { class: "sketch", d: `M${[x, y]}L${tip}` }),
        svg("g", { ...body, transform: `translate(${[x, y]}) scale(1.5)` }, arrow),
        handle("heading", "Turn it", tip),
      ];
    }
    const isBlank = this.parts && !this.rings[0].length;
    const d = !isBlank && outlinePath(this, view.toScreen, view.pixels);
    const rim = this.disc && view.toScreen([this.disc[0] + this.disc[2], this.disc[1]]);
    const handles = this.rings.flatMap((ring, r) =>
      ring.flatMap((corner, i) => {
        const middle = view.toScreen(between(corner, ring[(i + 1) % ring.length]));
        return [
          handle(`corner ${r} ${i}`, `Corner ${i + 1}`, view.toScreen(corner)),
          !this.growing && handle(`side ${r} ${i}`, "Add a corner", middle, 5),
        ];
      }),
    );
    return [
      svg("path", { ...body, class: "sketch", d }),
      handles,
      rim && handle("radius", "Resize it", rim),
    ];
  }
}
