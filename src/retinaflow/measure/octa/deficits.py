"""Flow deficits in the choriocapillaris, whose own vessels are finer than a scan resolves."""

import numpy as np

from retinaflow.measure.octa.filters import CAPILLARY, blur, filled, quantile, without_specks

DEPTH = 2  # standard deviations below the usual flow
ONE_SD = 0.8413  # the share of a normal distribution below its mean plus one standard deviation
START, ROUNDS = 0.75, 10  # the threshold falls from this quantile, as most may be deficit
SPECK = 4.5  # pixels: a disc of 24 µm, which is the usual gap between these capillaries


def flow_deficits(image: np.ndarray, read: np.ndarray) -> np.ndarray | None:
    """Mark the places whose flow is well below that of the perfused choriocapillaris.

    The usual flow and its spread are taken from the brighter half of what is perfused, so deficits
    do not lower their own threshold. Both are of logarithms, so neither gain nor gamma moves it.

    Parameters
    ----------
    image : float32 array (H, W)
        With pixels of `PIXEL_MM`, and bright flow.
    read : bool array (H, W)
        The pixels that count.

    Returns
    -------
    deficits : bool array (H, W), or None
        None if the image shows no flow that varies.
    """
    flow = blur(filled(image, ~read), CAPILLARY)
    levels = np.sort(flow[read])
    threshold = max(quantile(levels, START), 0)
    for _ in range(ROUNDS):
        perfused = levels[np.searchsorted(levels, threshold, side="right") :]
        if not perfused.size:
            return None
        usual, bright = (perfused[int(share * len(perfused))] for share in (0.5, ONE_SD))
        if np.isclose(usual, bright):
            return None
        threshold = usual * (usual / bright) ** DEPTH
    deficits = (flow < threshold) & read
    return without_specks(deficits, SPECK)
