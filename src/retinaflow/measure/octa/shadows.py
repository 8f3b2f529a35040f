"""Where opacities or the pupil dim an en-face angiogram. Sizes are in pixels of `PIXEL_MM`."""

import cv2
import numpy as np

from retinaflow.measure.octa.artefacts import DARK
from retinaflow.measure.octa.filters import CAPILLARY, blur, floor_level, quantile, quarter, square

SHADOW_SIDE = 60  # any square of retina this wide holds some bright vessel, except at the fovea
DIM_WINDOWS = ((15, 15), (5, 45), (45, 5))  # that square and strips as large, in cells of 4 pixels
PENUMBRA = 10

# Shares of the usual signal
USUAL_PEAKS = 0.85  # the brightest vessel of a healthy patch is as dim as this
WEAK = 0.55  # below this, dropout with a few faint vessels looks the same as a shadow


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
    window = square(SHADOW_SIDE + 1)
    signal = _envelope(flow, window) - floor_level(flow)
    usual = quantile(quarter(signal), 0.75)
    if not (dark := signal < DARK * usual).any():
        return dark
    _, patches = cv2.connectedComponents(dark.view(np.uint8), connectivity=4)
    foveal = patches == patches[round(fovea[1]), round(fovea[0])]
    enclosed = not (foveal[[0, -1]].any() or foveal[:, [0, -1]].any())
    shadow = dark & ~foveal if enclosed else dark
    return with_penumbra(shadow)


def signal_strength(image: np.ndarray, floor: float, fovea: np.ndarray) -> np.ndarray:
    """Tell how much of its usual signal each part of an image has.

    A shadow dims the tissue's level and the peaks of its vessels alike. Dropout lowers the level
    and leaves the remaining vessels bright, and a stretch without large vessels does the opposite.
    So the signal is the higher of the two.

    Parameters
    ----------
    image : float32 array (H, W)
        With bright vessels, and without NaN.
    floor : float
        The grey level of no flow.
    fovea : bool array (H, W)
        The avascular zone, which is dark at any signal.

    Returns
    -------
    signal : float32 array (H, W)
        From `DARK` to 1. Dividing the flow by it undoes the dimming, unless it is under `WEAK`.
    """
    avascular = quarter(fovea.astype(np.float32)) > 0

    def share_of_usual(values: np.ndarray) -> np.ndarray:
        signal = np.where(avascular, values.max(), values) - floor
        envelopes = [_envelope(signal, np.ones(shape, np.uint8)) for shape in DIM_WINDOWS]
        usual = quantile(envelopes[0], 0.75)
        return np.min(envelopes, axis=0) / usual if usual > 0 else np.ones_like(values)

    peaks = share_of_usual(quarter(cv2.dilate(blur(image, CAPILLARY), square(5))))
    between_vessels = cv2.morphologyEx(cv2.medianBlur(quarter(image), 5), cv2.MORPH_OPEN, square(5))
    level = share_of_usual(between_vessels)
    signal = np.maximum(peaks / USUAL_PEAKS, level).clip(DARK, 1)
    return cv2.resize(blur(signal, 1), image.shape[::-1])


def with_penumbra(shadow: np.ndarray) -> np.ndarray:
    return cv2.dilate(shadow.view(np.uint8), square(2 * PENUMBRA + 1)).view(bool)


def _envelope(values: np.ndarray, window: np.ndarray) -> np.ndarray:
    """The highest value in the darkest window that holds each pixel."""
    # Windows that overhang the edge count as bright, or half a window there would be a shadow.
    return cv2.erode(cv2.dilate(values, window, borderValue=(float(values.max()),)), window)
