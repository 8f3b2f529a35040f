"""The vessels of an en-face angiogram, with its fovea, avascular zone and artefacts.

Everything here takes an image that `resample` has brought to pixels of `PIXEL_MM`, so that one set
of sizes serves every device. Points are (x, y), with the first pixel's middle at (0, 0).
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from retinaflow.measure.octa.artefacts import Artefacts, find_bands, find_shadows, noise_level
from retinaflow.measure.octa.filters import Filtered, amplitude, disc, filled
from retinaflow.measure.octa.zone import Zone, avascular_zone, emptiest_point, zone_mask

# Multiples of the image's contrast, which is the amplitude of its ridges
CAPILLARY_HEIGHT = 0.1
WIDE_HEIGHT = 2.0
SPECK = 10  # an island whose heights sum to less is noise
CLEAR = 2  # what passes this multiple of those three thresholds bounds the avascular zone
HIDES_CAPILLARIES, HIDES_ZONE = 0.55, 0.7  # the noise that does so

LEAST_SHARED = 1 / 3  # of the clearest layer's zone, which any other layer's must cover
MESH = 3.2  # in pixels: tissue is perfused if a disc of this radius has no room between vessels


class Network(NamedTuple):
    """What `trace` finds.

    Attributes
    ----------
    vessels : bool array (H, W)
    zone : Zone or None
    fovea : (x, y)
        The zone's centre, or without one the emptiest point.
    artefacts : Artefacts
    unread : bool array (H, W)
        The pixels that are missing or spoilt. No density may count them.
    noise : float
        The amplitude of the ridges where no vessel is, over that of the whole image.
    """

    vessels: np.ndarray
    zone: Zone | None
    fovea: tuple[float, float]
    artefacts: Artefacts
    unread: np.ndarray
    noise: float

    @property
    def noisy(self) -> bool:
        """Whether noise rivals the vessels, so that `vessels` is not to be trusted anywhere."""
        return self.noise >= HIDES_CAPILLARIES


def trace(
    image: np.ndarray, start: tuple[int, int] | None = None, zone: Zone | None = None
) -> Network:
    """Find the vessels, the avascular zone, the fovea and the artefacts.

    Parameters
    ----------
    image : float32 array (H, W)
        From `resample`, with bright vessels. NaN where a pixel is missing.
    start : (x, y), optional
        A pixel near the fovea. By default, the `emptiest_point`.
    zone : Zone, optional
        The avascular zone, if it is known.

    Returns
    -------
    Network
        In the image's pixels.
    """
    missing = np.isnan(image)
    bands = find_bands(filled(image, missing))
    blank = missing | bands.blink | bands.motion
    filtered = Filtered.of(image, blank)
    point = start or emptiest_point(filtered, blank)
    patches = find_shadows(filtered.flow, point)
    if patches.any():
        point = start or emptiest_point(filtered, blank | patches)
        patches = find_shadows(filtered.flow, point)
    artefacts = bands._replace(shadow=bands.shadow | patches)
    unread = blank | artefacts.shadow

    contrast = amplitude(filtered.ridges[~unread])
    # The rows through the fovea may be dim in any eye, so a dim band does not hide the zone.
    is_known = zone is not None
    zone = zone or avascular_zone(
        filtered, _standing_out(filtered, CLEAR * contrast), point, blank | patches
    )
    noise = noise_level(filtered.ridges, zone.centre if zone else point)
    if noise >= HIDES_ZONE * contrast and not is_known:
        zone = None
    vessels = find_vessels(filtered, contrast) & ~unread
    if zone:
        inside = zone_mask(zone.outline, image.shape)
        vessels &= ~inside  # what shows in there is not flow
        noise = min(noise, amplitude(filtered.ridges[inside]))  # a reflex may lie at the fovea
    fovea = zone.centre if zone else point
    noise = noise / contrast if contrast else 1.0
    # In a layer without capillaries, a dark part is no sign of a fault.
    if noise >= HIDES_CAPILLARIES:
        nothing = np.zeros(image.shape, bool)
        artefacts, unread = Artefacts(nothing, bands.motion, nothing), missing | bands.motion
    return Network(vessels, zone, fovea, artefacts, unread, noise)


def trace_layers(
    images: Sequence[np.ndarray], start: tuple[int, int] | None = None
) -> list[Network]:
    """`trace` the layers of one eye, which share their fovea.

    The layer whose zone is clearest places it, since some layers have no zone of their own. In
    those, a dark patch is not taken for one unless it covers much of the clearest zone.

    Parameters
    ----------
    images : sequence of float32 arrays (H, W)
        All of one size.
    start : (x, y), optional
        A pixel near the fovea.

    Returns
    -------
    networks : list of Network
        One for each image.
    """
    networks = [trace(image, start) for image in images]
    best = clearest(networks)
    if best.zone is None or len(images) == 1:
        return networks
    shape, fovea = best.vessels.shape, (round(best.fovea[0]), round(best.fovea[1]))
    reference = zone_mask(best.zone.outline, shape)

    def agrees(network: Network) -> bool:
        if network.zone is None or (network.noisy and network is not best):
            return False
        return bool(zone_mask(network.zone.outline, shape)[reference].mean() >= LEAST_SHARED)

    for layer, image in enumerate(images):
        if not agrees(networks[layer]):
            again = networks[layer] if start else trace(image, fovea)
            networks[layer] = again if agrees(again) else again._replace(zone=None)
    return networks


def clearest(networks: Iterable[Network]) -> Network:
    """The least noisy of those that have a zone, or else of all."""
    return min(networks, key=lambda network: (network.zone is None, network.noise))


def resample(
    image: np.ndarray, shape: tuple[int, int], missing: np.ndarray | None = None
) -> np.ndarray:
    """Bring an image to another size.

    Parameters
    ----------
    image : array (H, W)
    shape : (height, width)
        Such as (300, 300) for a field of 3 mm.
    missing : bool array (H, W), optional
        Pixels that do not show the eye, such as a caption's.

    Returns
    -------
    float32 array of that shape, NaN where pixels are missing.
    """
    size = shape[::-1]
    how = cv2.INTER_AREA if size[0] < image.shape[1] / 1.5 else cv2.INTER_CUBIC
    if missing is None or not missing.any():
        return cv2.resize(image.astype(np.float32), size, interpolation=how)
    resized = cv2.resize(filled(image.astype(np.float32), missing), size, interpolation=how)
    resized[cv2.resize(missing.astype(np.float32), size, interpolation=how) > 0.5] = np.nan
    return resized


def find_vessels(filtered: Filtered, contrast: float) -> np.ndarray:
    """Mark the vessels.

    Contrast decides where tissue is perfused. Within that, only the order of grey levels decides
    which pixels are vessel, so that a grey curve neither thickens nor thins them.

    Parameters
    ----------
    filtered : Filtered
    contrast : float
        The `amplitude` of the ridges over the whole image, so that no one patch sets a threshold.

    Returns
    -------
    vessels : bool array (H, W)
    """
    marked = _standing_out(filtered, contrast)
    perfused = cv2.dilate(marked.view(np.uint8), disc(1))
    perfused = cv2.morphologyEx(perfused, cv2.MORPH_CLOSE, disc(MESH))
    wide = cv2.erode((filtered.wide_ridges > WIDE_HEIGHT * contrast).view(np.uint8), disc(1))
    return (perfused & (filtered.crests | wide)).view(bool)


def centre_lines(vessels: np.ndarray) -> np.ndarray:
    """The length of vessel that runs through each pixel, in pixels; mostly zero.

    Parameters
    ----------
    vessels : bool array (H, W)

    Returns
    -------
    length : float32 array (H, W)
        Its mean over a region, divided by `PIXEL_MM`, is the skeleton density in mm per mm².
    """
    from skimage.morphology import skeletonize

    line = skeletonize(vessels).astype(np.float32)
    # Half of each step to a neighbour, so that a diagonal vessel is not counted short.
    steps = np.hypot(*np.mgrid[-1:2, -1:2]).astype(np.float32) / 2
    return line * cv2.filter2D(line, -1, steps, borderType=cv2.BORDER_CONSTANT)


def _standing_out(filtered: Filtered, contrast: float) -> np.ndarray:
    """What stands above its surroundings, as a capillary or as a wide vessel, and is no speck."""
    mask = filtered.ridges > CAPILLARY_HEIGHT * contrast
    mask |= filtered.wide_ridges > WIDE_HEIGHT * contrast
    pixels = np.flatnonzero(mask)
    islands = cv2.connectedComponents(mask.view(np.uint8))[1].take(pixels).astype(np.intp)
    signal = np.bincount(islands, filtered.ridges.take(pixels))
    np.put(mask, pixels, (signal > SPECK * contrast).take(islands))
    return mask
