// From the pointer's gestures on the stage to corrections.

import { $, element, words } from "./dom.js";
import { colourOf } from "./stage.js";

const DRAG_PX = 4; // a shorter movement is a click
const GRAB_PX = 7; // a press this near to a boundary takes hold of it
const JOINED = "or click a few points and press Enter";

// `targets` gives what a tool may change in a picture, and is empty where it cannot be used.
const TOOLS = {
  pan: { key: "v", targets: () => [""], hint: "Drag to move, and scroll to zoom. ← → samples, ↑ ↓ pictures" },
  boundary: { key: "b", targets: (tools) => tools.boundary, clicks: 1, hint: `Drag from a boundary, ${JOINED}` },
  paint: { key: "p", targets: (tools) => tools.paint, brush: true, hint: "Drag to paint. [ ] size the brush" },
  erase: { key: "e", targets: (tools) => tools.paint, brush: true, hint: "Drag to erase. [ ] size the brush" },
  outline: { key: "o", targets: (tools) => tools.outline, clicks: 3, hint: `Drag around it, ${JOINED}` },
  fovea: { key: "c", targets: (tools) => tools.fovea, hint: "Click the fovea" },
  crop: { key: "x", targets: (tools) => tools.crop, hint: "Drag across the scan, without its frame" },
};

export class Tools {
  name = "pan";
  #points = []; // of the correction that is under way
  #press = null;
  submitted = null; // the last correction stays drawn until it has been measured
  #cursor = null;
  #chosen = false; // whether the target was picked by hand, which a press then leaves alone

  /** `submit` takes each finished correction. */
  constructor(stage, submit) {
    Object.assign(this, { stage, submit });
    stage.sketch = (context) => this.#sketch(context);
    const on = (type, handle) => stage.canvas.addEventListener(type, (event) => stage.picture && handle(event));
    on("pointerdown", (event) => this.#down(event));
    on("pointermove", (event) => this.#move(event));
    on("pointerup", () => this.#up());
    on("dblclick", () => this.finish());
    on("contextmenu", (event) => event.preventDefault());
    for (const button of document.querySelectorAll("[data-tool]")) button.onclick = () => this.use(button.dataset.tool);
    $("target").onchange = () => {
      this.#chosen = true;
      $("target").blur();
    };
  }

  get busy() {
    return this.#points.length > 0;
  }

  #targets(name) {
    return this.stage.picture ? TOOLS[name].targets(this.stage.picture.tools) : [];
  }

  /** Take up a tool, or go back to moving where the picture has no use for it. */
  use(name = this.name) {
    if (name !== this.name) this.finish();
    this.name = this.#targets(name).length ? name : "pan";
    for (const button of document.querySelectorAll("[data-tool]")) {
      button.hidden = !this.#targets(button.dataset.tool).length;
      button.setAttribute("aria-pressed", button.dataset.tool === this.name);
    }
    const [targets, before] = [this.#targets(this.name), $("target").value];
    $("target").replaceChildren(...targets.map((value) => element("option", { value }, words(value))));
    if (targets.includes(before)) $("target").value = before;
    $("target").hidden = targets.length < 2;
    $("brush-size").hidden = !TOOLS[this.name].brush;
    $("hint").textContent = TOOLS[this.name].hint;
    this.stage.canvas.className = this.name;
    this.stage.draw();
  }

  /** Whether the key was one of the tools'. */
  key(key) {
    const tool = Object.keys(TOOLS).find((name) => TOOLS[name].key === key);
    if (tool) this.use(tool);
    else if (key === "enter") this.finish();
    else if (key === "escape") this.#points = [];
    else if (key === "z" && this.busy) this.#points.pop();
    else if (key === "[" || key === "]") $("brush").value *= key === "[" ? 0.75 : 1.4;
    else return false;
    this.stage.draw();
    return true;
  }

  #down(event) {
    const at = [event.offsetX, event.offsetY];
    this.stage.canvas.setPointerCapture(event.pointerId);
    this.#press = { at, pans: this.name === "pan" || event.button > 0, dragged: false };
    if (this.#press.pans) return;
    if (this.name === "boundary" && !this.busy && !this.#chosen) {
      const near = this.stage.lineNear(at, GRAB_PX);
      if (this.#targets("boundary").includes(near)) $("target").value = near;
    }
    this.#points.push(this.stage.toPicture(at));
    this.stage.draw();
  }

  #move(event) {
    const [at, before, press] = [[event.offsetX, event.offsetY], this.#cursor, this.#press];
    this.#cursor = at;
    if (!press) {
      this.stage.canvas.title = words(this.stage.lineNear(at, GRAB_PX) ?? "");
    } else if (press.pans) {
      if (before) this.stage.move(at[0] - before[0], at[1] - before[1]);
    } else {
      press.dragged ||= Math.hypot(at[0] - press.at[0], at[1] - press.at[1]) > DRAG_PX;
      if (press.dragged) this.#points.push(this.stage.toPicture(at));
    }
    if (press || TOOLS[this.name].brush) this.stage.draw();
  }

  #up() {
    const press = this.#press;
    this.#press = null;
    if (press && !press.pans && (press.dragged || !TOOLS[this.name].clicks)) this.finish();
  }

  /** Submit what has been drawn, if it is enough. Nothing that was clicked is lost by moving on. */
  finish() {
    const points = this.#points.map((point) => point.map((value) => Math.round(100 * value) / 100));
    this.#points = [];
    if (points.length < (TOOLS[this.name].clicks ?? 1)) return;
    this.submitted = { points, picture: this.stage.picture };
    const [kind, name, picture] = [this.name, $("target").value, this.stage.picture.name];
    this.#chosen = false;
    if (kind === "crop") {
      if (points.length > 1) this.submit({ kind, picture, box: this.#box(points) });
    } else {
      const brush = TOOLS[kind].brush && { radius: this.stage.scale.map((scale) => $("brush").value / scale) };
      this.submit({ kind, picture, name, points, ...brush });
    }
  }

  #box(points) {
    const { width, height } = this.stage.picture;
    const [xs, ys] = [width, height].map((size, axis) =>
      [points[0], points.at(-1)].map((point) => Math.min(Math.max(Math.round(point[axis] + 0.5), 0), size)));
    return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
  }

  #sketch(context) {
    const { stage } = this;
    const waiting = !this.busy && this.submitted?.picture === stage.picture;
    const [points, radius] = [waiting ? this.submitted.points : this.#points, Number($("brush").value)];
    if (TOOLS[this.name].brush) {
      if (this.#cursor) stage.circle(context, stage.toPicture(this.#cursor), radius, "#fff");
      context.globalAlpha = 0.5;
      stage.stroke(context, points, this.name === "paint" ? colourOf($("target").value) : "#000", 2 * radius);
    } else if (this.name === "crop" && points.length) {
      stage.rectangle(context, this.#box(points), "#fff");
    } else {
      stage.stroke(context, this.name === "boundary" ? [...points].sort((a, b) => a[0] - b[0]) : points, "#fff", 2);
      if (!this.#press?.dragged) for (const point of points) stage.circle(context, point, 3, "#fff");
    }
  }
}
