"""Where an en-face angiogram shows the scan's faults instead of the retina's vessels.

A blink or a movement spoils whole B-scans, so it spans the image: along its rows or, where the fast
axis is vertical, its columns. Sizes are in pixels of `PIXEL_MM`.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from retinaflow.measure.octa.filters import amplitude, floor_level, quantile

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
ACROSS = 0.9  # the share of a row that makes a mark a band
SPECKLED = 0.04  # the change from pixel to pixel, of a line's level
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
    floor = floor_level(image)
    rows, columns = _spoilt_rows(image, floor), _spoilt_rows(image.T, floor)
    if min(rows.motion.mean(), columns.motion.mean()) > LATTICE:
        rows.motion[:] = columns.motion[:] = False
    return Artefacts(*(down[:, None] | across for down, across in zip(rows, columns, strict=True)))


def spoilt_bscans(image: np.ndarray, overlays: np.ndarray) -> np.ndarray:
    """Tell which supposed overlays are the scan's own faults, and so for `find_bands` to name.

    Parameters
    ----------
    image : array (H, W)
        With its overlays still in it.
    overlays : bool array (H, W)

    Returns
    -------
    bool array (H, W)
        Whole rows or columns that are dark or speckled. A drawn line is bright and even, or is
        crossed by another.
    """
    rows, columns = (overlays.mean(axis=axis) > ACROSS for axis in (1, 0))
    if rows.any() == columns.any():
        return np.zeros_like(overlays)
    if columns.any():
        return spoilt_bscans(image.T, overlays.T).T
    band, usual = image[rows].astype(float), quantile(image, 0.5)
    brightest = band[band.mean(axis=1).argmax()]
    speckled = amplitude(np.diff(brightest)) > SPECKLED * brightest.mean()
    if np.median(band) >= usual and not speckled:
        return np.zeros_like(overlays)
    return overlays & rows[:, None] & find_bands(image.astype(np.float32)).any


def noise_level(ridges: np.ndarray, fovea: tuple[float, float]) -> float:
    """The `amplitude` of (H, W) ridges at the fovea, where no vessel is.

    It serves to judge the vessel map, and never to shape it.
    """
    x, y = round(fovea[0]), round(fovea[1])
    quiet = ridges[max(y - QUIET, 0) : y + QUIET + 1, max(x - QUIET, 0) : x + QUIET + 1]
    return amplitude(quiet)


def _rise(levels: np.ndarray) -> np.ndarray:
    around = sliding_window_view(np.pad(levels, LINE_WINDOW // 2, "reflect"), LINE_WINDOW)
    return levels - np.sort(around, axis=1)[:, LINE_WINDOW // 2]


def _widened(rows: np.ndarray) -> np.ndarray:
    return np.convolve(rows, np.ones(3, bool), "same")


def _spoilt_rows(image: np.ndarray, floor: float) -> Artefacts:
    """With one value for each row."""
    ordered = np.sort(image, axis=1)
    low, middle, high, top = (ordered[:, int(s * image.shape[1])] for s in (0.2, 0.5, 0.8, 0.97))
    # A large vessel may lie along half a row, but only motion lifts the darkest fifth of it.
    # So does a lack of flow deficits, which leaves the median as it is.
    rise = np.minimum(_rise(low), 2 * _rise(middle))
    motion = _widened(rise > LINE_HEIGHT * quantile(high - low, 0.5))

    signal = high - floor
    usual = quantile(signal, 0.75)
    # Where vessels are few, most of a row is dark, but those that cross it are bright.
    no_vessel = top - floor < LIT * quantile(top - floor, 0.75)
    blink, shadow = np.zeros((2, len(image)), bool)
    ends = np.flatnonzero(np.diff(signal < DIM * usual, prepend=False, append=False))
    for band in map(slice, ends[::2], ends[1::2]):
        border = band.stop <= BORDER or band.start >= len(image) - BORDER
        if ((signal < DARK * usual) & no_vessel)[band].any() and not border:
            around = signal[max(band.start - BLINK_EDGE, 0) : band.stop + BLINK_EDGE]
            (blink if around.max() > LIT * usual else shadow)[band] = True
    if np.mean(blink | shadow) > MOST_DARK:
        blink[:] = shadow[:] = False
    return Artefacts(_widened(blink), motion & ~blink, shadow)
