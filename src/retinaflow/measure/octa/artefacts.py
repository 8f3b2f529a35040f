"""Where an en-face angiogram shows the scan's faults instead of the retina's vessels.

A blink or a movement spoils whole B-scans, so it spans the image: along its rows or, where the fast
axis is vertical, its columns. Sizes are in pixels of `PIXEL_MM`.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from retinaflow.measure.octa.filters import amplitude, quantile, quarter

# Shares of the image's usual signal above its floor
DARK = 1 / 3  # below this, too little is left to show capillaries
DIM = 0.5  # a dark stretch extends as far as this
LIT = 2 / 3  # after a blink the signal is back to this within `BLINK_EDGE`

MOST_DARK = 0.5  # with more of its rows dark, it is a layer with little flow, as the outer retina
BLINK_EDGE = 12
BORDER = 4  # many exports have a dark line this near their edge, which is no blink
LINE_WINDOW = 31  # a motion line is less than half as wide
LATTICE = 0.1  # lines on this share of both rows and columns are a pattern, as in a phantom
LINE_HEIGHT = 0.5  # its least rise, as a share of the spread of grey levels along a B-scan
SHADOW_SIDE = 60  # any square of retina this wide holds some bright vessel, except at the fovea
PENUMBRA = 10
QUIET = 12  # half the side of the square at the fovea in which noise is measured


class Artefacts(NamedTuple):
    """(H, W) masks of what cannot be read."""

    blink: np.ndarray
    motion: np.ndarray
    shadow: np.ndarray

    @property
    def any(self) -> np.ndarray:
        return self.blink | self.motion | self.shadow


def find_bands(image: np.ndarray) -> Artefacts:
    """Find the B-scans that a blink, a movement or a loss of signal has spoilt.

    Parameters
    ----------
    image : float32 array (H, W)
        With bright vessels, and without NaN.

    Returns
    -------
    Artefacts
        Whole rows and columns. A dark band is a blink if it ends abruptly, and else a shadow.

    References
    ----------
    Spaide et al., "Image artifacts in optical coherence tomography angiography", Retina (2015).
    """
    floor = _floor(image)
    rows, columns = _spoilt_rows(image, floor), _spoilt_rows(image.T, floor)
    if min(rows.motion.mean(), columns.motion.mean()) > LATTICE:
        rows.motion[:] = columns.motion[:] = False
    return Artefacts(*(down[:, None] | across for down, across in zip(rows, columns, strict=True)))


def find_shadows(flow: np.ndarray, fovea: tuple[float, float]) -> np.ndarray:
    """Find the patches, 0.6 mm across or more, in which not even a large vessel is bright.

    Parameters
    ----------
    flow : float32 array (H, W)
        From `Filtered`.
    fovea : (x, y)
        The patch that holds it is the avascular zone, unless it runs on to the image's edge.

    Returns
    -------
    shadow : bool array (H, W)
    """
    window = np.ones((SHADOW_SIDE + 1,) * 2, np.uint8)
    # Squares that overhang the edge count as bright, or half a square there would be a shadow.
    brightest = cv2.dilate(flow, window, borderValue=(float(flow.max()),))
    signal = cv2.erode(brightest, window) - _floor(flow)
    usual = quantile(quarter(signal), 0.75)
    if not (dark := signal < DARK * usual).any():
        return dark
    patches, _ = ndimage.label(dark)
    foveal = patches == patches[round(fovea[1]), round(fovea[0])]
    enclosed = not (foveal[[0, -1]].any() or foveal[:, [0, -1]].any())
    shadow = dark & ~foveal if enclosed else dark
    return cv2.dilate(shadow.view(np.uint8), np.ones((2 * PENUMBRA + 1,) * 2, np.uint8)).view(bool)


def noise_level(ridges: np.ndarray, fovea: tuple[float, float]) -> float:
    """The `amplitude` of (H, W) ridges at the fovea, where no vessel is.

    It serves to judge the vessel map, and never to shape it.
    """
    x, y = round(fovea[0]), round(fovea[1])
    quiet = ridges[max(y - QUIET, 0) : y + QUIET + 1, max(x - QUIET, 0) : x + QUIET + 1]
    return amplitude(quiet)


def _floor(image: np.ndarray) -> float:
    """The grey level of no flow."""
    return quantile(quarter(image), 0.01)


def _spoilt_rows(image: np.ndarray, floor: float) -> Artefacts:
    """With one value for each row."""
    ordered = np.sort(image, axis=1)
    low, high = (ordered[:, int(share * image.shape[1])] for share in (0.2, 0.8))
    # A large vessel may lie along half a row, but only motion lifts the darkest fifth of it.
    rise = low - ndimage.median_filter(low, LINE_WINDOW, mode="mirror")
    motion = ndimage.binary_dilation(rise > LINE_HEIGHT * quantile(high - low, 0.5))

    signal = high - floor
    usual = quantile(signal, 0.75)
    blink, shadow = np.zeros((2, len(image)), bool)
    for (band,) in ndimage.find_objects(ndimage.label(signal < DIM * usual)[0]):
        border = band.stop <= BORDER or band.start >= len(image) - BORDER
        if signal[band].min() < DARK * usual and not border:
            around = signal[max(band.start - BLINK_EDGE, 0) : band.stop + BLINK_EDGE]
            (blink if around.max() > LIT * usual else shadow)[band] = True
    if np.mean(blink | shadow) > MOST_DARK:
        blink[:] = shadow[:] = False
    return Artefacts(ndimage.binary_dilation(blink), motion & ~blink, shadow)
