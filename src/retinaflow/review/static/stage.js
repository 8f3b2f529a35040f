// The picture with its overlays, zoomed and moved. Points are [x, y] in the input's pixels,
// from 0 at the middle of the top left one.

import { palette } from "./api.js";
import { $, cleared } from "./dom.js";

const { colours: COLOURS, others: OTHER_COLOURS, covering: COVERING, opacity: MASK_OPACITY } =
  await palette();
const [LEAST_ZOOM, MOST_ZOOM] = [0.02, 60];

export function colourOf(name) {
  return (COLOURS[name] ??= OTHER_COLOURS[Object.keys(COLOURS).length % OTHER_COLOURS.length]);
}

export class Stage {
  hidden = new Set(COVERING);
  bare = false;
  sketch = null; // draws the correction that is under way
  #masks = new Map();
  #frame = 0;

  constructor() {
    this.canvas = $("drawing");
    new ResizeObserver(() => (this.moved ? this.draw() : this.fit())).observe(this.canvas);
    this.canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      if (this.picture) this.#zoomAt(event.offsetX, event.offsetY, Math.exp(-event.deltaY / 500));
    });
  }

  show(picture, bitmap, overlays, keepView) {
    const sameSize = picture.width === this.picture?.width && picture.height === this.picture?.height;
    Object.assign(this, { picture, bitmap, overlays });
    this.#masks.clear();
    if (keepView && sameSize) this.draw();
    else this.fit();
  }

  clear() {
    this.picture = null;
    this.draw();
  }

  get names() {
    const { masks, lines, circles, fovea, box } = this.overlays;
    const marks = [fovea && "fovea", box && "crop"].filter(Boolean);
    return [...new Set([...Object.keys({ ...lines, ...masks, ...circles }), ...marks])];
  }

  fit() {
    if (!this.picture) return;
    const { clientWidth, clientHeight } = this.canvas;
    const { width, height, aspect } = this.picture;
    this.zoom = Math.min(clientWidth / width, clientHeight / (height * aspect));
    this.left = (clientWidth - width * this.zoom) / 2;
    this.top = (clientHeight - height * aspect * this.zoom) / 2;
    this.moved = false;
    this.draw();
  }

  move(dx, dy) {
    this.left += dx;
    this.top += dy;
    this.moved = true;
    this.draw();
  }

  #zoomAt(x, y, wanted) {
    const factor = Math.min(Math.max(this.zoom * wanted, LEAST_ZOOM), MOST_ZOOM) / this.zoom;
    this.zoom *= factor;
    this.move((x - this.left) * (1 - factor), (y - this.top) * (1 - factor));
  }

  /** Screen pixels for each of the picture's, across and down. */
  get scale() {
    return [this.zoom, this.zoom * this.picture.aspect];
  }

  toScreen([x, y]) {
    return [this.left + (x + 0.5) * this.scale[0], this.top + (y + 0.5) * this.scale[1]];
  }

  toPicture([x, y]) {
    return [(x - this.left) / this.scale[0] - 0.5, (y - this.top) / this.scale[1] - 0.5];
  }

  /** The name of the visible line nearest to a point of the screen, if one is within `reach`. */
  lineNear([x, y], reach) {
    let nearest = null;
    for (const [name, points] of [this.overlays.lines, this.overlays.guesses].flatMap(Object.entries)) {
      for (const point of this.bare || this.hidden.has(name) ? [] : points) {
        if (point.includes(null)) continue;
        const [px, py] = this.toScreen(point);
        const distance = Math.hypot(Math.max(Math.abs(px - x) - this.zoom / 2, 0), py - y);
        if (distance < reach) [nearest, reach] = [name, distance];
      }
    }
    return nearest;
  }

  draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    const [below, context] = [cleared($("picture")), cleared(this.canvas)];
    if (!this.picture) return;
    const { width, height } = this.picture;
    const place = [this.left, this.top, width * this.scale[0], height * this.scale[1]];
    below.imageSmoothingEnabled = this.zoom < 4; // from there on, pixels are worth seeing
    below.imageSmoothingQuality = "high";
    below.drawImage(this.bitmap, ...place);

    const { masks, lines, guesses, circles, fovea, box } = this.overlays;
    const shown = (all) => Object.entries(all).filter(([name, value]) => value && !this.bare && !this.hidden.has(name));
    context.imageSmoothingEnabled = this.zoom < 1;
    context.globalAlpha = MASK_OPACITY;
    for (const [name, runs] of shown(masks)) {
      if (runs.length) context.drawImage(this.#mask(name, runs), ...place);
    }
    context.globalAlpha = 0.9;
    for (const [name, points] of shown(lines)) this.stroke(context, points, colourOf(name));
    context.setLineDash([1, 5]);
    for (const [name, points] of shown(guesses)) this.stroke(context, points, colourOf(name));
    context.setLineDash([]);
    for (const [name, each] of shown(circles)) {
      for (const [x, y, radius] of each) this.circle(context, [x, y], radius * this.zoom, colourOf(name));
    }
    for (const [name, point] of shown({ fovea })) {
      if (!point.includes(null)) this.circle(context, point, 4, colourOf(name), 2);
    }
    for (const [name, sides] of shown({ crop: box })) this.rectangle(context, sides, colourOf(name));
    this.sketch?.(context);
  }

  #mask(name, runs) {
    if (!this.#masks.has(name)) {
      const canvas = new OffscreenCanvas(this.picture.width, this.picture.height);
      const context = canvas.getContext("2d");
      context.fillStyle = colourOf(name);
      for (let i = 0; i < runs.length; i += 3) context.fillRect(runs[i], runs[i + 1], 1, runs[i + 2] - runs[i + 1]);
      this.#masks.set(name, canvas);
    }
    return this.#masks.get(name);
  }

  /** A line through points, broken where one is null. */
  stroke(context, points, colour, width = 1.2) {
    Object.assign(context, { strokeStyle: colour, lineWidth: width, lineCap: "round", lineJoin: "round" });
    context.beginPath();
    let drawing = false;
    for (const point of points) {
      const known = !point.includes(null);
      if (known && !drawing) context.moveTo(...this.toScreen(point));
      if (known) context.lineTo(...this.toScreen(point));
      drawing = known;
    }
    context.stroke();
  }

  circle(context, centre, radius, colour, width = 1.2) {
    Object.assign(context, { strokeStyle: colour, lineWidth: width });
    context.beginPath();
    context.arc(...this.toScreen(centre), radius, 0, 2 * Math.PI);
    context.stroke();
  }

  rectangle(context, [left, top, right, bottom], colour) {
    const corners = [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]];
    this.stroke(context, corners.map(([x, y]) => [x - 0.5, y - 0.5]), colour);
  }
}
