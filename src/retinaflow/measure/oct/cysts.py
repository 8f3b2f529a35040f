"""The chance of fluid in one B-scan, from the network and from the picture's own dark spaces."""

from typing import NamedTuple

import numpy as np

from retinaflow.measure.oct.filters import blur, shift_columns
from retinaflow.measure.oct.network import ROWS_PER_CELL, TissueMap
from retinaflow.measure.oct.tissues import Tissue

# The network is slow to call a small cyst, or the rim of a large one, fluid. So its odds are raised
# where a cell is darker than those beside it. Blurs are in cells and columns.
CELL_BLUR, SURROUND_BLUR = (0.8, 0.6), (1.5, 5.0)
SPECKLE_MARGIN = 3.0  # times the usual darkness of speckle, which does not count
LOG_ODDS_PER_GREY = 40.0
MOST_LOG_ODDS = 3.0
# Fluid gathers. The odds also rise among other fluid, most where a quarter of the cells are wet.
NEIGHBOURHOOD, WET_SHARE, LOG_ODDS_AMONG_FLUID = (5.0, 8.0), 0.25, 1.5
SHADOW_COLUMNS, DEEPEST_SHADOW = 8.0, 0.4
PLEXIFORM_GREY = 0.5  # a cell that is nearer this than the outer nuclear layer's grey is solid


class FluidChances(NamedTuple):
    """The chances of fluid in one B-scan, from 0 to 255, in the cells of its `TissueMap`."""

    top: int
    intraretinal: np.ndarray
    subretinal: np.ndarray


def fluid_chances(image: np.ndarray, seen: TissueMap) -> FluidChances:
    """Weigh the network's chances of fluid with the picture.

    Parameters
    ----------
    image : (rows, columns) ndarray of float32
        The B-scan, from `working_image`.
    seen : TissueMap
        What the network sees in it.

    Returns
    -------
    FluidChances
        Small enough to keep for every B-scan of a volume.
    """
    cells, columns = seen.fluid.shape
    rows = shift_columns(image, np.full(columns, seen.top), cells * ROWS_PER_CELL)
    grey = rows.reshape(cells, ROWS_PER_CELL, columns).mean(axis=1)
    grey /= _light(grey, seen)
    own_grey = blur(grey, *CELL_BLUR)
    darkness = blur(grey, *SURROUND_BLUR) - own_grey
    nuclear = seen.tissue[Tissue.ONL] > 0.5
    if nuclear.any():  # speckle makes dark cells too
        darkness -= SPECKLE_MARGIN * np.median(np.abs(darkness - blur(darkness, 0, 2))[nuclear])
    intraretinal = _raised(seen.fluid, np.clip(LOG_ODDS_PER_GREY * darkness, 0, MOST_LOG_ODDS))
    if nuclear.any():
        intraretinal *= own_grey < (np.median(grey[nuclear]) + PLEXIFORM_GREY) / 2
    wet = np.minimum(blur(intraretinal, *NEIGHBOURHOOD) / WET_SHARE, 1)
    intraretinal = _raised(intraretinal, LOG_ODDS_AMONG_FLUID * wet)
    chances = np.stack([intraretinal, seen.tissue[Tissue.SUBRETINAL_FLUID]])
    return FluidChances(seen.top, *np.rint(255 * chances).astype(np.uint8))


def _light(grey: np.ndarray, seen: TissueMap) -> np.ndarray:
    """The share of the usual light in each column. A shadow dims the RPE too; a cyst does not."""
    outer = seen.tissue[Tissue.PHOTORECEPTORS] + seen.tissue[Tissue.RPE]
    level = (grey * outer).sum(axis=0, keepdims=True) / np.maximum(outer.sum(axis=0), 1)
    usual = np.maximum(blur(level, 0, SHADOW_COLUMNS), DEEPEST_SHADOW)
    return np.clip(level / usual, DEEPEST_SHADOW, 1)


def _raised(chances: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    raised = chances * np.exp(log_odds)
    return raised / (raised + 1 - chances)
