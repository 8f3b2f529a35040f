"""Drawn angiograms of 3 mm whose measures are known from their geometry. Lengths are in mm."""

from collections import Counter
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

FIELD, SIDE = 3.0, 300
FINE = 5  # samples along a pixel of the drawing
ZONE_RADIUS, PATCH_RADIUS = 0.3, 0.2
_MIDDLE = complex(FIELD / 2, FIELD / 2)
_ALONG = np.linspace(0, 1, 13)


class DrawnNetwork(NamedTuple):
    image: np.ndarray  # (SIDE, SIDE) uint8
    cover: np.ndarray  # (FINE * SIDE, FINE * SIDE) bool: where the vessels are
    lines: np.ndarray  # (segments, points) complex: their centre lines
    branch_points: int

    @property
    def length(self) -> float:
        return float(abs(np.diff(self.lines)).sum())

    @property
    def tortuosity(self) -> float:
        return self.length / float(abs(self.lines[:, -1] - self.lines[:, 0]).sum())


def drawn_network(
    mesh: float = 0.08, width: float = 0.028, bow: float = 0.1, patches: int = 0, seed: int = 0
) -> DrawnNetwork:
    """An irregular honeycomb of capillaries round an avascular zone.

    `mesh` is the distance across a cell, `width` that across a vessel, and `bow` the height of a
    segment's arch as a share of its chord. Up to four `patches` of dropout lie on the diagonals.
    """
    rng = np.random.default_rng(seed)
    starts, ends = _honeycomb(mesh, rng)
    holes = [(_MIDDLE + (0.7 + 0.7j) * 1j**turn, PATCH_RADIUS) for turn in range(patches)]
    kept = np.ones(len(starts), bool)
    for points in (starts, ends):
        kept &= np.maximum(abs(points.real - FIELD / 2), abs(points.imag - FIELD / 2)) < FIELD / 2
    for middle, radius in [(_MIDDLE, ZONE_RADIUS), *holes]:
        kept &= np.minimum(abs(starts - middle), abs(ends - middle)) > radius
    starts, ends = starts[kept, None], ends[kept, None]
    arch = 1j * bow * np.sin(np.pi * _ALONG) * rng.choice([-1, 1], starts.shape)
    lines = starts + (ends - starts) * (_ALONG + arch)
    meeting = Counter(np.append(starts, ends).tolist())
    cover = _drawn(lines, width)
    forks = sum(count > 2 for count in meeting.values())
    return DrawnNetwork(_scanned(0.1 + 0.5 * _shrunk(cover), rng), cover, lines, forks)


def drawn_arterioles(width: float, wave: float, seed: int = 0) -> DrawnNetwork:
    """Four bright vessels that cross the capillaries, and sway by `wave` twice in a millimetre."""
    rng = np.random.default_rng(seed)
    along = np.linspace(-1.15, 1.15, 300)
    sway = wave * np.sin(4 * np.pi * along + rng.uniform(0, 2 * np.pi, (4, 1)))
    across = np.array([[-1.0], [-0.6], [0.6], [1.0]]) + sway
    lines = _MIDDLE + (across + 1j * along) * np.exp(1j * rng.uniform(0.2, 0.3))
    cover = _drawn(lines, width)
    capillaries = _shrunk(drawn_network(seed=seed).cover)
    flow = 0.1 + np.maximum(0.3 * capillaries, 0.75 * _shrunk(cover))
    return DrawnNetwork(_scanned(flow, rng), cover, lines, 0)


def drawn_choriocapillaris(share: float, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """A granular sheet that has a quarter of its flow in a `share` of its area, and that mask."""
    rng = np.random.default_rng(seed)
    grain, lobes = (
        cv2.GaussianBlur(rng.standard_normal((SIDE, SIDE)), (0, 0), sigma) for sigma in (1, 3)
    )
    deficits = lobes < np.quantile(lobes, share)
    flow = 0.55 * (1 + 0.12 * grain / grain.std()) * np.where(deficits, 0.25, 1)
    return _scanned(flow, rng), deficits


def _honeycomb(mesh: float, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """The two ends of each edge, turned at random so that no row of pixels follows them."""
    reach = round(FIELD / mesh) + 1
    down, across = np.mgrid[-reach:reach, -reach:reach]
    lattice = mesh * (across + down * np.exp(1j * np.pi / 3))
    corners = np.array([lattice, lattice + 1j * mesh / np.sqrt(3)])
    corners += 0.06 * mesh * (rng.standard_normal((*corners.shape, 2)) @ [1, 1j])
    lower, upper = _MIDDLE + corners * np.exp(2j * np.pi * rng.random())
    ends = [lower[:-1, 1:], lower[1:, 1:], lower[1:, :-1]]
    return np.tile(upper[:-1, 1:].ravel(), 3), np.ravel(ends)


def _drawn(lines: np.ndarray, width: float) -> np.ndarray:
    per_mm = FINE * SIDE / FIELD
    points = (np.dstack([lines.real, lines.imag]) * per_mm).astype(np.int32)
    clear = np.ones((FINE * SIDE,) * 2, np.uint8)
    cv2.polylines(clear, list(points), False, (0,))
    # A line of pixels has a width of its own, which adds a little to this distance.
    return cv2.distanceTransform(clear, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) < width * per_mm / 2


def _shrunk(cover: np.ndarray) -> np.ndarray:
    return cv2.resize(cover.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def _scanned(flow: np.ndarray, rng: Generator) -> np.ndarray:
    """With the blur of the beam, speckle and a floor of noise."""
    speckle, floor = rng.standard_normal((2, *flow.shape))
    image = cv2.GaussianBlur(flow, (0, 0), 0.6) * (1 + 0.15 * speckle) + 0.02 * floor
    return np.clip(255 * image, 0, 255).astype(np.uint8)
