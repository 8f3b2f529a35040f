"""What devices report around the fovea: thickness and volume by ETDRS sector, and lesions.

The slabs and their volumes follow Heidelberg's Spectralis and OCTolyzer (Burke et al., 2024).
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from retinaflow.measure.oct.boundaries import BM, ILM, IPL_INL, ONL_ELM, RNFL_GCL
from retinaflow.measure.oct.etdrs import CENTRE_UM, LEAST_COVERAGE, PLACE_MM2, Grid, regions
from retinaflow.measure.oct.fovea import find_pit
from retinaflow.measure.oct.quality import OUTLINE
from retinaflow.measure.oct.raster import Raster
from retinaflow.measure.oct.segment import Segmentation
from retinaflow.measure.oct.spacing import Spacing
from retinaflow.measure.oct.thickness import MOST_GUESSED, USUAL_WIDTH_UM, thickness_map

SLABS = {
    "etdrs": (ILM, BM),
    "rnfl_etdrs": (ILM, RNFL_GCL),
    "gcl_and_ipl_etdrs": (RNFL_GCL, IPL_INL),
    "outer_retina_etdrs": (ONL_ELM, BM),
}
CIRCLES = {"1mm": 1, "3mm": 5, "6mm": 9}  # each holds the first so many of the grid's places
LEAST_OF_CIRCLE = 0.9  # must be scanned. A lesion is not extrapolated to the rest
SPARSEST_UM = 700.0  # B-scans further apart say too little of the pit's slopes

NO_FOVEA = "no fovea was found; place it in review"
TOO_SPARSE = f"the B-scans lie over {SPARSEST_UM:.0f} µm apart"
NO_SIDE = "the eye is unknown"
NOT_COVERED = "too much of the region was not scanned, or rests on guesses"
NO_SCALE = "lateral_um is unknown"

Centring = Literal["pit", "placed", "middle", "none"]


@dataclass
class Macula:
    """What was measured around the fovea.

    Attributes
    ----------
    fovea : (float, float) or None
        Its B-scan and column.
    centring : str
        Whether that is the pit, was placed by the caller, or is just the middle of a raster.
    values : dict
        Every value by name. One that could not be measured is NaN.
    causes : dict
        Why, for each that is NaN.
    """

    fovea: tuple[float, float] | None = None
    centring: Centring = "none"
    values: dict[str, float] = field(default_factory=dict)
    causes: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, value: float, cause: str = "") -> None:
        """A value, unless there is a `cause` to leave it empty."""
        self.values[name] = np.nan if cause else float(value)
        if np.isnan(self.values[name]):
            self.causes[name] = cause or NOT_COVERED


def measure_macula(
    found: Segmentation,
    spacing: Spacing,
    lesions: Mapping[str, np.ndarray],
    eye: str,
    raster: Raster,
    placed: tuple[float, float] | None = None,
) -> Macula:
    """Measure a raster on the ETDRS grid, or other scans along their line through the fovea.

    Parameters
    ----------
    found : Segmentation
        The scan's boundaries.
    spacing : Spacing
        Its spacing. A raster has all three, and several B-scans.
    lesions : dict
        Each lesion's depth in rows, as (B-scans, columns). NaN if the lesion is withheld.
    eye : str
        "OD" or "OS", for the nasal and temporal sectors.
    raster : Raster
        How the B-scans lie on the fundus.
    placed : (B-scan, column), optional
        The fovea, if it is known.

    Returns
    -------
    Macula
        Lengths are in µm, or in rows without an axial spacing. Volumes are in mm³.
    """
    count, _, width = found.lines.shape
    lateral_um = spacing.lateral_um or USUAL_WIDTH_UM / width
    bscan_um = spacing.bscan_um if all(spacing) and count > 1 else None
    has_retina = np.isfinite(found.lines[:, ILM])
    inner = np.where(found.kept, found.lines[:, IPL_INL] - found.lines[:, ILM], np.nan)
    macula = Macula()
    if placed:
        macula = Macula(placed, "placed")
    elif pit := find_pit(inner, lateral_um, bscan_um):
        macula = Macula(pit, "pit")
    elif bscan_um and has_retina[count // 2 - 1 : count // 2 + 2, width // 2].any():
        # A device centres a raster on the point of fixation. One of the disc has no retina there.
        macula = Macula(((count - 1) / 2, (width - 1) / 2), "middle")

    if bscan_um:
        grid = Grid((count, width), macula.fovea or (0, 0), bscan_um, lateral_um, raster)
        cause = NO_FOVEA if not macula.fovea else TOO_SPARSE if bscan_um > SPARSEST_UM else ""
        _add_slabs(macula, grid, found, spacing, eye, cause)
        _add_lesions(macula, grid, found, lesions, cause)
    else:
        _add_line(macula, thickness_map(found, spacing, ILM, BM), spacing)
    return macula


def _add_slabs(
    macula: Macula, grid: Grid, found: Segmentation, spacing: Spacing, eye: str, cause: str
) -> None:
    for slab, (top, bottom) in SLABS.items():
        means = grid.means(thickness_map(found, spacing, top, bottom))
        for region, places in regions(eye).items():
            mean = np.average(means[places], weights=PLACE_MM2[places]) if places else np.nan
            why = cause or ("" if places else NO_SIDE)
            macula.add(f"{slab}_{region}_um", mean, why)
            macula.add(f"{slab}_{region}_volume_mm3", mean / 1e3 * PLACE_MM2[places].sum(), why)


def _add_lesions(
    macula: Macula, grid: Grid, found: Segmentation, lesions: Mapping[str, np.ndarray], cause: str
) -> None:
    scanned = grid.integrals(np.isfinite(found.lines[:, ILM])).cumsum()
    trusted = grid.integrals(found.trusted(OUTLINE).min(axis=1)).cumsum()
    enough = scanned >= LEAST_OF_CIRCLE * PLACE_MM2.cumsum()
    enough &= trusted >= (1 - MOST_GUESSED) * scanned
    maps = {(name, "mm3"): rows * found.axial_um / 1e3 for name, rows in lesions.items()}
    maps["drusen_area", "mm2"] = np.sign(lesions["drusen"])
    for (name, unit), values in maps.items():
        within = np.where(
            enough & np.isfinite(values).any(), grid.integrals(values).cumsum(), np.nan
        )
        for circle, places in CIRCLES.items():
            macula.add(f"{name}_within_{circle}_{unit}", within[places - 1], cause)


def _add_line(macula: Macula, thickness: np.ndarray, spacing: Spacing) -> None:
    unit = "um" if spacing.axial_um else "px"
    bscan, column = macula.fovea or (0, 0)
    line, x = thickness[round(bscan)], np.arange(thickness.shape[1])
    cause = "" if macula.fovea else NO_FOVEA
    macula.add(f"centre_point_{unit}", np.interp(column, x, line), cause)
    reach = CENTRE_UM / (spacing.lateral_um or np.inf)
    known = line[(abs(x - column) <= reach) & np.isfinite(line)]
    mean = known.mean() if len(known) > LEAST_COVERAGE * 2 * reach else np.nan
    macula.add(f"centre_line_{unit}", mean, cause or ("" if reach else NO_SCALE))
