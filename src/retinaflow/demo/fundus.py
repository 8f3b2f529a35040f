"""Generated eyes with drusen, each seen by a colour camera and by a 16-band mosaic camera."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from PIL import Image

SIZE = 320
WAVELENGTHS = np.linspace(460, 630, 16).round()
# The wavelength of each pixel in the camera's 4×4 cell. Real sensors are not in order either.
LAYOUT = WAVELENGTHS[[12, 13, 15, 14, 8, 9, 11, 10, 4, 5, 7, 6, 0, 1, 3, 2]].reshape(4, 4)

_ROWS, _COLUMNS = np.mgrid[:SIZE, :SIZE]


class Eye(NamedTuple):
    """Pictures of (SIZE, SIZE), and the truth about them as masks."""

    colour: np.ndarray  # 3 bands of 8 bits
    spectral: np.ndarray  # 16 bands of 12 bits, in uint16
    lesions: np.ndarray
    healthy: np.ndarray  # as many regions as lesions, and shaped by the same rule
    field: np.ndarray
    vessels: np.ndarray
    disc: np.ndarray


def generate_eye(seed: int, drusen: int = 8, difference: bool = True) -> Eye:
    """An eye with up to `drusen` lesions and as many marked patches of healthy tissue.

    Without `difference`, both are given a look of their own, by one rule and alike in all bands.
    Nothing then tells the classes apart, but a band of a region gives its other bands away.
    """
    rng = np.random.default_rng(seed)
    middle, side = SIZE / 2, rng.choice([-1, 1])
    disc_centre = np.array([middle + rng.normal(0, 8), middle + side * 0.32 * SIZE])
    radius = _distance(middle, middle)
    field, disc = radius < 0.48 * SIZE, _distance(*disc_centre) < 0.065 * SIZE
    vessels = _vessels(rng, disc_centre, side) & field
    patches = _patches(rng, (radius < 0.33 * SIZE) & ~vessels & ~disc, 2 * drusen)
    classes = rng.permutation(len(patches)) % 2

    deposit, look = np.zeros((SIZE, SIZE)), np.zeros((SIZE, SIZE))
    for patch, is_lesion in zip(patches, classes, strict=True):
        grain = _noise(rng, rng.uniform(0.4, 2.5))
        if not difference:
            look += patch * (rng.uniform(0, 0.5) + rng.uniform(0.05, 0.2) * grain)
        elif is_lesion:
            deposit += _blurred(patch, 1.2) * rng.uniform(0.02, 0.16) * (1 + 0.4 * grain)

    wavelength = WAVELENGTHS[:, None, None]
    blood = 0.12 + 0.55 * np.exp(-(((wavelength - 555) / 45) ** 2))
    yellow = np.exp(-(((wavelength - 540) / 50) ** 2))
    density = (
        (630 - wavelength) / 170 * (1.3 + rng.normal(0, 0.12) + 0.03 * _noise(rng, 3))
        + 0.3 * np.exp(-((radius / (0.08 * SIZE)) ** 2))  # macular pigment
        + blood * _blurred(vessels, 0.7)
        - yellow * deposit
        - (0.35 + yellow * 0.5) * _blurred(disc, 2)
        - look
    )
    light = rng.uniform(0.45, 0.65) * (1 - 1.3 * (radius / SIZE) ** 2) * field
    reflected = np.moveaxis(light * np.exp(0.015 * _noise(rng, 1.5) - density), 0, 2)
    filters = np.exp(-(((WAVELENGTHS[:, None] - [615, 540, 460]) / 35) ** 2))

    def exposed(scene: np.ndarray, white: int) -> np.ndarray:
        return np.rint(white * np.clip(scene + rng.normal(0.01, 0.004, scene.shape), 0, 1))

    return Eye(
        exposed(reflected @ (filters / filters.sum(axis=0)), 255).astype(np.uint8),
        exposed(reflected, 4095).astype(np.uint16),
        patches[classes == 1].any(axis=0),
        patches[classes == 0].any(axis=0),
        field,
        vessels,
        disc,
    )


def mosaic_frame(cube: np.ndarray) -> np.ndarray:
    """What a sensor of `LAYOUT` records of (H, W, 16): one frame of (4H, 4W)."""
    cells = cube[:, :, np.searchsorted(WAVELENGTHS, LAYOUT)]
    return cells.transpose(0, 2, 1, 3).reshape(4 * cube.shape[0], 4 * cube.shape[1])


def write_eyes(folder: Path, patients: int = 12, seed: int = 0, difference: bool = True) -> None:
    """Both eyes of each patient, with the sheets `colour.csv` and `spectral.csv`.

    Healthy regions are left to be placed, unless the eyes have no `difference`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    sheets: dict[str, list[dict[str, str]]] = {"colour": [], "spectral": []}
    for number in range(2 * patients):
        patient = f"P{number // 2 + 1:02}"
        sample = f"{patient}-{'AB'[number % 2]}"
        eye = generate_eye(seed * 100_000 + number, difference=difference)
        masks = {"mask": eye.lesions} | ({} if difference else {"healthy_mask": eye.healthy})
        pictures = {"colour": eye.colour, "spectral": mosaic_frame(eye.spectral)} | masks
        names = {kind: f"{sample}_{kind}.png" for kind in pictures}
        for kind, pixels in pictures.items():
            Image.fromarray(pixels).save(folder / names[kind], compress_level=1)
        for camera, rows in sheets.items():
            row = {"sample": sample, "patient": patient, "path": names[camera]}
            rows.append(row | {kind: names[kind] for kind in masks})
    for camera, rows in sheets.items():
        pd.DataFrame(rows).assign(generated="yes").to_csv(folder / f"{camera}.csv", index=False)


