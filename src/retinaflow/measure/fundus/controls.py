"""A matched control region for each lesion of a fundus picture."""

import numpy as np
from numba import njit

from retinaflow.measure.fundus.healthy import Terrain
from retinaflow.measure.fundus.regions import Regions

_TRIES = 4000  # random places for each control region
_FIRST_REACH = 0.05  # of the root of the field's area
# Two shares of a terrain match if both are 0, or lie in the same one of so many steps.
_STEPS = tuple(1 if terrain.name.startswith("NEAR") else 4 for terrain in Terrain)
_PROBES = 400  # the most pixels of a region from which those shares are taken


def place_controls(
    lesions: Regions, healthy: np.ndarray, terrain: np.ndarray, seed: int
) -> tuple[Regions, np.ndarray]:
    """Give each lesion a control: its own shape, moved onto healthy tissue of the same terrain.

    Each is sought at random, near its lesion first, so that the two are lit alike. It must hold as
    much of each terrain as its lesion does. Were all controls kept off vessels, say, a classifier
    would learn that a vessel means a lesion.

    Parameters
    ----------
    lesions : Regions
    healthy : bool array (H, W)
        Where a control region may lie.
    terrain : uint8 array (H, W)
        A bit for each `Terrain`.
    seed : int

    Returns
    -------
    controls : Regions
        Wholly in `healthy`, not overlapping, and in the order of their lesions.
    placed : bool array (lesions,)
        Which lesions have one.
    """
    field = np.count_nonzero(terrain & (1 << int(Terrain.OUTSIDE)) == 0)
    reaches = np.geomspace(_FIRST_REACH * np.sqrt(field) + 1, max(healthy.shape), _TRIES)
    rng, free = np.random.default_rng(seed), healthy.copy()
    distances = reaches * np.sqrt(rng.random(_TRIES))
    offsets = distances * np.exp(2j * np.pi * rng.random(_TRIES))
    shifts = np.zeros((len(lesions), 2), int)
    for region in np.argsort(-lesions.areas, kind="stable"):
        pixels = slice(*lesions.bounds[region : region + 2])
        rows, columns = lesions.rows[pixels], lesions.columns[pixels]
        turned = offsets * np.exp(2j * np.pi * rng.random())
        shifts[region] = _occupy(free, terrain, rows, columns, turned)
    placed = np.count_nonzero(shifts, axis=1) > 0
    return lesions.moved(shifts).select(placed), placed


@njit(cache=True)
def _occupy(
    free: np.ndarray,
    terrain: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    offsets: np.ndarray,
) -> tuple[int, int]:
    """Take the first of `offsets` that leads to free pixels of the same stratum, or else (0, 0)."""
    height, width = free.shape
    stratum = _stratum(terrain, rows, columns, 0, 0)
    for offset in offsets:
        down, across = round(offset.imag), round(offset.real)
        for pixel in range(len(rows)):
            row, column = rows[pixel] + down, columns[pixel] + across
            if not (0 <= row < height and 0 <= column < width and free[row, column]):
                break
        else:
            if _stratum(terrain, rows, columns, down, across) == stratum:
                for pixel in range(len(rows)):
                    free[rows[pixel] + down, columns[pixel] + across] = False
                return down, across
    return 0, 0


@njit(cache=True)
def _stratum(
    terrain: np.ndarray, rows: np.ndarray, columns: np.ndarray, down: int, across: int
) -> int:
    """A number that tells a moved region's share of each terrain, in `_STEPS` and rounded up."""
    probes, stratum = min(len(rows), _PROBES), 0
    for bit, steps in enumerate(_STEPS):
        count = 0
        for probe in range(probes):
            pixel = probe * len(rows) // probes
            count += terrain[rows[pixel] + down, columns[pixel] + across] >> bit & 1
        stratum = stratum * (steps + 1) + (count * steps + probes - 1) // probes
    return stratum
