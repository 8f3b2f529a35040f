// A volume's thickness from the front, with the ETDRS grid and the B-scan that is shown.

import { $, cleared } from "./dom.js";

const [THINNEST, THICKEST] = [150, 550]; // µm, the same for every eye, so that maps can be compared
const VIRIDIS = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];
const RADII_MM = [0.5, 1.5, 3];
const RINGS_MM = { inner: 1, outer: 2.25 }; // where the sectors' numbers stand
const DIRECTIONS = { top: [0, -1], right: [1, 0], bottom: [0, 1], left: [-1, 0] };
const KEY_PX = 22;

function colour(um) {
  const place = Math.min(Math.max((um - THINNEST) / (THICKEST - THINNEST), 0), 0.999) * (VIRIDIS.length - 1);
  const [low, high] = VIRIDIS.slice(Math.floor(place));
  return low.map((value, channel) => value + (high[channel] - value) * (place % 1));
}

function cells(rows, colourOf) {
  const canvas = new OffscreenCanvas(rows[0].length, rows.length);
  const pixels = Uint8ClampedArray.from(rows.flat().flatMap(colourOf));
  canvas.getContext("2d").putImageData(new ImageData(pixels, rows[0].length), 0, 0);
  return canvas;
}

/** `open` is called with the number of the B-scan that is clicked. */
export function showMap(map, current, open) {
  $("map-figure").hidden = !map;
  if (!map) return;
  const [canvas, [widthMm, heightMm]] = [$("map"), map.size_mm];
  const scale = canvas.clientWidth / widthMm;
  const [width, height] = [widthMm * scale, heightMm * scale];
  canvas.style.height = `${height + KEY_PX}px`;
  const context = cleared(canvas);
  context.imageSmoothingEnabled = false;
  context.drawImage(cells(map.thickness, (um) => (um === null ? [60, 60, 60, 255] : [...colour(um), 255])), 0, 0, width, height);
  context.drawImage(cells(map.bscan, (bscan) => [255, 255, 255, bscan === current ? 110 : 0]), 0, 0, width, height);
  const ramp = Array.from({ length: 64 }, (_, step) => THINNEST + ((THICKEST - THINNEST) * step) / 63);
  context.drawImage(cells([ramp], (um) => [...colour(um), 255]), 30, height + 8, width - 60, 8);

  Object.assign(context, { font: "11px system-ui", textAlign: "center", textBaseline: "middle", fillStyle: "#fff" });
  const write = (text, x, y) => {
    Object.assign(context, { strokeStyle: "#000a", lineWidth: 3 });
    context.strokeText(text, x, y);
    context.fillText(text, x, y);
  };
  write(THINNEST, 14, height + 12);
  write(THICKEST, width - 14, height + 12);
  context.clip(new Path2D(`M0 0H${width}V${height}H0Z`));
  const at = (dx, dy) => [(map.centre_mm[0] + dx) * scale, (map.centre_mm[1] + dy) * scale];
  const grid = new Path2D();
  for (const radius of RADII_MM) {
    grid.moveTo(...at(radius, 0));
    grid.arc(...at(0, 0), radius * scale, 0, 2 * Math.PI);
  }
  for (const [dx, dy] of [[1, 1], [1, -1], [-1, 1], [-1, -1]]) {
    grid.moveTo(...at(dx * RADII_MM[0] * Math.SQRT1_2, dy * RADII_MM[0] * Math.SQRT1_2));
    grid.lineTo(...at(dx * RADII_MM[2] * Math.SQRT1_2, dy * RADII_MM[2] * Math.SQRT1_2));
  }
  Object.assign(context, { strokeStyle: "#fffc", lineWidth: 1 });
  context.stroke(grid);
  for (const [place, um] of Object.entries(map.sectors)) {
    const [ring, side] = place.split("_");
    write(um ?? "–", ...at(...(DIRECTIONS[side] ?? [0, 0]).map((step) => step * (RINGS_MM[ring] ?? 0))));
  }
  write(map.sides[0], 28, 10);
  write(map.sides[1], width - 28, 10);

  canvas.onclick = ({ offsetX, offsetY }) => {
    const row = map.bscan[Math.floor((offsetY / height) * map.bscan.length)];
    if (row) open(row[Math.floor((offsetX / width) * row.length)]);
  };
}
