"""Drusen, detachments of the RPE, and fluid in and under the retina, in the pixels of the input."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from retinaflow.measure.oct.boundaries import BM, ILM, IZ_RPE, MZ_EZ
from retinaflow.measure.oct.filters import blur_known, percentile, runs, shift_columns
from retinaflow.measure.oct.grid import COLUMN_UM, USUAL_COLUMNS, resample, rescale, working_shape
from retinaflow.measure.oct.neighbours import COHERENCE_UM, REPAIR_UM, neighbour_weights
from retinaflow.measure.oct.network import ROWS_PER_CELL
from retinaflow.measure.oct.segment import Segmentation
from retinaflow.measure.oct.spacing import Spacing

RPE_PERCENTILE = 25  # of IZ-RPE to BM: the thickness of an eye's RPE where it lies flat
RPE_UM = (20.0, 30.0)  # the limits of that, for an eye in which it lies flat nowhere
SLOPE_BLUR_UM = 100.0
LEAST_LIFT_UM = 18.0  # a healthy RPE varies by less

# An elevation is a detachment if it is high, or wide, or has fluid or a membrane on top.
CORE_UM = 40.0  # its cover is judged where it is at least this high
DETACHMENT_HEIGHT_UM = 200.0
PLATEAU_UM = 65.0  # and its width, where it is this high
DETACHMENT_WIDTH_UM = 1000.0
COVER_UM = 90.0  # from MZ-EZ to IZ-RPE, about twice the length of healthy photoreceptors
COVER_WIDTH_UM = 150.0
SKIRT_UM = 400.0  # how far the lower part of a detachment reaches from its core

FLUID_CHANCE = 0.5
PERHAPS_FLUID = (0.1, 0.4)  # between these chances, a cell counts more and more as in doubt
SMALLEST_FLUID_UM2 = 1500.0  # a cyst 45 µm across; anything smaller may be speckle


class Elevations(NamedTuple):
    """How far the RPE is lifted off BM, in rows: (B-scans, columns), NaN without a retina."""

    drusen: np.ndarray
    detachment: np.ndarray


def find_elevations(found: Segmentation, spacing: Spacing) -> Elevations:
    """Measure how far the RPE is lifted, and tell drusen from detachments.

    Parameters
    ----------
    found : Segmentation
        The volume's boundaries.
    spacing : Spacing
        Its spacing. An unknown width is taken as about 6 mm.

    Returns
    -------
    Elevations
        Each is 0 where the RPE is lifted by less than `LEAST_LIFT_UM`, or by the other lesion.
    """
    lines = found.lines
    lateral_um = spacing.lateral_um or USUAL_COLUMNS * COLUMN_UM / lines.shape[2]
    down = COHERENCE_UM / spacing.bscan_um if spacing.bscan_um else 0
    thickness = blur_known(lines[:, BM] - lines[:, IZ_RPE], down, 0) * found.axial_um
    # A column cuts a sloping RPE aslant, and so finds it thicker.
    bm_um = blur_known(lines[:, BM], 0, SLOPE_BLUR_UM / lateral_um) * found.axial_um
    slant = np.hypot(1, np.nan_to_num(np.gradient(bm_um, lateral_um, axis=1)))
    flat_um = percentile((thickness / slant)[np.isfinite(thickness)], RPE_PERCENTILE)
    lift = thickness - slant * np.clip(flat_um, *RPE_UM)
    covered = (lines[:, IZ_RPE] - lines[:, MZ_EZ]) * found.axial_um > COVER_UM

    detached = np.zeros(lift.shape, bool)
    if spacing.bscan_um and spacing.bscan_um <= REPAIR_UM:
        detached[:] = _is_detachment(lift, covered, spacing.bscan_um, lateral_um)
    else:
        for i in range(len(lift)):
            detached[i] = _is_detachment(lift[[i]], covered[[i]], REPAIR_UM, lateral_um)[0]
    rows = lift * (lift >= LEAST_LIFT_UM) / found.axial_um
    return Elevations(rows * ~detached, rows * detached)


def _is_detachment(
    lift: np.ndarray, covered: np.ndarray, bscan_um: float, lateral_um: float
) -> np.ndarray:
    """Where a map of the lift belongs to a detachment. One that is so in any B-scan is in all."""
    cores = lift >= CORE_UM
    seeds = lift >= DETACHMENT_HEIGHT_UM
    for i, core in enumerate(cores):
        for part in runs(lift[i] >= PLATEAU_UM):
            seeds[i, part] |= (part.stop - part.start) * lateral_um >= DETACHMENT_WIDTH_UM
        for part in runs(core):
            seeds[i, part] |= covered[i, part].sum() * lateral_um >= COVER_WIDTH_UM
    if not seeds.any():
        return seeds
    detached = ndimage.binary_propagation(seeds, mask=cores)
    distance, nearest = ndimage.distance_transform_edt(
        ~cores, (bscan_um, lateral_um), return_indices=True
    )
    skirts = detached[tuple(nearest)] & (distance <= SKIRT_UM) & (lift >= LEAST_LIFT_UM)
    return ndimage.binary_propagation(detached, mask=skirts)


def find_fluid(
    found: Segmentation, index: int, height: int, spacing: Spacing
) -> tuple[np.ndarray, np.ndarray, float]:
    """Outline the fluid of one B-scan, with the help of those that lie close to it.

    Parameters
    ----------
    found : Segmentation
        The volume's boundaries and chances of fluid.
    index : int
        The B-scan, which must be `found.readable`.
    height : int
        Its number of rows.
    spacing : Spacing
        The volume's spacing.

    Returns
    -------
    intraretinal, subretinal : (rows, columns) ndarray of bool
        The masks. They lie between the ILM and the RPE, and do not overlap.
    undecided : float
        The pixels outside them that may be intraretinal fluid too: those with a fair chance of
        it, and fluid in a gap of the boundaries.
    """
    size = height, found.lines.shape[2]
    shape = working_shape(size, found.axial_um, spacing.lateral_um)
    own = found.fluid[index]
    chances = np.zeros((*own.intraretinal.shape, 2), np.float32)
    for i, weight in neighbour_weights(index, found.readable, spacing.bscan_um).items():
        other = found.fluid[i]
        # The eye moves between B-scans, so each is laid on this one by its BM.
        drop = np.nan_to_num(resample(found.lines[i, BM] - found.lines[index, BM], shape[1]))
        start = (drop * shape[0] / height + own.top - other.top) / ROWS_PER_CELL
        theirs = np.dstack([other.intraretinal, other.subretinal])
        chances += weight / 255 * shift_columns(theirs, start, len(chances))

    ilm, rpe = rescale(found.lines[index, [ILM, IZ_RPE]], size, shape)
    rows = own.top + ROWS_PER_CELL * np.arange(len(chances))[:, None] + 0.5
    # Fluid between two stretches of retina, as where the frame cuts BM off, cannot be outlined.
    gaps = ndimage.binary_fill_holes(np.isfinite(ilm)) & np.isnan(ilm)
    untraced = np.count_nonzero(chances[:, gaps, 0] > FLUID_CHANCE)
    chances[~((rows > ilm) & (rows < rpe))] = 0
    # A space that is surely fluid counts, even if it is not sure on which side of the retina.
    wet = chances.sum(axis=2)
    least, most = PERHAPS_FLUID
    perhaps = np.clip((chances[..., 0] - least) / (most - least), 0, 1) * (wet <= FLUID_CHANCE)
    # The rim of every cyst is in doubt. What matters is a field of doubt.
    cells_in_doubt = cv2.morphologyEx(perhaps, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8)).sum()
    undecided = float((cells_in_doubt + untraced) * ROWS_PER_CELL * np.prod(size) / np.prod(shape))
    count, parts, stats, _ = cv2.connectedComponentsWithStats((wet > FLUID_CHANCE).astype(np.uint8))
    cell_um2 = ROWS_PER_CELL * found.axial_um * height / shape[0] * COLUMN_UM
    specks = (stats[:, cv2.CC_STAT_AREA] * cell_um2 < SMALLEST_FLUID_UM2) & (np.arange(count) > 0)
    chances[specks[parts]] = 0

    masks = np.zeros((2, *size), bool)
    if specks[1:].all():
        return masks[0], masks[1], undecided
    top, bottom = int(np.nanmin(found.lines[index, ILM])), int(np.nanmax(found.lines[index, BM]))
    cells = ((np.arange(top, bottom) + 0.5) * shape[0] / height - own.top) / ROWS_PER_CELL - 0.5
    columns = (np.arange(size[1]) + 0.5) * shape[1] / size[1] - 0.5
    x, y = np.meshgrid(columns.astype(np.float32), cells.astype(np.float32))
    inside, under = np.moveaxis(cv2.remap(chances, x, y, cv2.INTER_LINEAR), 2, 0)
    is_fluid = (inside + under > FLUID_CHANCE) & np.isfinite(found.lines[index, ILM])
    masks[0, top:bottom] = is_fluid & (inside >= under)
    masks[1, top:bottom] = is_fluid & (inside < under)
    return masks[0], masks[1], undecided


def between(height: int, top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Mark the pixels whose centres lie between two lines.

    Parameters
    ----------
    height : int
        The picture's number of rows.
    top, bottom : (columns,) ndarray
        The lines. A column with NaN stays empty.

    Returns
    -------
    (height, columns) ndarray of bool
        The mask.
    """
    mask = np.zeros((height, len(top)), bool)
    filled = top < bottom
    if filled.any():
        first, stop = max(int(top[filled].min()), 0), min(int(bottom[filled].max()) + 1, height)
        rows = np.arange(first, stop)[:, None]
        mask[first:stop] = (rows >= top) & (rows < bottom)
    return mask
