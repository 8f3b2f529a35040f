"""The twelve boundaries of one B-scan on the working grid, each with its confidence.

Sizes are in the grid's rows of 3.9 µm and columns of 24 µm.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d

from retinaflow.measure.oct.boundaries import (
    BM,
    BOUNDARIES,
    ELM_MZ,
    EZ_OSL,
    GCL_IPL,
    ILM,
    INL_OPL,
    IPL_INL,
    IZ_RPE,
    MZ_EZ,
    ONL_ELM,
    OPL_ONL,
    RNFL_GCL,
)
from retinaflow.measure.oct.bruch import settle_bm
from retinaflow.measure.oct.filters import blur, bridge, shift_columns, smooth, window_mean
from retinaflow.measure.oct.network import ROWS_PER_CELL, TissueMap
from retinaflow.measure.oct.paths import between_rows, refine, shortest_path
from retinaflow.measure.oct.tissues import Tissue

# The boundaries that the network sees, each with the first tissue under it.
TISSUE_UNDER = {
    ILM: Tissue.RNFL,
    RNFL_GCL: Tissue.GCL_AND_IPL,
    IPL_INL: Tissue.INL,
    INL_OPL: Tissue.OPL,
    OPL_ONL: Tissue.ONL,
    MZ_EZ: Tissue.PHOTORECEPTORS,
    IZ_RPE: Tissue.RPE,
    BM: Tissue.CHOROID,
}
STIFFNESS = 0.03  # the cost of a step of one cell, in misplaced cells
STEEPEST = 8  # cells from one column to the next, as on the flank of a detachment
TOLERANCE = 2  # cells: a confidence is the chance that the boundary lies within 16 µm

# Boundaries that are moved onto the picture's own edge: whether that gets brighter (+1) or darker
# (-1) downwards, the rows by which they may move, and the blur in columns and in rows.
EDGES = {
    ILM: (+1, 2, 1.0, 1.0),
    RNFL_GCL: (-1, 1, 1.5, 0.5),
    IPL_INL: (-1, 1, 4.0, 1.2),
    INL_OPL: (+1, 1, 4.0, 1.2),
    OPL_ONL: (-1, 1, 3.5, 1.0),
    MZ_EZ: (+1, 1, 1.5, 0.7),
    BM: (-1, 2, 2.0, 1.0),
}
EDGE_STIFFNESS = 0.03
THIN_RNFL = 8.0  # rows, as around the fovea and temporal to it
PLAIN_RNFL = 0.95  # the confidence from which the network's RNFL-GCL stands even there
LIFTED = 2.0  # rows under the RPE from which BM is no longer its underside
JUMP = 9.0  # rows by which a step exceeds those around it
JUMP_REACH = 7  # columns

# An ILM that climbs a cliff from a whole retina has left it for the free edge of a membrane. The
# wall of a macular hole is as steep, but has little retina at its foot.
CLIFF_ROWS, CLIFF_COLUMNS = 25.0, 3
WHOLE_RETINA = 45.0  # rows from the ILM to the RPE
FOOT_COLUMNS = 12  # over which that is judged, since the ILM may dive for a few

# The faint boundaries are sought near their usual places.
FAINT_BLUR = 3.0  # columns
ELM_ABOVE_EZ = 5.5  # rows from the middle of the external limiting membrane to MZ-EZ
ELM_TOP, ELM_BOTTOM = -1.5, 1.2  # rows from its middle
EZ_ROWS = 4.5
CLEAR_EDGE = 0.02  # a step in brightness that leaves no doubt of a faint boundary
EVIDENCE_COLUMNS = 6  # that step is averaged over about so many columns


class Layers(NamedTuple):
    """Boundaries and their confidence, from 0 to 1. Both are (12, columns)."""

    lines: np.ndarray
    confidence: np.ndarray


def find_layers(image: np.ndarray, displayed: np.ndarray, seen: TissueMap) -> Layers:
    """Trace the boundaries across a stretch of retina.

    Each boundary that the network sees is the shortest path that leaves the fewest pixels on its
    wrong side. The four faint ones are then sought in the picture, between those.

    Parameters
    ----------
    image, displayed : (rows, columns) ndarray of float32
        The stretch, from `working_images`.
    seen : TissueMap
        The network's chances for the same columns.

    Returns
    -------
    Layers
        The boundaries in rows of `image`. They never cross.
    """
    lines, confidence = np.zeros((2, len(BOUNDARIES), image.shape[1]))
    at_or_under = _chance_at_or_under(seen.tissue)
    for boundary, tissue in TISSUE_UNDER.items():
        under = at_or_under[tissue]
        cells, confidence[boundary] = _divide(at_or_under[Tissue.VITREOUS] - under, under)
        lines[boundary] = seen.top + cells * ROWS_PER_CELL - 0.5
        if ILM < boundary < MZ_EZ:  # a cyst has no layers in it
            confidence[boundary] *= 1 - _around(seen.fluid, cells, 1).min(axis=0)
    lines[RNFL_GCL] = _keep_rnfl_thin(lines[ILM], lines[RNFL_GCL], confidence[RNFL_GCL])

    thickness = seen.tissue.sum(axis=1) * ROWS_PER_CELL
    lift = smooth(thickness[Tissue.UNDER_RPE], 1)
    lifted = np.minimum(lift / LIFTED, 1)
    for boundary, (sign, span, across, down) in EDGES.items():
        start = smooth(lines[boundary], across / 2)
        edge = refine(displayed, start, sign, span, EDGE_STIFFNESS, across, down)
        lines[boundary] += (edge - lines[boundary]) * (1 - lifted if boundary == BM else 1)
    lines[BM], confidence[BM] = settle_bm(lines[BM], confidence[BM], lines[IZ_RPE], lift)
    for boundary in (ILM, IZ_RPE):
        confidence[boundary] *= ~_near_a_jump(lines[boundary])
    confidence[ILM] *= ~_on_a_membrane(lines[ILM], lines[IZ_RPE])

    _add_faint_boundaries(image, lines, confidence)
    displaced = thickness[Tissue.SUBRETINAL_FLUID] + thickness[Tissue.SUBRETINAL_MATERIAL]
    confidence[EZ_OSL] *= displaced < LIFTED  # or the outer segments' layer would include it
    ordered = np.maximum(np.minimum.accumulate(lines[::-1])[::-1], lines[ILM])
    return Layers(ordered, confidence)


def _chance_at_or_under(tissue: np.ndarray) -> np.ndarray:
    """For each tissue, the chance that a cell is it or one that lies deeper in the eye."""
    chances = tissue[: Tissue.OTHER].copy()
    for index in reversed(range(len(chances) - 1)):
        chances[index] += chances[index + 1]
    return chances


def _divide(over: np.ndarray, under: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The number of cells above a boundary, and its confidence, from each side's chances."""
    misplaced = np.cumsum(cv2.transpose(under - over), axis=1).T  # along memory, which is faster
    cells = 1 + shortest_path(misplaced, STIFFNESS, reach=STEEPEST)
    # The chance of being under the boundary, cell by cell, is the distribution of its depth.
    window = _around(under, cells, TOLERANCE + 1)
    exact = cells + TOLERANCE + 1 - window.sum(axis=0)
    confidence = window[-2:].mean(axis=0) - window[:2].mean(axis=0)
    return exact, np.clip(confidence, 0, 1)


