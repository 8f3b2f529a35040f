"""Generated OCT volumes whose boundaries and lesions are known."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import tifffile

from retinaflow.measure.oct.filters import blur
from retinaflow.measure.oct.spacing import Spacing

# From the RNFL down to the RPE, beside the fovea.
THICKNESS_UM = np.array([28, 38, 36, 34, 28, 62, 10, 14, 17, 23, 26], float)
IN_THE_PIT = np.array([0.15, 0.05, 0.05, 0.05, 0.2, 1.6, 1, 1.1, 1, 1.3, 1])
# Grey levels of the vitreous, those layers, the inside of a druse and the choroid.
GREY = np.array([22, 190, 105, 128, 72, 122, 55, 105, 65, 205, 135, 215, 115, 100], np.float32)
FIELD_UM = 6000.0


class GeneratedEye(NamedTuple):
    bscans: np.ndarray  # (B-scan, row, column) of uint8
    lines: np.ndarray  # (B-scan, 12, column) in rows
    spacing: Spacing
    drusen_mm3: float
    fluid_mm3: float
    spots_mm3: float
    cysts: np.ndarray  # (B-scan, row, column) of bool


def generate_eye(
    rng: np.random.Generator,
    label: str = "normal",
    shape: tuple[int, int, int] = (13, 256, 256),
    axial_um: float = 3.9,
    severity: float = 1.0,
) -> GeneratedEye:
    """A macula 6 mm square: `normal`, `AMD` (drusen) or `DME` (swelling, cysts and spots)."""
    count, height, width = shape
    spacing = Spacing(axial_um, FIELD_UM / width, FIELD_UM / count)
    y = ((np.arange(count) + 0.5) / count - 0.5)[:, None] * FIELD_UM
    x = ((np.arange(width) + 0.5) / width - 0.5)[None, :] * FIELD_UM

    def squared_distance(radius: float, spread: float) -> np.ndarray:
        """In radii, from a point near the fovea that lies on a B-scan."""
        centre_y = y[np.abs(y - rng.normal(0, spread)).argmin(), 0]
        return (
            (x - np.clip(rng.normal(0, spread), -2000, 2000)) ** 2 + (y - centre_y) ** 2
        ) / radius**2

    pit = np.exp(-squared_distance(rng.uniform(430, 560), 60))
    layers = (THICKNESS_UM * rng.normal(1, 0.04, 11) * rng.normal(1, 0.03))[:, None, None]
    layers = layers * (1 + (IN_THE_PIT[:, None, None] - 1) * pit)
    layers[0] *= 1 + 0.8 * (np.maximum(x, 0) / 3000) ** 2 + 0.6 * (y / 3000) ** 2
    layers[1:3] *= 1.15 - 0.4 * np.hypot(x, y) / 3000

    lift = np.zeros((count, width))
    swelling = np.zeros((count, width))
    if label == "AMD":
        for _ in range(round(14 * severity)):
            dome = np.maximum(1 - squared_distance(rng.uniform(220, 420), 1100), 0) ** 1.5
            lift = np.maximum(lift, rng.uniform(35, 85) * dome)
        layers[5] -= np.minimum(0.5 * lift, 0.6 * layers[5])
    if label == "DME":
        swelling = severity * rng.uniform(130, 230) * np.exp(-squared_distance(1300, 400))
        layers[3] += 0.3 * swelling
        layers[5] += 0.7 * swelling

    bm = 0.72 * height * axial_um + rng.uniform(-0.03, 0.03) * x - 6e-6 * (x**2 + y**2)
    bm = bm + rng.normal(0, 4, (count, 1))  # the eye moves between B-scans
    tops = bm - lift - np.cumsum(layers[::-1], axis=0)[::-1]
    surfaces = (np.concatenate([tops, [bm - lift, bm]]) / axial_um).astype(np.float32)

    rows = np.arange(height, dtype=np.float32)[:, None]
    vessels = [
        (rng.uniform(-2800, 2800), rng.uniform(-0.4, 0.4), rng.uniform(25, 50)) for _ in range(5)
    ]
    bscans = np.empty(shape, np.uint8)
    cysts, spot_pixels = np.zeros(shape, bool), 0
    for i in range(count):
        lines = surfaces[:, i]
        image = _layered(rows, lines, axial_um)
        cysts[i], spots = _oedema(rng, rows * axial_um, x[0], lines * axial_um, swelling[i])
        image[cysts[i]], image[spots] = GREY[0] + 4, 250
        spot_pixels += spots.sum()
        shade = sum(np.exp(-(((x - at - slope * y[i]) / size) ** 2)) for at, slope, size in vessels)
        image -= (image - GREY[0]) * 0.55 * np.minimum(shade * (1 - pit[i]), 1) * (rows > lines[2])
        image = blur(image, 2.5 / axial_um, 0.4)
        speckle = rng.standard_normal(image.shape, np.float32) * (9 + 0.07 * image)
        bscans[i] = np.clip(image + speckle, 0, 255)

    column_mm2 = FIELD_UM**2 / (count * width) / 1e6
    volumes = np.array([lift.sum(), cysts.sum() * axial_um, spot_pixels * axial_um])
    lines = np.delete(surfaces, 11, axis=0).swapaxes(0, 1)
    drusen_mm3, fluid_mm3, spots_mm3 = (volumes * column_mm2 / 1e3).tolist()
    return GeneratedEye(bscans, lines, spacing, drusen_mm3, fluid_mm3, spots_mm3, cysts)


def _layered(rows: np.ndarray, lines: np.ndarray, axial_um: float) -> np.ndarray:
    """Flat layers, with pixels on a boundary shared out, over a choroid that fades with depth."""
    image = np.full((len(rows), lines.shape[1]), GREY[0])
    for line, step in zip(lines, np.diff(GREY), strict=True):
        image += step * np.clip(rows - line + 0.5, 0, 1)
    depth = np.maximum(rows - lines[-1], 0) * axial_um
    return GREY[0] + (image - GREY[0]) * np.exp(-((depth / 190) ** 2))


def _oedema(
    rng: np.random.Generator, z: np.ndarray, x: np.ndarray, lines: np.ndarray, swelling: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of cysts and spots in the swollen ONL of one B-scan. All lengths are in µm."""
    cysts, spots = np.zeros((2, len(z), len(x)), bool)
    swollen = np.flatnonzero(swelling > 70)
    top, room = lines[5], lines[6] - lines[5]
    for at in rng.choice(swollen, 4) if len(swollen) else ():
        down = (z - top[at] - 0.45 * room[at]) / (0.3 * room[at])
        cysts |= down**2 + ((x - x[at]) / rng.uniform(80, 170)) ** 2 < 1
    for at in rng.choice(swollen, 4) if len(swollen) else ():
        down = (z - top[at] - rng.uniform(0.2, 0.8) * room[at]) / 13
        spots |= down**2 + ((x - x[at]) / 40) ** 2 < 1
    return cysts & ~spots, spots


def write_study(
    folder: Path, patients: int = 12, shape: tuple[int, int, int] = (9, 224, 256)
) -> None:
    """As many patients of each label, with a sheet. The mildest disease is too slight to see."""
    rng = np.random.default_rng(0)
    rows = []
    for number, label in enumerate(["normal", "AMD", "DME"] * patients):
        eye = generate_eye(rng, label, shape, 4.5, severity=max(rng.uniform(-0.2, 1.2), 0))
        name = f"eye{number:03}"
        tifffile.imwrite(folder / f"{name}.tif", eye.bscans, photometric="minisblack")
        about = {
            "sample": name,
            "patient": name,
            "label": label,
            "path": f"{name}.tif",
            "eye": "OD",
        }
        rows.append(
            about | eye.spacing._asdict() | {"age": rng.integers(55, 85), "generated": "yes"}
        )
    pd.DataFrame(rows).to_csv(folder / "samples.csv", index=False)
