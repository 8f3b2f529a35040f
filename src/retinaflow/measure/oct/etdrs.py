"""Means of a thickness map over the nine sectors of the ETDRS grid.

Maps are (B-scan, column) as in a fundus photograph: the first row is superior, and the nose is
on the right of a right eye.
"""

import numpy as np

from retinaflow.measure.oct.filters import blur_known

SIDES = ("superior", "nasal", "inferior", "temporal")
SECTORS = ("centre", *(f"{ring}_{side}" for ring in ("inner", "outer") for side in SIDES))
CENTRE_UM, INNER_UM, OUTER_UM = 500, 1500, 3000  # the radii of the grid's circles
GRID_STEP_UM = 25.0  # between the points at which a sector is sampled
LEAST_COVERAGE = 2 / 3  # of a sector, for its mean to be given

FOVEA_SEARCH_UM = 1000  # from the middle of the scan
FOVEA_BLUR_UM = 100
PIT_THICKNESS = 0.6  # a pit is thinner than this share of the inner retina around it


def find_fovea(inner_retina: np.ndarray, bscan_um: float, lateral_um: float) -> tuple[float, float]:
    """Find the foveal pit: the thinnest inner retina within 1 mm of the scan's middle.

    Parameters
    ----------
    inner_retina : (B-scans, columns) ndarray
        The thickness of the inner layers in any unit, NaN where it is unknown.
    bscan_um, lateral_um : float
        Micrometres between B-scans and between columns.

    Returns
    -------
    bscan, column : float
        Where the pit is, or the scan's middle if there is none.
    """
    middle = (len(inner_retina) - 1) / 2, (inner_retina.shape[1] - 1) / 2
    rows, columns = np.indices(inner_retina.shape)
    down, across = (rows - middle[0]) * bscan_um, (columns - middle[1]) * lateral_um
    soft = blur_known(inner_retina, FOVEA_BLUR_UM / bscan_um, FOVEA_BLUR_UM / lateral_um)
    near = np.where(np.hypot(down, across) <= FOVEA_SEARCH_UM, soft, np.nan)
    if np.isnan(near).all() or np.nanmin(near) > PIT_THICKNESS * np.nanmedian(near):
        return middle
    row, column = np.unravel_index(np.nanargmin(near), near.shape)
    return float(row), float(column)


def sector_means(
    thickness: np.ndarray, fovea: tuple[float, float], bscan_um: float, lateral_um: float, eye: str
) -> dict[str, float]:
    """Average a map over each sector of the Early Treatment Diabetic Retinopathy Study's grid.

    Parameters
    ----------
    thickness : (B-scans, columns) ndarray
        The map, NaN where it is unknown.
    fovea : (float, float)
        The B-scan and the column at the grid's centre.
    bscan_um, lateral_um : float
        Micrometres between B-scans and between columns.
    eye : str
        "OD" or "OS". With anything else, the nasal and temporal sectors are NaN.

    Returns
    -------
    dict
        The mean of each of `SECTORS`, in the map's unit. It is NaN where less than two thirds of
        the sector were measured.
    """
    points = np.arange(-OUTER_UM + GRID_STEP_UM / 2, OUTER_UM, GRID_STEP_UM)
    down, across = np.meshgrid(points, points, indexing="ij")
    rows = np.rint(fovea[0] + down / bscan_um).astype(int)
    columns = np.rint(fovea[1] + across / lateral_um).astype(int)
    framed = np.pad(thickness.astype(float), 1, constant_values=np.nan)
    values = framed[
        np.clip(rows + 1, 0, len(framed) - 1), np.clip(columns + 1, 0, framed.shape[1] - 1)
    ]

    radius = np.hypot(down, across)
    nasal = across * {"OD": 1, "OS": -1}.get(eye, np.nan)
    sides = (-down >= abs(across), nasal > abs(down), down >= abs(across), -nasal > abs(down))
    rings = (
        (radius > CENTRE_UM) & (radius <= INNER_UM),
        (radius > INNER_UM) & (radius <= OUTER_UM),
    )
    masks = [radius <= CENTRE_UM, *(ring & side for ring in rings for side in sides)]
    return {
        name: float(np.nanmean(values[mask]))
        if np.isfinite(values[mask]).sum() > LEAST_COVERAGE * mask.sum()
        else np.nan
        for name, mask in zip(SECTORS, masks, strict=True)
    }
