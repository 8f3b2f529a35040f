"""Generated angiograms: dye that flows through a still picture, filmed by an unsteady camera.

Beside the lesion, three things are bright and must not be outlined: vessels, the disc, which stains
late, and window defects, which follow the choroid and fade.
"""

from typing import NamedTuple

import cv2
import numpy as np

from retinaflow.measure.fa.orientation import aperture
from retinaflow.measure.fa.quadratic import WorkingGrid, fit_quadratic, lattice, monomials, resample

TIMES_S = (12, 16, 21, 27, 35, 45, 57, 80, 110, 140, 190, 270, 380, 540)
TRACED_S = 270  # the lesion's border is drawn as it is at this time


class Eye(NamedTuple):
    """What stays the same between visits. All but `strength` are (H, W) maps."""

    field: np.ndarray
    tissue: np.ndarray
    vessels: np.ndarray
    disc: np.ndarray
    windows: np.ndarray
    scar: np.ndarray
    lesion: np.ndarray  # 0 at its centre and 1 on its border; infinite if there is none
    strength: np.ndarray


class Angiogram(NamedTuple):
    """8-bit `frames`, the `mask` drawn on frame `traced`, and each frame's transform to the eye."""

    frames: list[np.ndarray]
    times: np.ndarray
    mask: np.ndarray
    traced: int
    transforms: list[np.ndarray]


def generate_background(width: int, rng: np.random.Generator) -> np.ndarray:
    """A square picture of a round field, with bright vessels that branch out from the disc."""
    side, shape = 1024, (width, width)
    canvas = np.zeros((side, side), np.uint8)
    disc = complex(rng.choice([0.2, 0.8]), rng.normal(0.5, 0.03))
    tips = [(disc, 2 * np.pi * (n + rng.random()) / 7, 0.013) for n in range(7)]
    while tips:
        start, heading, calibre = tips.pop()
        headings = heading + rng.normal(0, 0.15, rng.integers(6, 14)).cumsum()
        points = start + 0.015 * np.append(0, np.exp(1j * headings).cumsum())
        corners = (side * points).view(float).reshape(-1, 2).astype(np.int32)
        cv2.polylines(canvas, [corners], False, 130, round(calibre * side))
        if calibre > 0.004:
            fork = rng.choice([-1, 1]) * rng.uniform(0.6, 1.2)
            tips.append((points[-1], headings[-1] - fork / 5, calibre * 0.8))
            tips.append((points[-1], headings[-1] + fork, calibre * 0.5))
    radius = np.hypot(*(np.indices(shape) / width - 0.5))
    tissue = 90 - 40 * np.exp(-((radius / 0.08) ** 2)) + 12 * _mottle(shape, width / 100, rng)
    return (tissue + WorkingGrid(shape, canvas.shape).shrink(canvas)) * (radius < 0.49)


def generate_eye(
    background: np.ndarray, rng: np.random.Generator, lesions: int = 1, scars: int = 0
) -> Eye:
    """An eye over an (H, W) picture with bright vessels. A scar stains, but does not spread."""
    shape, width = background.shape, background.shape[1]
    field = aperture(background)
    picture = background.astype(np.float32)
    wider_than_vessels = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width // 80 * 2 + 1,) * 2)
    tissue = cv2.morphologyEx(picture, cv2.MORPH_OPEN, wider_than_vessels)
    vessels = np.clip((picture - tissue) / np.percentile((picture - tissue)[field], 99), 0, 1)
    tissue = np.tanh(tissue / np.percentile(tissue[field], 90)) * 1.3

    crowding = cv2.GaussianBlur(vessels, (0, 0), width / 25)
    disc = np.array(np.unravel_index(crowding.argmax(), shape))
    # Spots on a ring about the centre, less the two nearest the disc, so that nothing overlaps.
    angles = rng.uniform(0, 2 * np.pi) + np.arange(7) * 2 * np.pi / 7
    ring = np.array(shape) / 2 + 0.22 * width * np.column_stack([np.sin(angles), np.cos(angles)])
    spots = list(rng.permutation(ring[np.argsort(np.hypot(*(ring - disc).T))[2:]]))

    def patches(count: int, least: float, greatest: float) -> np.ndarray:
        radii = rng.uniform(least, greatest, count) * width
        blobs = [_blob(shape, spots.pop(), radius, rng) for radius in radii]
        return np.min([np.full(shape, np.inf), *blobs], axis=0)

    return Eye(
        field,
        tissue,
        vessels,
        disc=_inside(_blob(shape, disc, 0.05 * width, rng)),
        windows=_inside(patches(2, 0.02, 0.05)) * rng.uniform(0.7, 1.1),
        scar=_inside(patches(scars, 0.03, 0.06)) * rng.uniform(0.8, 1.1),
        lesion=patches(lesions, 0.03, 0.075),
        strength=rng.uniform(0.8, 1.1) * (1 + 0.08 * _mottle(shape, width / 60, rng)),
    )


def with_scar_beside_lesion(eye: Eye, angle: float) -> Eye:
    """With a scar of the lesion's shape, a little smaller, that adjoins it in that direction."""
    away = 1.5 * np.sqrt(np.sum(eye.lesion < 1) / np.pi) * np.array([np.sin(angle), np.cos(angle)])
    scar = np.roll(_inside(eye.lesion / 0.8), tuple(away.astype(int)), axis=(0, 1))
    return eye._replace(scar=scar * (1 - _inside(eye.lesion)))


