"""Means over the sectors of the ETDRS grid, on an image with pixels of `PIXEL_MM`.

The image lies as a fundus photograph does: superior at the top, and the nose on the right of a
right eye.
"""

import numpy as np

from retinaflow.measure.octa.filters import PIXEL_MM
from retinaflow.measure.octa.rings import MOST_MISSING, ring_map

EDGES = np.array([0, 0.5, 1.5, 3.0]) / PIXEL_MM  # of the centre, the inner ring and the outer
TOP, BOTTOM, LEFT, RIGHT = range(4)


class Grid:
    """The grid of the Early Treatment Diabetic Retinopathy Study, laid on one image.

    Parameters
    ----------
    shape : (H, W)
    fovea : (x, y)
        In pixels, with the first pixel's middle at (0, 0).
    eye : str
        "OD" or "OS". With anything else, the nasal and temporal sectors are NaN.
    outer : bool
        Whether to give the outer ring, which a scan of 3 mm does not reach.
    """

    def __init__(
        self, shape: tuple[int, ...], fovea: tuple[float, float], eye: str, outer: bool = True
    ) -> None:
        down = np.arange(shape[0], dtype=np.float32)[:, None] - np.float32(fovea[1])
        across = np.arange(shape[1], dtype=np.float32) - np.float32(fovea[0])
        vertical = np.where(down < 0, TOP, BOTTOM).astype(np.uint8)
        horizontal = np.where(across < 0, LEFT, RIGHT).astype(np.uint8)
        quadrants = np.where(abs(down) >= abs(across), vertical, horizontal)
        self._cells = 4 * ring_map(shape, fovea, EDGES) + quadrants
        nasal, temporal = {"OD": ([RIGHT], [LEFT]), "OS": ([LEFT], [RIGHT])}.get(eye, ([], []))
        sides = {"superior": [TOP], "nasal": nasal, "inferior": [BOTTOM], "temporal": temporal}
        every = [TOP, BOTTOM, LEFT, RIGHT]
        self._sectors = {"centre": (0, every)}
        for ring, name in enumerate(["inner", "outer"] if outer else ["inner"], 1):
            self._sectors[name] = ring, every
            self._sectors |= {f"{name}_{side}": (ring, own) for side, own in sides.items()}

    def means(self, values: np.ndarray, read: np.ndarray) -> dict[str, float]:
        """Average a map over each sector.

        Parameters
        ----------
        values : array (H, W)
        read : bool array (H, W)
            The pixels that count.

        Returns
        -------
        dict
            By sector: `centre`, `inner`, `inner_superior` and so on. NaN for one of which over a
            third is unread or beyond the image.
        """
        cells = self._cells[read].astype(np.intp)
        sizes = np.bincount(cells, minlength=16).reshape(4, 4)
        totals = np.bincount(cells, values[read], minlength=16).reshape(4, 4)
        quadrant_areas = np.pi * np.diff(EDGES**2) / 4
        means = {}
        for name, (ring, quadrants) in self._sectors.items():
            size = sizes[ring, quadrants].sum()
            enough = size > (1 - MOST_MISSING) * quadrant_areas[ring] * len(quadrants)
            means[name] = float(totals[ring, quadrants].sum() / size) if enough else np.nan
        return means
