"""What the surroundings of each pixel look like, at several scales.

No feature changes in a mirror image. Sizes are in cells of the working grid.
"""

from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from retinaflow.measure.lesions.planes import Planes, blurred, resized

SIGMAS = (0.7, 1.5, 3, 6, 12, 24)
EDGE_SIGMAS = SIGMAS[:3]
BAND_SIGMAS = (1, 3, 12)  # of the further bands, which add colour and not detail
WINDOWS = (5, 11, 31)
CROWDING_WINDOW, CROWDING_SIGMAS = 11, (6, 24)  # how many small spots lie around
FLAT = 0.02  # a range of grey that is mere noise


def pixel_features(planes: Planes) -> np.ndarray:
    """Describe every cell of a picture's working grid.

    Parameters
    ----------
    planes : Planes

    Returns
    -------
    (features, rows, columns) ndarray of float32
        Of the first band: differences of Gaussians, edges and ridges, and how the cell stands
        among its brightest and darkest neighbours. Of each further band: its level and contrast.
        And the maps of `planes.context`.
    """
    first, *further = planes.greys
    smooth = {sigma: blurred(first, sigma) for sigma in SIGMAS}
    # The speckle of a B-scan would set every extreme.
    calm = smooth[SIGMAS[1] if planes.upright else SIGMAS[0]]
    maps = [smooth[1.5], smooth[12], *_differences([first, *smooth.values()])]
    maps += [*_edges(smooth, planes.upright), *_extremes(calm)]
    for band in further:
        blurs = [blurred(band, sigma) for sigma in BAND_SIGMAS]
        maps += [blurs[0], *_differences(blurs)]
    return np.stack([*maps, *(resized(each, first.shape) for each in planes.context)])


def _differences(blurs: list[np.ndarray]) -> Iterator[np.ndarray]:
    return (fine - coarse for fine, coarse in pairwise(blurs))


def _edges(smooth: dict[float, np.ndarray], upright: bool) -> Iterator[np.ndarray]:
    """The slope, and the difference between the principal curvatures, which marks a ridge."""
    for sigma in EDGE_SIGMAS:
        across, down = (_derivative(smooth[sigma], *order) for order in ((1, 0), (0, 1)))
        bend = _derivative(smooth[sigma], 2, 0) - _derivative(smooth[sigma], 0, 2)
        twist = 2 * _derivative(across, 0, 1)
        slope = np.sqrt(across**2 + down**2)
        yield from (slope, np.sqrt(bend**2 + twist**2))
        if upright:
            yield from (down, bend)
        if sigma == EDGE_SIGMAS[0]:  # texture
            yield from (blurred(slope, 3), blurred(slope, 12))


def _derivative(image: np.ndarray, across: int, down: int) -> np.ndarray:
    scale = 0.5 if across + down == 1 else 1
    return cv2.Sobel(image, -1, across, down, ksize=1, scale=scale, borderType=cv2.BORDER_REPLICATE)


def _extremes(image: np.ndarray) -> Iterator[np.ndarray]:
    """A person draws an outline part of the way up a lesion's flank, however high that is."""
    for side in WINDOWS:
        window = np.ones((side, side), np.uint8)
        low, high = cv2.erode(image, window), cv2.dilate(image, window)
        top_hats = image - cv2.dilate(low, window), cv2.erode(high, window) - image
        yield from (image - low, high - image, (image - low) / (high - low + FLAT), *top_hats)
        if side == CROWDING_WINDOW:
            yield from (blurred(hat, sigma) for hat in top_hats for sigma in CROWDING_SIGMAS)