def film(eye: Eye, rng: np.random.Generator, leakage: float = 1.0) -> Angiogram:
    """One visit. `leakage` is the share of the lesion's dye that is left after treatment."""
    shape = eye.field.shape
    grid = WorkingGrid.over(shape, 1)
    times = np.round(np.array(TIMES_S) * rng.uniform(0.96, 1.04, len(TIMES_S)))
    delay, exposure = rng.uniform(-3, 3), rng.uniform(170, 230)
    gaze = rng.normal(0, 0.04, 2)
    y, x = np.ogrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j]
    frames, transforms = [], []
    for time in times:
        transform = _motion(shape, gaze, rng)
        scene = resample(_scene(eye, time - delay, leakage), grid, transform, grid, outside=0)
        tilt = rng.normal(0, 0.06, 2)
        light = rng.uniform(0.93, 1.07) * (1 + tilt[0] * x + tilt[1] * y - 0.12 * (x * x + y * y))
        lit = cv2.GaussianBlur(scene * light * exposure * eye.field, (0, 0), rng.uniform(0.4, 1.0))
        noise = rng.standard_normal(shape, np.float32) * np.sqrt(1 + lit / 8)
        frames.append(np.clip(lit + noise + 2, 0, 255).astype(np.uint8))
        transforms.append(transform)
    traced = TIMES_S.index(TRACED_S)
    mask = resample((eye.lesion < 1).astype(np.float32), grid, transforms[traced], grid) > 0.5
    return Angiogram(frames, times, mask, traced, transforms)


def with_clock(angiogram: Angiogram) -> Angiogram:
    """With each frame's time burnt in, in white, inside the field."""
    frames = [frame.copy() for frame in angiogram.frames]
    for frame, time in zip(frames, angiogram.times.astype(int), strict=True):
        height, width = frame.shape
        corner, text = (int(0.43 * width), int(0.92 * height)), f"{time // 60}:{time % 60:02}.0"
        cv2.putText(frame, text, corner, cv2.FONT_HERSHEY_SIMPLEX, width / 800, (255,))
    return angiogram._replace(frames=frames)


def with_automatic_gain(angiogram: Angiogram) -> Angiogram:
    """As a camera gives it that brings every frame to one brightness."""
    levelled = [frame * (90 / np.percentile(frame, 60)) for frame in angiogram.frames]
    return angiogram._replace(frames=[frame.clip(0, 255).astype(np.uint8) for frame in levelled])


def _scene(eye: Eye, time: float, leakage: float) -> np.ndarray:
    """Brightness from 0 to about 1. Vessels are dark before the dye comes and after it has gone."""

    def arrived(when: float, pace: float) -> float:
        return 1 / (1 + np.exp((when - time) / pace))

    choroid = 0.25 + 0.75 * arrived(14, 2.5) * (0.4 + 0.6 * np.exp(-time / 150))
    blood = 0.85 * arrived(20, 2.5) * np.exp(-time / 170) + 0.03
    stain = arrived(20, 3) * (0.16 + 0.14 * (1 - np.exp(-time / 200)))
    leak = arrived(24, 4) * (0.3 + 0.4 * (1 - np.exp(-time / 160)))
    spread = 1 + 0.08 * np.log(time / TRACED_S)
    behind = choroid * (0.3 * eye.tissue + 0.05 + 0.45 * eye.windows) + stain * eye.disc
    dye = leak * (leakage * eye.strength * _inside(eye.lesion / spread) + eye.scar)
    return ((behind + (blood - behind) * eye.vessels + dye) * eye.field).astype(np.float32)


def _motion(shape: tuple[int, ...], gaze: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A shift, a small turn and zoom, and the bend that a curved retina adds."""
    points, centre = lattice(shape, 3), np.array(shape[::-1]) / 2
    unit = (points - centre) / centre[0]
    turn, zoom = rng.normal(0, 0.03), rng.normal(1, 0.015)
    linear = zoom * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    bend = monomials(unit)[:, 3:] @ rng.normal(0, 0.006, (3, 2))
    moved = unit @ linear + gaze + rng.normal(0, 0.05, 2) + bend
    return fit_quadratic(points, moved * centre[0] + centre)


def _blob(
    shape: tuple[int, ...], centre: np.ndarray, radius: float, rng: np.random.Generator
) -> np.ndarray:
    """Distance from a (row, column) centre, in units of a lobed border's."""
    y, x = np.indices(shape, np.float32) - centre.astype(np.float32)[:, None, None]
    angle = np.arctan2(y, x)
    lobes = sum(rng.uniform(0, 0.25 / n) * np.cos(n * angle + rng.uniform(0, 7)) for n in (2, 3, 5))
    return np.hypot(y, x) / (radius * (1 + lobes))


def _inside(distance: np.ndarray) -> np.ndarray:
    return (1 - np.tanh((distance - 1) / 0.1)) / 2


def _mottle(shape: tuple[int, ...], grain: float, rng: np.random.Generator) -> np.ndarray:
    smooth = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), grain)
    return smooth / smooth.std()
