"""A B-scan on a grid of about 8 by 12 µm, with the depth and the tissue of each cell."""

import numpy as np

from retinaflow.measure.exports.choices import Box
from retinaflow.measure.lesions.planes import SEEN, Planes, blurred, resized
from retinaflow.measure.oct.grid import SMALLEST, working_image, working_shape
from retinaflow.measure.oct.levelling import label_levelled
from retinaflow.measure.oct.network import ROWS_PER_CELL
from retinaflow.measure.oct.quality import NARROWEST, has_retina
from retinaflow.measure.oct.tissues import Tissue

FINER = 2  # columns of the grid to one of the network's
DEEPEST = 80  # cells, or 620 µm: all that is farther from a boundary is alike
THINNEST = 5  # cells
BESIDE_RETINA = 0.1  # how much the vitreous and the choroid matter, which are easy to tell
SUREST = 1e-3  # the least chance that is told from none


def bscan_planes(bscan: np.ndarray, axial_um: float, lateral_um: float | None) -> Planes | None:
    """Bring a B-scan to the working grid, and ask the network of `measure.oct` what it shows.

    Parameters
    ----------
    bscan : (rows, columns) ndarray
        In any grey scale, with the vitreous at the top.
    axial_um, lateral_um : float
        Micrometres between its rows and its columns. Without the second it is taken for 6 mm wide.

    Returns
    -------
    Planes or None
        Of the rows that hold anything bright. None if it shows no retina.
    """
    height, width = bscan.shape
    if min(height, width) < SMALLEST:
        return None
    rows, columns = working_shape((height, width), axial_um, lateral_um)
    seen = label_levelled(working_image(bscan, (rows, columns)))
    if has_retina(seen).sum() < NARROWEST:
        return None
    cells = min(len(seen.fluid), (rows - seen.top) // ROWS_PER_CELL)
    top, bottom = seen.top, seen.top + cells * ROWS_PER_CELL
    strip = working_image(bscan, (rows, FINER * columns))[top:bottom]
    grey = resized(strip, (cells, FINER * columns))
    tissue, fluid = seen.tissue[:, :cells], seen.fluid[:cells]
    log_odds = np.log((fluid + SUREST) / (1 - fluid + SUREST))
    wetness = fluid, blurred(fluid, 2), blurred(fluid, 6), log_odds, blurred(log_odds, 4)
    context = np.stack([*_depths(tissue), *tissue[Tissue.RNFL :], *wetness], dtype=np.float32)
    box = Box(0, round(top * height / rows), width, round(bottom * height / rows))
    retina = resized(tissue[Tissue.RNFL : Tissue.CHOROID].sum(axis=0), grey.shape)
    state, focus = np.full(grey.shape, SEEN, np.uint8), np.maximum(retina, BESIDE_RETINA)
    return Planes(grey[None], context, state, box, upright=True, focus=focus)


def _depths(tissue: np.ndarray) -> list[np.ndarray]:
    """Sums of chances down a column, which need no boundary to be traced, and never jump."""
    retina = tissue[Tissue.RNFL : Tissue.CHOROID].sum(axis=0)
    thickness = retina.sum(axis=0)
    under_ilm = np.cumsum(1 - tissue[Tissue.VITREOUS], axis=0)
    over_bm = np.cumsum(1 - tissue[Tissue.CHOROID, ::-1], axis=0)[::-1]
    fibres = tissue[Tissue.RNFL].sum(axis=0)
    middle_layers = tissue[Tissue.INL : Tissue.PHOTORECEPTORS].sum(axis=(0, 1))
    return [
        np.minimum(under_ilm, DEEPEST),
        np.minimum(over_bm, DEEPEST),
        np.cumsum(retina, axis=0) / np.maximum(thickness, THINNEST),
        *(np.broadcast_to(each, retina.shape) for each in (thickness, fibres, middle_layers)),
    ]
