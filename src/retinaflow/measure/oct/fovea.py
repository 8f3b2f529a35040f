"""The foveal pit, where the layers over the inner nuclear layer thin to almost nothing.

They do so in a swollen macula too, whose surface has no dip.
"""

import numpy as np

from retinaflow.measure.oct.filters import blur_known

SEARCH_UM = 1500.0  # from the middle of the scan
BLUR_UM = 100.0
RIM_UM = (500.0, 1200.0)  # from the pit, on either side
# A pit is thinner than this share of its rim. A raster need only show where it lies, between its
# B-scans if need be. A line must pass through it, and not some 300 µm beside it.
IN_A_RASTER, ON_A_LINE = 0.6, 0.35


def find_pit(
    inner_layers: np.ndarray, lateral_um: float, bscan_um: float | None
) -> tuple[float, float] | None:
    """Find the centre of the foveal pit.

    Parameters
    ----------
    inner_layers : (B-scans, columns) ndarray
        The thickness from the ILM to IPL-INL in any unit, NaN where it is unknown.
    lateral_um : float
        Micrometres between columns.
    bscan_um : float or None
        Micrometres between the B-scans of a raster. None for separate lines, of which the one
        with the deepest pit is taken.

    Returns
    -------
    (bscan, column) or None
        The centroid of the pit's deeper half, or None if the scan shows no pit.
    """
    count, width = inner_layers.shape
    soft = blur_known(inner_layers, BLUR_UM / bscan_um if bscan_um else 0, BLUR_UM / lateral_um)
    bscans, columns = np.mgrid[:count, :width]

    def distance(bscan: float, column: float) -> np.ndarray:
        return np.hypot((bscans - bscan) * (bscan_um or 0), (columns - column) * lateral_um)

    near = np.where(distance((count - 1) / 2, (width - 1) / 2) <= SEARCH_UM, soft, np.nan)
    if np.isnan(near).all():
        return None
    bscan, column = divmod(int(np.nanargmin(near)), width)
    along = (np.arange(width) - column) * lateral_um
    on_rim = (abs(along) >= RIM_UM[0]) & (abs(along) <= RIM_UM[1]) & np.isfinite(soft[bscan])
    sides = [soft[bscan, on_rim & side] for side in (along < 0, along > 0)]
    floor, rim = soft[bscan, column], min(np.median(side) if len(side) else 0 for side in sides)
    if floor >= (IN_A_RASTER if bscan_um else ON_A_LINE) * rim:
        return None
    depth = np.fmax((floor + rim) / 2 - soft, 0) * (distance(bscan, column) <= RIM_UM[0])
    if not bscan_um:
        return float(bscan), float(np.average(columns[bscan], weights=depth[bscan]))
    return float(np.average(bscans, weights=depth)), float(np.average(columns, weights=depth))
