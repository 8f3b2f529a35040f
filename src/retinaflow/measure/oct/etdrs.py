"""Means of a thickness map over the nine sectors of the ETDRS grid.

Maps are (B-scan, column) as in a fundus photograph: the first row is superior, and the nose is
on the right of a right eye.
"""

import numpy as np

from retinaflow.measure.oct.filters import blur_known

SIDES = ("superior", "nasal", "inferior", "temporal")
SECTORS = ("centre", *(f"{ring}_{side}" for ring in ("inner", "outer") for side in SIDES))


def find_fovea(inner_retina: np.ndarray, bscan_um: float, lateral_um: float) -> tuple[float, float]:
    """The pit: the thinnest inner retina within 1 mm of the middle. Without one, the middle."""
    middle = (len(inner_retina) - 1) / 2, (inner_retina.shape[1] - 1) / 2
    rows, columns = np.indices(inner_retina.shape)
    down, across = (rows - middle[0]) * bscan_um, (columns - middle[1]) * lateral_um
    soft = blur_known(inner_retina, 100 / bscan_um, 100 / lateral_um)
    near = np.where(np.hypot(down, across) <= 1000, soft, np.nan)
    if np.isnan(near).all() or np.nanmin(near) > 0.6 * np.nanmedian(near):
        return middle
    row, column = np.unravel_index(np.nanargmin(near), near.shape)
    return float(row), float(column)


def sector_means(
    thickness: np.ndarray, fovea: tuple[float, float], bscan_um: float, lateral_um: float, eye: str
) -> dict[str, float]:
    """NaN for a sector that is less than two thirds measured, or whose side needs the `eye`."""
    step = 25.0
    down, across = np.mgrid[-3000 + step / 2 : 3000 : step, -3000 + step / 2 : 3000 : step]
    rows = np.rint(fovea[0] + down / bscan_um).astype(int)
    columns = np.rint(fovea[1] + across / lateral_um).astype(int)
    framed = np.pad(thickness.astype(float), 1, constant_values=np.nan)
    values = framed[
        np.clip(rows + 1, 0, len(framed) - 1), np.clip(columns + 1, 0, framed.shape[1] - 1)
    ]

    radius = np.hypot(down, across)
    nasal = across * {"OD": 1, "OS": -1}.get(eye, np.nan)
    sides = (-down >= abs(across), nasal > abs(down), down >= abs(across), -nasal > abs(down))
    rings = ((radius > 500) & (radius <= 1500), (radius > 1500) & (radius <= 3000))
    masks = [radius <= 500, *(ring & side for ring in rings for side in sides)]
    return {
        name: float(np.nanmean(values[mask]))
        if np.isfinite(values[mask]).sum() > 2 / 3 * mask.sum()
        else np.nan
        for name, mask in zip(SECTORS, masks, strict=True)
    }
