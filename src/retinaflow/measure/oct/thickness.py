"""The thickness of layers, where their boundaries are trusted."""

import numpy as np

from retinaflow.measure.oct.boundaries import ILM
from retinaflow.measure.oct.filters import blur_known
from retinaflow.measure.oct.segment import Segmentation
from retinaflow.measure.oct.spacing import Spacing

MOST_GUESSED = 0.25  # a value is withheld if its boundaries are guesses in more of the retina
MAP_BLUR_UM = 30.0
USUAL_WIDTH_UM = 6000.0


def thickness_map(found: Segmentation, spacing: Spacing, top: int, bottom: int) -> np.ndarray:
    """Map the distance between two boundaries, along the A-scans as devices do.

    Parameters
    ----------
    found : Segmentation
        The volume's boundaries.
    spacing : Spacing
        Its spacing, as far as that is known.
    top, bottom : int
        The boundaries, by their places in `BOUNDARIES`.

    Returns
    -------
    (B-scans, columns) ndarray
        A smoothed map in µm, or in rows without an axial spacing. NaN where either is a guess.
    """
    trusted = found.trusted([top, bottom]).all(axis=1)
    rows = np.where(trusted, found.lines[:, bottom] - found.lines[:, top], np.nan)
    across = MAP_BLUR_UM / (spacing.lateral_um or USUAL_WIDTH_UM / rows.shape[1])
    down = MAP_BLUR_UM / spacing.bscan_um if spacing.bscan_um else 0
    return blur_known(rows, down, across) * (spacing.axial_um or 1.0)


def too_often_guessed(found: Segmentation, boundaries: list[int]) -> list[int]:
    """Say whether a value may rest on some boundaries.

    Parameters
    ----------
    found : Segmentation
        The volume's boundaries.
    boundaries : list of int
        Those that the value needs.

    Returns
    -------
    list of int
        Those that are to blame if over `MOST_GUESSED` of the retina rests on guesses, else none.
    """
    present = np.isfinite(found.lines[:, [ILM]])
    guessed = present & ~found.trusted(boundaries)
    allowed = MOST_GUESSED * present.sum()
    if guessed.any(axis=1).sum() <= allowed:
        return []
    counts = guessed.sum(axis=(0, 2))
    return [line for line, count in zip(boundaries, counts, strict=True) if count >= allowed / 2]
