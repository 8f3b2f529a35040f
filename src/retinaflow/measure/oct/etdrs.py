"""The grid of the Early Treatment Diabetic Retinopathy Study (ETDRS), laid on a raster's maps."""

import numpy as np

from retinaflow.measure.oct.raster import Raster

CENTRE_UM, INNER_UM, OUTER_UM = RADII_UM = 500, 1500, 3000
QUADRANTS = ("top", "right", "bottom", "left")  # as on a fundus photograph
SIDES = {
    "OD": {"superior": "top", "nasal": "right", "inferior": "bottom", "temporal": "left"},
    "OS": {"superior": "top", "nasal": "left", "inferior": "bottom", "temporal": "right"},
    "": {"superior": "top", "nasal": "", "inferior": "bottom", "temporal": ""},
}
PLACES = ("centre", *(f"{ring}_{side}" for ring in ("inner", "outer") for side in QUADRANTS))
PLACE_MM2 = np.repeat(np.pi * np.diff(np.square([0, *RADII_UM])) / [1e6, 4e6, 4e6], [1, 4, 4])
STEP_UM = 25.0  # at most, between the points at which a map is sampled
LEAST_COVERAGE = 2 / 3  # of a sector, for its mean to be given


def regions(eye: str) -> dict[str, list[int]]:
    """Name the nine sectors, the two rings and the whole grid.

    Parameters
    ----------
    eye : str
        "OD" or "OS". With anything else, the nasal and temporal sectors have no place.

    Returns
    -------
    dict
        For each region, the indices in `PLACES` of which it is made.
    """
    sectors = {
        f"{ring}_{side}": [PLACES.index(f"{ring}_{place}")] if place else []
        for ring in ("inner", "outer")
        for side, place in SIDES.get(eye, SIDES[""]).items()
    }
    wholes = {"inner": [1, 2, 3, 4], "outer": [5, 6, 7, 8], "total": list(range(len(PLACES)))}
    return {"centre": [0], **sectors, **wholes}


class Grid:
    """Circles of 1, 3 and 6 mm around the fovea, with the two rings cut into quadrants.

    Each cell of a map stands for the retina that is nearer to it than to any other.

    Parameters
    ----------
    shape : (int, int)
        The B-scans and columns of the maps.
    fovea : (float, float)
        The B-scan and the column at the grid's centre.
    bscan_um, lateral_um : float
        Micrometres between B-scans and between columns.
    raster : Raster
        How the B-scans lie on the fundus.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        fovea: tuple[float, float],
        bscan_um: float,
        lateral_um: float,
        raster: Raster,
    ) -> None:
        bscans, across_um = _points(shape[0], fovea[0], bscan_um)
        columns, along_um = _points(shape[1], fovea[1], lateral_um)
        steps_um = [um / np.ceil(um / STEP_UM) for um in (bscan_um, lateral_um)]
        self._point_mm2 = np.prod(steps_um) / 1e6
        x, y = raster.on_fundus(across_um[:, None], along_um)
        ring = np.searchsorted(RADII_UM, np.hypot(x, y))
        quadrant = np.where(abs(y) >= abs(x), np.where(y < 0, 0, 2), np.where(x > 0, 1, 3))
        inside = ring < len(RADII_UM)
        self._place = np.where(ring == 0, 0, 4 * ring - 3 + quadrant)[inside]
        self._cell = (bscans[:, None] * shape[1] + columns)[inside]

    def integrals(self, values: np.ndarray) -> np.ndarray:
        """A (B-scans, columns) map times mm², summed over each of `PLACES`. NaN adds nothing."""
        at_points = np.nan_to_num(values).ravel()[self._cell]
        return np.bincount(self._place, at_points, len(PLACES)) * self._point_mm2

    def means(self, values: np.ndarray) -> np.ndarray:
        """A map's mean in each of `PLACES`, or NaN where less than two thirds of one are known."""
        known_mm2 = self.integrals(np.isfinite(values))
        enough = known_mm2 > LEAST_COVERAGE * PLACE_MM2
        return self.integrals(values) / np.where(enough, known_mm2, np.nan)


def _points(count: int, centre: float, cell_um: float) -> tuple[np.ndarray, np.ndarray]:
    """Points that divide a map's cells evenly: each one's cell, and its µm from the centre."""
    parts = int(np.ceil(cell_um / STEP_UM))
    points = np.arange(count * parts)
    offsets = ((points + 0.5) / parts - 0.5 - centre) * cell_um
    near = abs(offsets) <= OUTER_UM
    return points[near] // parts, offsets[near]
