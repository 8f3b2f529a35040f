"""Show the network a tilted or strongly curved retina as a level one.

On a steep slope it takes the choroid for the content of a druse, and loses BM under a detachment.
Sizes are in the working grid's rows of 3.9 µm and columns of 24 µm.
"""

import numpy as np
from numpy.polynomial import Polynomial

from retinaflow.measure.oct.filters import shift_columns
from retinaflow.measure.oct.network import ROWS_PER_CELL, TissueMap, label_tissues
from retinaflow.measure.oct.quality import has_retina
from retinaflow.measure.oct.tissues import Tissue

STEEP = 2.0  # rows per column, or 18°: more than most of the scans that the network learnt from


def label_levelled(image: np.ndarray) -> TissueMap:
    """Run the network on a B-scan, and again on a levelled copy if the retina is steep.

    The copy is levelled on a parabola through BM, which follows the globe and no lesion. Of
    the two results, the one with less doubt is kept.

    Parameters
    ----------
    image : (rows, columns) ndarray of float32
        The B-scan, from `working_image`.

    Returns
    -------
    TissueMap
        The chances, in the rows of `image`.
    """
    seen = label_tissues(image)
    columns = np.flatnonzero(has_retina(seen))
    if not len(columns):
        return seen
    bm = ROWS_PER_CELL * seen.tissue[: Tissue.CHOROID].sum(axis=(0, 1))
    globe = Polynomial.fit(columns, bm[columns], 2)
    if np.abs(globe.deriv()(columns)).max() < STEEP:
        return seen
    depth = globe(np.arange(image.shape[1]).clip(columns[0], columns[-1]))
    rise = depth.max() - depth
    level = label_tissues(shift_columns(image, -rise, len(image)))
    start = (seen.top + rise - level.top) / ROWS_PER_CELL
    *tissue, fluid = (
        shift_columns(chances, start, len(seen.fluid)) for chances in (*level.tissue, level.fluid)
    )
    return min(seen, TissueMap(seen.top, np.stack(tissue), fluid), key=_doubt)


def _doubt(seen: TissueMap) -> float:
    """The number of cells that the network expects to have wrong."""
    return float((1 - seen.tissue.max(axis=0)).sum())