def _around(chances: np.ndarray, cells: np.ndarray, reach: int) -> np.ndarray:
    """The `reach` cells above a line and the `reach` cells under it: (2 × reach, columns)."""
    rows = np.rint(cells).astype(int) + np.arange(-reach, reach)[:, None]
    return chances[np.clip(rows, 0, len(chances) - 1), np.arange(len(cells))]


def _keep_rnfl_thin(ilm: np.ndarray, line: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """RNFL-GCL without the dives where the network loses a thin RNFL, and takes the IPL for it."""
    plain = minimum_filter1d(confidence, 3) >= PLAIN_RNFL
    if not plain.any():
        return line
    surface = smooth(ilm, 1)
    beside = bridge(line - surface, plain)
    return np.where(beside < THIN_RNFL, np.minimum(line, surface + beside), line)


def _near_a_jump(line: np.ndarray) -> np.ndarray:
    """The columns around a break in a line, on one side of which the network must be wrong."""
    steps = np.abs(np.diff(line, prepend=line[0]))
    jumps = steps - median_filter(steps, 5) > JUMP
    jumps[[1, -1]] = False  # a single column at the edge casts no doubt on the others
    return maximum_filter1d(jumps | np.roll(jumps, -1), 2 * JUMP_REACH + 1)


def _on_a_membrane(ilm: np.ndarray, rpe: np.ndarray) -> np.ndarray:
    """The columns in which the ILM runs along a membrane in the vitreous, above the retina."""
    aloft = np.zeros(len(ilm), bool)
    for way in (np.s_[:], np.s_[::-1]):
        surface, thickness = ilm[way], (rpe - ilm)[way]
        climb = surface[:-CLIFF_COLUMNS] - surface[CLIFF_COLUMNS:]
        for foot in FOOT_COLUMNS + np.flatnonzero(climb[FOOT_COLUMNS:] > CLIFF_ROWS):
            retina = np.median(thickness[foot - FOOT_COLUMNS : foot])
            if retina >= WHOLE_RETINA:
                top = foot + CLIFF_COLUMNS
                still_high = thickness[top:] > retina + CLIFF_ROWS
                still_high[CLIFF_COLUMNS:] &= climb[top:] > -CLIFF_ROWS  # or it has come down
                aloft[way][top:] |= np.logical_and.accumulate(still_high)
    return aloft


def _add_faint_boundaries(image: np.ndarray, lines: np.ndarray, confidence: np.ndarray) -> None:
    """Fill in GCL-IPL, the two sides of the external limiting membrane, and EZ-OSL."""
    elm = _thin_band(image, lines[MZ_EZ] - ELM_ABOVE_EZ)
    middle = smooth((lines[RNFL_GCL] + lines[IPL_INL]) / 2, 2)
    under_ez = lines[MZ_EZ] + np.minimum(EZ_ROWS, (lines[IZ_RPE] - lines[MZ_EZ]) / 2)
    # Each has a usual place, an edge's sign, the rows it may move, and the boundary it hangs on.
    for boundary, usual, sign, span, anchor in (
        (GCL_IPL, middle, +1, 3, IPL_INL),
        (ONL_ELM, elm + ELM_TOP, +1, 0, MZ_EZ),
        (ELM_MZ, elm + ELM_BOTTOM, -1, 0, MZ_EZ),
        (EZ_OSL, under_ez, -1, 2, MZ_EZ),
    ):
        lines[boundary] = refine(image, usual, sign, span, EDGE_STIFFNESS, FAINT_BLUR)
        above, below = shift_columns(image, lines[boundary] - 1.5, 4).reshape(2, 2, -1).mean(axis=1)
        step = smooth(sign * (below - above), EVIDENCE_COLUMNS)
        confidence[boundary] = confidence[anchor] * np.clip(step / CLEAR_EDGE, 0, 1)
    lines[GCL_IPL] = np.maximum(lines[GCL_IPL], lines[RNFL_GCL])
    # The membrane is one thin line: if its top shows, so does it.
    confidence[ELM_MZ] = confidence[ONL_ELM]


def _thin_band(image: np.ndarray, line: np.ndarray) -> np.ndarray:
    """The middle of a thin bright band within two rows of a line."""
    margin, span = 6, 2
    soft = blur(shift_columns(image, line - margin, 2 * margin + 1), 0.7, FAINT_BLUR)
    cost = window_mean(soft, -span, span) - soft
    rows = shortest_path(cost, EDGE_STIFFNESS / 2, margin - span)
    return line - margin + smooth(between_rows(cost, rows), FAINT_BLUR)
