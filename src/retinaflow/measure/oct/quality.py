"""Where a B-scan shows a retina, and where its boundaries can be trusted."""

import numpy as np
from scipy.ndimage import grey_closing, minimum_filter1d

from retinaflow.measure.oct.boundaries import BM, ILM, IZ_RPE
from retinaflow.measure.oct.filters import runs, smooth
from retinaflow.measure.oct.network import ROWS_PER_CELL, TissueMap
from retinaflow.measure.oct.tissues import Tissue

OUTLINE = [ILM, IZ_RPE, BM]  # the boundaries on which a B-scan's quality is judged
TRUSTED = 0.5  # a boundary of less confidence is a guess
DOUBTFUL = 0.95  # a B-scan that scores less is flagged
PAST_TRUST = 0.5  # one that scores less is left out
USUAL_COVER = 0.75  # a B-scan with retina in less of its width loses score

# In columns and rows of the working grid.
NARROWEST = 12  # columns of retina that are worth tracing
WIDEST_SHADOW = 16  # columns; a narrower gap in the retina is bridged
VESSEL_SHADOW = 4  # columns; a doubt so narrow is no doubt of the boundary
FRAYED = 40  # columns at either end that are dropped if the outline gives out there
THINNEST = 12  # rows of retina, in an atrophic fovea
DISC_ROWS = 20  # rows of other tissue that make a column part of the optic disc


def has_retina(seen: TissueMap) -> np.ndarray:
    """Find the columns that show a retina from its surface to the choroid.

    Parameters
    ----------
    seen : TissueMap
        The network's chances for a B-scan.

    Returns
    -------
    (columns,) ndarray of bool
        False in padding, in the optic disc and where the frame cuts the retina off. Narrow shadows
        count as retina.
    """
    rows = seen.tissue.sum(axis=1) * ROWS_PER_CELL
    retina = rows[Tissue.RNFL : Tissue.CHOROID].sum(axis=0)
    inside = (seen.tissue[Tissue.VITREOUS, :4].max(axis=0) > 0.5) | (seen.top > 0)
    present = (retina > THINNEST) & (rows[Tissue.CHOROID] > 4) & inside
    present &= smooth(rows[Tissue.OTHER], 1) < np.maximum(DISC_ROWS, retina / 2)
    for gap in runs(~present):
        if gap.start > 0 and gap.stop < len(present) and gap.stop - gap.start <= WIDEST_SHADOW:
            present[gap] = True
    present = minimum_filter1d(present, 3)  # the column on the edge of the retina is half empty
    for part in runs(present):
        present[part] = part.stop - part.start >= NARROWEST
    return present


def bridge_shadows(confidence: np.ndarray) -> np.ndarray:
    """Raise the confidence in dips no wider than the shadow of a vessel.

    Parameters
    ----------
    confidence : (boundaries, columns) ndarray
        Values from 0 to 1 on the working grid.

    Returns
    -------
    (boundaries, columns) ndarray
        Their morphological closing along each boundary.
    """
    return grey_closing(confidence, (1, VESSEL_SHADOW + 1))


def frayed_ends(trusted: np.ndarray) -> np.ndarray:
    """Find where the outline gives out at either end, as on the way into the optic disc.

    Parameters
    ----------
    trusted : (columns,) ndarray of bool
        Where the outline of a stretch of retina is trusted.

    Returns
    -------
    (columns,) ndarray of bool
        At each end, up to a millimetre of which more than a third is not trusted.
    """
    frayed = np.zeros_like(trusted)
    for end, marks in ((trusted, frayed), (trusted[::-1], frayed[::-1])):
        lead = np.cumsum(np.where(end[: min(FRAYED, len(end) // 3)], -1, 2))
        if lead.max() > 0:
            marks[: lead.argmax() + 1] = True
    return frayed


def outline_trusted(confidence: np.ndarray) -> np.ndarray:
    """Find the columns in which the ILM, the RPE and BM are all trusted.

    Parameters
    ----------
    confidence : (..., 12, columns) ndarray
        Each boundary's confidence, NaN without a retina.

    Returns
    -------
    (..., columns) ndarray of bool
        The columns.
    """
    return np.take(confidence, OUTLINE, axis=-2).min(axis=-2) >= TRUSTED


def score(confidence: np.ndarray) -> np.ndarray:
    """Score B-scans by the share of their retina in which the ILM, the RPE and BM are trusted.

    Parameters
    ----------
    confidence : (B-scans, 12, columns) ndarray
        Each boundary's confidence, NaN without a retina.

    Returns
    -------
    (B-scans,) ndarray
        Scores from 0 to 1. They also fall when the retina fills less than `USUAL_COVER`.
    """
    present = np.isfinite(confidence[:, ILM]).sum(axis=1)
    trusted = outline_trusted(confidence).sum(axis=1)
    return trusted / np.maximum(present, USUAL_COVER * confidence.shape[2])
