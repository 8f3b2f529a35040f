"""What the B-scans of a volume say about each other."""

import numpy as np

from retinaflow.measure.oct.boundaries import BM, ILM
from retinaflow.measure.oct.filters import runs
from retinaflow.measure.oct.quality import PAST_TRUST, outline_trusted, score

REPAIR_UM = 260.0  # B-scans further apart say too little about each other's boundaries
DISAGREEMENT_UM = 20.0
COHERENCE_UM = 30.0  # lesions are averaged across B-scans by a Gaussian of this width
LEAST_WEIGHT = 0.05


def repair(
    lines: np.ndarray, confidence: np.ndarray, axial_um: float, bscan_um: float
) -> np.ndarray:
    """Interpolate, in place, what a B-scan does not bear out and its two neighbours contradict.

    Parameters
    ----------
    lines, confidence : (B-scans, 12, columns) ndarray
        The boundaries in rows and their confidence, NaN without a retina.
    axial_um, bscan_um : float
        Micrometres between rows and between B-scans.

    Returns
    -------
    (B-scans, columns) ndarray of bool
        Where the boundaries now come from the neighbours. So does their confidence.
    """
    trusted = outline_trusted(confidence)
    is_usable = score(confidence) >= PAST_TRUST
    usable = np.flatnonzero(is_usable)
    own_lines, own_confidence = lines.copy(), confidence.copy()
    borrowed = np.zeros_like(trusted)
    for i in np.flatnonzero(~trusted.all(axis=1)):
        before, after = usable[usable < i], usable[usable > i]
        if not (len(before) and len(after)):
            continue
        a, b = before[-1], after[0]
        if max(i - a, b - i) * bscan_um > REPAIR_UM:
            continue
        expected = own_lines[a] + (own_lines[b] - own_lines[a]) * (i - a) / (b - a)
        if not is_usable[i]:
            borrowed[i] = np.isfinite(expected[ILM])
        elif (shared := trusted[i] & trusted[a] & trusted[b]).any():
            expected += np.median((own_lines[i, BM] - expected[BM])[shared])  # the eye moves
            error_um = np.abs(own_lines[i] - expected)[[ILM, BM]].max(axis=0) * axial_um
            for part in runs(~(error_um < DISAGREEMENT_UM) & np.isfinite(expected[ILM])):
                theirs = (trusted[a, part] & trusted[b, part]).mean()
                borrowed[i, part] = theirs - trusted[i, part].mean() > 0.5
        lines[i][:, borrowed[i]] = expected[:, borrowed[i]]
        confidence[i][:, borrowed[i]] = own_confidence[[a, b]].min(axis=0)[:, borrowed[i]]
    return borrowed


def neighbour_weights(index: int, usable: np.ndarray, bscan_um: float | None) -> dict[int, float]:
    """Weigh the B-scans that are close enough to share a B-scan's lesions.

    Parameters
    ----------
    index : int
        The B-scan, which must be usable.
    usable : (B-scans,) ndarray of bool
        Those that may have a say.
    bscan_um : float or None
        Micrometres between B-scans. If that is unknown, each stands alone.

    Returns
    -------
    dict
        Weights that sum to 1, by B-scan.
    """
    if not bscan_um:
        return {index: 1.0}
    distance = (np.arange(len(usable)) - index) * bscan_um
    weights = np.exp(-((distance / COHERENCE_UM) ** 2) / 2) * usable
    near = np.flatnonzero(weights > LEAST_WEIGHT)
    return {int(i): float(weights[i] / weights[near].sum()) for i in near}
