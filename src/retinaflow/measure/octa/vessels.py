"""The vessels of an en-face angiogram, with its fovea, avascular zone and artefacts.

Everything here takes an image that `resample` has brought to pixels of `PIXEL_MM`, so that one set
of sizes serves every device. Points are (x, y), with the first pixel's middle at (0, 0).
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from retinaflow.measure.octa.artefacts import Artefacts, find_bands, noise_level
from retinaflow.measure.octa.filters import (
    Filtered,
    amplitude,
    blur,
    filled,
    floor_level,
    without_specks,
)
from retinaflow.measure.octa.shadows import WEAK, find_shadows, signal_strength, with_penumbra
from retinaflow.measure.octa.vessel_map import find_vessels
from retinaflow.measure.octa.zone import (
    USUAL_RADIUS,
    Zone,
    avascular_zone,
    emptiest_point,
    zone_mask,
)

# Multiples of the image's contrast, which is the amplitude of its ridges
WALL_HEIGHT, WIDE_WALL_HEIGHT = 0.2, 4.0
WALL_SPECK = 20  # an island whose heights sum to less bounds no zone
HIDES_DROPOUT, HIDES_CAPILLARIES, HIDES_ZONE = 0.45, 0.55, 0.7  # the noise that does so

LEAST_SHARED = 1 / 3  # of the clearest layer's zone, which any other layer's must cover
BESIDE_WIDE = 6.0  # the blur, in pixels, that a wide vessel must stand out from


class Network(NamedTuple):
    """What `trace` finds.

    Attributes
    ----------
    vessels, large_vessels : bool arrays (H, W)
        All of them, and the arterioles and venules.
    zone : Zone or None
    fovea : (x, y)
        The zone's centre, or without one the emptiest point.
    artefacts : Artefacts
    unread : bool array (H, W)
        The pixels that are missing or spoilt. No density may count them.
    signal : float32 array (H, W)
        From `signal_strength`.
    noise : float
        The amplitude of the ridges where no vessel is, over that of the whole image.
    """

    vessels: np.ndarray
    large_vessels: np.ndarray
    zone: Zone | None
    fovea: tuple[float, float]
    artefacts: Artefacts
    unread: np.ndarray
    signal: np.ndarray
    noise: float

    @property
    def noisy(self) -> bool:
        """Whether noise rivals the vessels, so that `vessels` is not to be trusted anywhere."""
        return self.noise >= HIDES_CAPILLARIES

    def with_seams(self, seams: np.ndarray) -> "Network":
        """With the (H, W) mask of `find_jumps` among its motion lines."""
        return self._replace(
            vessels=self.vessels & ~seams,
            large_vessels=self.large_vessels & ~seams,
            artefacts=self.artefacts._replace(motion=self.artefacts.motion | seams),
            unread=self.unread | seams,
        )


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
    shadow = bands.shadow | patches

    contrast = amplitude(filtered.ridges[~(blank | shadow)])
    # The rows through the fovea may be dim in any eye, so a dim band does not hide the zone.
    is_known = zone is not None
    zone = zone or avascular_zone(filtered, _walls(filtered, contrast), point, blank | patches)
    noise = noise_level(filtered.ridges, zone.centre if zone else point)
    if noise >= HIDES_ZONE * contrast and not is_known:
        zone = None
    if zone:
        inside = zone_mask(zone.outline, image.shape)
        noise = min(noise, amplitude(filtered.ridges[inside]))  # a reflex may lie at the fovea
    else:
        down, across = np.ogrid[: image.shape[0], : image.shape[1]]
        inside = np.hypot(across - point[0], down - point[1]) < USUAL_RADIUS
    floor = floor_level(filtered.image)
    signal = signal_strength(filtered.image, floor, inside)
    artefacts = bands._replace(shadow=shadow | with_penumbra(signal < WEAK))
    unread = blank | artefacts.shadow
    vessels, large = find_vessels(floor + (filtered.image - floor) / signal, unread, inside)
    if zone:
        vessels, large = vessels & ~inside, large & ~inside  # what shows in there is not flow
    fovea = zone.centre if zone else point
    noise = noise / contrast if contrast else 1.0
    # In a layer without capillaries, a dark part is no sign of a fault.
    if noise >= HIDES_CAPILLARIES:
        nothing = np.zeros(image.shape, bool)
        artefacts, unread = Artefacts(nothing, bands.motion, nothing), missing | bands.motion
    return Network(vessels, large, zone, fovea, artefacts, unread, signal, noise)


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


def trace_slab(image: np.ndarray, even_flow: bool, retina: Network | None = None) -> Network:
    """Find the artefacts of a slab that has neither a network of capillaries nor a zone.

    Parameters
    ----------
    image : float32 array (H, W)
        As for `trace`.
    even_flow : bool
        True for the choriocapillaris. In the outer retina, a dark part is no sign of a fault.
    retina : Network, optional
        Of a layer above, on which any shadow falls too. Without one, a wide loss of flow cannot be
        told from a shadow.

    Returns
    -------
    Network
        Without vessels, and `noisy`.
    """
    missing, nothing = np.isnan(image), np.zeros(image.shape, bool)
    bands, signal = find_bands(filled(image, missing)), np.ones_like(image)
    if not even_flow:
        artefacts = Artefacts(nothing, bands.motion, nothing)
    elif retina and not retina.noisy:
        artefacts, signal = bands._replace(shadow=retina.artefacts.shadow), retina.signal
    else:
        signal = signal_strength(filled(image, missing | bands.blink), 0, nothing)
        artefacts = bands._replace(shadow=bands.shadow | with_penumbra(signal < WEAK))
    middle = (image.shape[1] - 1) / 2, (image.shape[0] - 1) / 2
    unread = missing | artefacts.any
    return Network(nothing, nothing, None, middle, artefacts, unread, signal, np.inf)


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


def _walls(filtered: Filtered, contrast: float) -> np.ndarray:
    """The vessels that stand out beyond doubt, and so bound the avascular zone."""
    mask = filtered.ridges > WALL_HEIGHT * contrast
    mask |= filtered.flow - blur(filtered.image, BESIDE_WIDE) > WIDE_WALL_HEIGHT * contrast
    return without_specks(mask, WALL_SPECK * contrast, filtered.ridges)
