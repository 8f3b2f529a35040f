"""The avascular zone of an angiogram on which an overlay hides a part of its edge."""

import cv2
import numpy as np

from retinaflow.measure.octa import vessels
from retinaflow.measure.octa.zone import Zone, zone_mask

SAME_AREA = 0.07  # by which a zone may depend on what an overlay hides
NEAR = 10  # pixels round the zone, in which a hidden capillary could move its edge
BROAD = 5  # pixels; under an overlay this thick, such as a word, a capillary may go on as far
MOST_HIDDEN = 0.1  # of the zone's wall


def zone_under_overlay(
    image: np.ndarray, missing: np.ndarray, zone: Zone, shape: tuple[int, ...]
) -> Zone | None:
    """Outline the zone again, with the capillaries that meet an overlay going on beneath it.

    A line that hides the one capillary between the zone and a patch of dropout would join them.

    Parameters
    ----------
    image : array (H, W)
        As it was read, with its missing pixels filled in from their neighbours.
    missing : bool array (H, W)
    zone : Zone
        What `vessels.trace` found without the missing pixels.
    shape : (height, width)
        Of the resampled image that it was found on.

    Returns
    -------
    Zone or None
        None if its area depends on how far they go on, or if too much of its wall is hidden.
    """
    inside = zone_mask(zone.outline, shape).view(np.uint8)
    near = _widened(inside, NEAR, image.shape)
    if not (missing & near).any():
        return zone
    wall = _widened(inside, 3, image.shape) & _widened(1 - inside, 1, image.shape)
    if missing[wall].mean() > MOST_HIDDEN:
        return None

    def within(reach: int) -> np.ndarray:
        return cv2.dilate(image.astype(np.float32), np.ones((2 * reach + 1,) * 2))

    def with_capillaries(brightest: np.ndarray) -> Zone | None:
        # A line that was bright from end to end would be taken for a movement of the eye.
        joined = vessels.resample(
            np.where(missing, brightest, image), (shape[0], shape[1]), missing & ~near
        )
        return vessels.trace(joined, (round(zone.centre[0]), round(zone.centre[1]))).zone

    broad = cv2.morphologyEx(missing.view(np.uint8), cv2.MORPH_OPEN, np.ones((BROAD,) * 2)) > 0
    likely = with_capillaries(within(1))
    least = with_capillaries(np.where(broad, within(BROAD), within(2)))
    if likely is None or least is None:
        return None
    is_sure = all(abs(other.area / likely.area - 1) <= SAME_AREA for other in (zone, least))
    return likely if is_sure else None


def _widened(mask: np.ndarray, reach: int, shape: tuple[int, ...]) -> np.ndarray:
    """By `reach` pixels, and then brought to another size."""
    wider = cv2.dilate(mask, np.ones((2 * reach + 1,) * 2, np.uint8))
    return cv2.resize(wider, shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0