def _distance(row: float, column: float) -> np.ndarray:
    return np.hypot(_ROWS - row, _COLUMNS - column)


def _blurred(image: np.ndarray, width: float) -> np.ndarray:
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), width)


def _noise(rng: np.random.Generator, width: float) -> np.ndarray:
    noise = _blurred(rng.standard_normal((SIZE, SIZE), np.float32), width)
    return noise / noise.std()


def _vessels(rng: np.random.Generator, start: np.ndarray, side: int) -> np.ndarray:
    """Vessels that leave the disc and arch round the macula."""
    canvas = np.zeros((SIZE, SIZE), np.uint8)
    for heading, bend in [(1.0, -1.5), (1.45, -1.7), (1.9, -0.9), (2.6, 0.0)]:
        for way in (-1, 1):
            angles = heading + np.cumsum(rng.normal(bend / 60, 0.05, 60))
            steps = np.column_stack([way * np.sin(angles), -side * np.cos(angles)]) * SIZE / 80
            points = np.rint(start + np.cumsum(steps, axis=0))[:, ::-1].astype(np.int32)
            cv2.polylines(canvas, [points[:30]], False, (1,), 2)
            cv2.polylines(canvas, [points[29:]], False, (1,), 1)
    return canvas > 0


def _patches(rng: np.random.Generator, room: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` ellipses that lie apart in `room`, as (count, SIZE, SIZE)."""
    room, patches = room.copy(), list[np.ndarray]()
    while len(patches) < count:
        clear = np.argwhere(cv2.distanceTransform(room.view(np.uint8), cv2.DIST_L2, 5) > 10)
        if not len(clear):
            break
        centre, axes = rng.choice(clear)[::-1].tolist(), rng.integers(3, 8, 2).tolist()
        canvas = np.zeros((SIZE, SIZE), np.uint8)
        patches.append(cv2.ellipse(canvas, centre, axes, rng.uniform(0, 180), 0, 360, (1,), -1) > 0)
        room &= ~patches[-1]
    return np.array(patches, bool).reshape(-1, SIZE, SIZE)
