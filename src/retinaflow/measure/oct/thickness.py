"""The thickness of layers, where their boundaries are trusted."""

from collections.abc import Callable, Iterator

import numpy as np

from retinaflow.measure.oct.boundaries import (
    BM,
    ILM,
    IPL_INL,
    IZ_RPE,
    LAYERS,
    MZ_EZ,
    ONL_ELM,
    RNFL_GCL,
)
from retinaflow.measure.oct.filters import blur_known, percentile
from retinaflow.measure.oct.segment import Segmentation
from retinaflow.measure.oct.spacing import Spacing

MOST_GUESSED = 0.25  # a value is withheld if its boundaries are guesses in more of the retina
MAP_BLUR_UM = 30.0
USUAL_WIDTH_UM = 6000.0
STRUCTURES = {"retina": ILM, "ez_to_bm": MZ_EZ, "rpe": IZ_RPE}  # each reaches down to BM
STATISTICS: dict[str, Callable[[np.ndarray], np.floating | float]] = {
    "mean": np.mean,
    "p70": lambda values: percentile(values, 70),
    "sd": np.std,
    "p99": lambda values: percentile(values, 99),
}


def layer_statistics(
    found: Segmentation, spacing: Spacing
) -> Iterator[tuple[str, float, list[int]]]:
    """Summarise each layer's thickness, over the columns in which it is trusted.

    Parameters
    ----------
    found : Segmentation
        The volume's boundaries.
    spacing : Spacing
        Its spacing, as far as that is known.

    Yields
    ------
    name, value, guesses : str, float, list of int
        The value is in the unit of `thickness_map`. It is NaN if any boundaries are
        `too_often_guessed`.
    """
    layers = [(name, top, BM, list(STATISTICS)) for name, top in STRUCTURES.items()]
    layers += [(name, top, top + 1, ["mean"]) for top, name in enumerate(LAYERS[:-1])]
    layers.append(("gcl_and_ipl", RNFL_GCL, IPL_INL, ["mean"]))  # they are often hard to part
    layers.append(("inl_to_onl", IPL_INL, ONL_ELM, ["sd", "p99"]))  # where oedema gathers
    for layer, top, bottom, wanted in layers:
        guesses = too_often_guessed(found, [top, bottom])
        thickness = thickness_map(found, spacing, top, bottom)
        known = thickness[np.isfinite(thickness)]
        for statistic in wanted:
            value = np.nan if guesses else float(STATISTICS[statistic](known))
            yield f"{layer}_{statistic}", value, guesses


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
