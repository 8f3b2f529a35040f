"""How the B-scans of a raster lie on the fundus."""

from typing import NamedTuple

import numpy as np

# Devices tilt a raster by some 7° to follow the line from fovea to disc, and their grid with it.
MOST_TILT_DEGREES = 15.0
SQUARE = np.cos(np.radians(MOST_TILT_DEGREES))


class FundusMap(NamedTuple):
    """A map as in a fundus photograph: superior at the top, a right eye's nose on the right."""

    values: np.ndarray  # (row, column)
    row_um: float
    column_um: float


class Raster(NamedTuple):
    """Two unit vectors (x, y) on a fundus photograph, with x to the right and y downwards."""

    along: tuple[float, float]  # from a B-scan's first column to its last
    across: tuple[float, float]  # from the first B-scan to the last

    def upright(self, values: np.ndarray, bscan_um: float, lateral_um: float) -> FundusMap:
        """Turn a map of the raster so that it lies as on a fundus photograph.

        Parameters
        ----------
        values : (B-scan, column) array
        bscan_um, lateral_um : float
            The distances between B-scans and between columns.

        Returns
        -------
        FundusMap
            The same values, mirrored or transposed. An oblique raster is resampled by nearest
            neighbours about its middle, with NaN beyond its edges.
        """
        (along_x, along_y), (across_x, across_y) = self
        if abs(along_x) >= SQUARE:
            return FundusMap(values[_way(across_y), _way(along_x)], bscan_um, lateral_um)
        if abs(along_y) >= SQUARE:
            return FundusMap(values.T[_way(along_y), _way(across_x)], lateral_um, bscan_um)

        count, width = values.shape
        step = max(lateral_um, min(bscan_um, 25.0))
        reach = int(np.hypot(count * bscan_um, width * lateral_um) / 2 / step)
        y, x = step * np.mgrid[-reach : reach + 1, -reach : reach + 1]
        bscan = np.rint((x * across_x + y * across_y) / bscan_um + (count - 1) / 2).astype(int)
        column = np.rint((x * along_x + y * along_y) / lateral_um + (width - 1) / 2).astype(int)
        framed = np.pad(values.astype(float), 1, constant_values=np.nan)
        return FundusMap(framed[bscan.clip(-1, count) + 1, column.clip(-1, width) + 1], step, step)

    def on_fundus(
        self, across_um: np.ndarray, along_um: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The x and y of a step across the B-scans and along them, as on the map of `upright`."""
        along, across = np.array(self)
        if abs(along).max() >= SQUARE:
            along, across = along.round(), across.round()
        x, y = (across[axis] * across_um + along[axis] * along_um for axis in (0, 1))
        return x, y


def _way(component: float) -> slice:
    return slice(None, None, 1 if component > 0 else -1)


SUPERIOR_FIRST = Raster(along=(1.0, 0.0), across=(0.0, 1.0))
INFERIOR_FIRST = Raster(along=(1.0, 0.0), across=(0.0, -1.0))
