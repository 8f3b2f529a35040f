"""Which pixels of an en-face angiogram are vessel. Sizes are in pixels of `PIXEL_MM`."""

import cv2
import numpy as np

from retinaflow.measure.octa.filters import (
    BETWEEN_CAPILLARIES,
    CAPILLARY,
    amplitude,
    blur,
    crests,
    disc,
    filled,
    quantile,
    square,
    wide_blur,
    without_specks,
)

# Tissue is perfused where it stands above its surroundings, or is bright
BRIGHTNESS_WEIGHT = 0.6  # against standing out
FLOW, TISSUE = 1.0, 4.0  # the further blurs that tell a pixel's level, and a patch's
EMPTIEST, NOISE_WEIGHT = 0.1, 0.36  # that share of the retina tells the noise, which must be passed
GRAIN = np.array([1, -2, 1]) / np.sqrt(6)  # finer than any vessel (Immerkær, 1996)
DARKEST = 0.02  # the share of the retina that tells the level of little flow
PERFUSED = 0.62  # the level that speaks neither for nor against, from that one to the mean
SPECK = 5  # an island whose heights sum to less than this multiple of the contrast is noise
MESH = 3.2  # and so is what lies between, if a disc of this radius has no room there

WIDEST = 15  # of the vessels in the macula, with their flanks
SMOOTH = 0.8  # the blur that joins a large vessel's speckle
BRIGHTEST = 0.01  # the share of the image that tells the height of a large vessel
LARGE = 0.7  # a vessel is large if it reaches this share of that height
LEAST_LARGE = 60  # pixels of it


def find_vessels(
    image: np.ndarray, unread: np.ndarray, fovea: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Mark the vessels.

    Brightness and contrast decide where tissue is perfused. Within that, only the order of grey
    levels decides which pixels are capillary, so that a grey curve neither thickens nor thins them.

    Parameters
    ----------
    image : float32 array (H, W)
        With bright vessels and an even signal, and without NaN.
    unread, fovea : bool arrays (H, W)
        The pixels that are spoilt, and those of the avascular zone. Neither set a threshold.

    Returns
    -------
    vessels : bool array (H, W)
    large : bool array (H, W)
        The vessels that are nearly as prominent as any, at half their height. In the superficial
        layer these are the arterioles and venules.
    """
    image, retina = filled(image, unread), ~(unread | fovea)
    if not retina.any():
        return retina, retina
    large, beside = _large_vessels(image, retina)
    vessels = large | (_perfused(image, retina) & crests(image, unread) & ~beside)
    return vessels & ~unread, large & ~unread


def _perfused(image: np.ndarray, retina: np.ndarray) -> np.ndarray:
    """Noise stands out as faint capillaries do, but does not make dropout any brighter."""
    # The root evens out speckle, which grows with the flow, and halves the effect of a grey curve.
    root = cv2.sqrt(np.maximum(blur(image, CAPILLARY), 0))
    flow, ridges = blur(root, FLOW), root - blur(root, BETWEEN_CAPILLARIES)
    levels, tissue = flow[retina], wide_blur(root, TISSUE)
    low = quantile(levels, DARKEST)
    level = low + PERFUSED * (float(levels.mean()) - low)
    emptiest = retina & (tissue <= quantile(tissue[retina], EMPTIEST))
    grain = cv2.sepFilter2D(image, -1, GRAIN, GRAIN)[emptiest]
    noise = amplitude(grain / np.maximum(2 * root[emptiest], 1e-6))  # as the root would show it
    heights = ridges - NOISE_WEIGHT * noise + BRIGHTNESS_WEIGHT * (flow - level)
    marked = without_specks(heights > 0, SPECK * amplitude(ridges[retina]), heights)
    near = cv2.dilate(marked.view(np.uint8), disc(1))
    return cv2.morphologyEx(near, cv2.MORPH_CLOSE, disc(MESH)).view(bool)


def _large_vessels(image: np.ndarray, retina: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vessels at half their height, and with their flanks."""
    smooth = np.maximum(blur(image, SMOOTH), 0)
    ground = cv2.morphologyEx(smooth, cv2.MORPH_OPEN, square(WIDEST))
    heights, prominence = smooth - ground, cv2.sqrt(smooth) - cv2.sqrt(ground)
    tall = LARGE * quantile(prominence[retina], 1 - BRIGHTEST)
    peaks = cv2.dilate(heights * without_specks(prominence > tall, LEAST_LARGE), square(5))
    return (heights > peaks / 2) & (peaks > 0), peaks > 0
