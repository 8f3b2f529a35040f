"""Whether the retina that is seen bears a spacing out."""

from enum import Enum, auto

import numpy as np

PLAUSIBLE_FIELD_MM = (1.0, 30.0)
# A healthy retina is about 300 µm thick, so half or twice its spacing falls outside the first.
PLAUSIBLE_RETINA_UM = (190.0, 480.0)
POSSIBLE_RETINA_UM = (110.0, 750.0)


class Fit(Enum):
    PLAUSIBLE = auto()
    DOUBTFUL = auto()
    IMPOSSIBLE = auto()


def retina_fit(thickness_um: np.ndarray) -> Fit:
    """Judge an axial spacing by the thickness that it gives a retina.

    Disease thickens or thins a part of a scan, and a wrong spacing all of it. So a spacing is
    doubted only if three quarters of the retina are too thick, or three quarters too thin.

    Parameters
    ----------
    thickness_um : (columns,) ndarray
        From the ILM to BM, in each column that holds retina. There must be at least one.

    Returns
    -------
    Fit
    """
    thin, thick = np.percentile(thickness_um, [25, 75])
    if thick < POSSIBLE_RETINA_UM[0] or thin > POSSIBLE_RETINA_UM[1]:
        return Fit.IMPOSSIBLE
    if thick < PLAUSIBLE_RETINA_UM[0] or thin > PLAUSIBLE_RETINA_UM[1]:
        return Fit.DOUBTFUL
    return Fit.PLAUSIBLE
