// What changes slowly in a site: its imported map, walls and landmarks. The map, the walls and the
// scans are painted on a canvas, since they have far too many points for elements.
import { ask, request } from "./connection.js";

const REFRESH_MS = 3000;

export class Floor {
  model = null;
  plan = null;
  image = null; // the imported map
  #digest = null;
  #askedAt = 0;
  #requests = 0;

  landmark = (label) => this.plan?.landmarks.find((each) => each.label === label);

  // Resolves to whether there is anything new to draw.
  async refresh(model, atOnce = false) {
    if (model !== this.model) [this.model, this.plan, this.image, this.#digest] = [model];
    else if (!atOnce && Date.now() - this.#askedAt < REFRESH_MS) return false;
    const number = ++this.#requests;
    this.#askedAt = Infinity; // one request at a time
    const asking = ask("plan.json", { model, have: this.#digest });
    const { digest, plan } = await asking.catch(() => ({}));
    const sameMap = this.image && plan?.map?.version === this.plan.map.version;
    const image = plan?.map && (sameMap ? this.image : await mapOf(model).catch(() => null));
    if (number !== this.#requests) return false;
    this.#askedAt = Date.now();
    if (!plan) return false;
    // Without its digest, a plan whose map did not arrive is asked for again.
    [this.plan, this.image, this.#digest] = [plan, image, (!plan.map || image) && digest];
    return true;
  }

  paint(canvas, view, scans) {
    const ratio = devicePixelRatio;
    const [width, height] = view.size.map((side) => Math.round(side * ratio));
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    const pen = canvas.getContext("2d");
    const colour = (name) => getComputedStyle(canvas).getPropertyValue(name);
    pen.reset();
    pen.scale(ratio, ratio);
    if (this.image) paintMap(pen, view, this.plan.map, this.image);
    const side = Math.min(Math.max(0.08 * view.pixels, 1.4), 3);
    paintDots(pen, view, this.plan?.walls ?? [], side, colour("--wall"));
    paintDots(pen, view, scans, side + 1, colour("--blue"));
  }
}

async function mapOf(model) {
  return createImageBitmap(await (await request("map.png", { model })).blob());
}

function paintMap(pen, view, { origin: [x, y, yaw], size }, image) {
  const [width, height] = size.map((metres) => metres * view.pixels);
  pen.save();
  pen.translate(...view.toScreen([x, y]));
  pen.rotate(-yaw);
  pen.imageSmoothingEnabled = width < image.width; // close up, the cells are shown as they are
  pen.drawImage(image, 0, -height, width, height);
  pen.restore();
}

function paintDots(pen, view, points, side, colour) {
  const [left, top] = view.toScreen([0, 0]);
  const [width, height] = view.size;
  pen.fillStyle = colour;
  for (const point of points) {
    const x = left + view.pixels * point[0];
    const y = top - view.pixels * point[1];
    if (x > 0 && y > 0 && x < width && y < height)
      pen.fillRect(x - side / 2, y - side / 2, side, side);
  }
}
