"""Tracing an eye's layers, each as its kind of slab asks, and with what a person has drawn."""

import cv2
import numpy as np

from retinaflow.framework.extractor import Finding
from retinaflow.framework.retouching import drawn_outline
from retinaflow.measure.octa import vessels
from retinaflow.measure.octa.filters import filled
from retinaflow.measure.octa.hidden_edge import zone_under_overlay
from retinaflow.measure.octa.jumps import find_jumps
from retinaflow.measure.octa.zone import Zone, zone_mask, zone_within
from retinaflow.methods.octa_rings.biomarkers import Layer
from retinaflow.methods.octa_rings.extractors import RingFeatures
from retinaflow.methods.octa_rings.flags import layer_flags
from retinaflow.study.samples import Sample


def trace_eye(
    sample: Sample,
    rings: RingFeatures,
    images: dict[str, np.ndarray],
    missing: dict[str, np.ndarray],
    shape: tuple[int, int],
    fovea: np.ndarray | None,
) -> tuple[dict[str, Layer], vessels.Network, list[Finding]]:
    """What each layer holds, the network that places the fovea, and the layers' flags."""
    resampled = {name: vessels.resample(images[name], shape, missing[name]) for name in images}
    plexuses = [name for name in images if rings.slab(name) == "plexus"]
    drawn = _drawn_zones(sample, {name: images[name] for name in plexuses}, shape)
    near = next((zone.centre for zone in drawn.values()), None)
    start = None
    if (point := near if fovea is None else fovea * shape[1] - 0.5) is not None:
        column, row = np.clip(np.round(point), 0, [shape[1] - 1, shape[0] - 1])
        start = int(column), int(row)
    traced = vessels.trace_layers([resampled[name] for name in plexuses], start) if plexuses else []
    networks = dict(zip(plexuses, traced, strict=True))
    networks |= {name: vessels.trace(resampled[name], start, zone) for name, zone in drawn.items()}
    # A drawn zone goes before a found one.
    retina = vessels.clearest(networks[name] for name in drawn or plexuses) if plexuses else None

    layers, flags = {}, list[Finding]()
    for name, image in images.items():
        slab = rings.slab(name)
        if slab != "plexus":
            networks[name] = vessels.trace_slab(resampled[name], slab == "choriocapillaris", retina)
        seams = resized_mask(find_jumps(filled(image.astype(np.float32), missing[name])), shape)
        network = networks[name] = networks[name].with_seams(seams)
        zone, where = network.zone, f"layer {name}" if len(images) > 1 else "the image"
        if zone and name not in drawn:
            if seams.any() and seams[zone_mask(zone.outline, shape)].any():
                message = f"A jump of the eye cuts the zone in {where}, so its measures are empty"
                zone, flags = None, [*flags, Finding("motion_lines", "warning", message)]
            elif missing[name].any():
                zone = zone_under_overlay(image, missing[name], zone, shape)
                if not zone:
                    message = f"An overlay may hide the zone's edge in {where}, so it is not given"
                    flags.append(Finding("hidden_zone", "warning", message))
        layers[name] = Layer(slab, resampled[name], network, zone)
    clearest = retina or vessels.clearest(networks.values())
    return layers, clearest, [*layer_flags(networks, rings), *flags]


def resized_mask(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """True wherever the mask reaches."""
    return cv2.resize(mask.view(np.uint8) * 255, shape[::-1], interpolation=cv2.INTER_AREA) > 0


def _drawn_zones(
    sample: Sample, images: dict[str, np.ndarray], shape: tuple[int, int]
) -> dict[str, Zone]:
    zones = {}
    for layer, image in images.items():
        if (outline := drawn_outline(sample, layer, "zone")) is not None:
            inside = outline.clip(0, np.array(image.shape[::-1]) - 1)
            if zone := zone_within((inside + 0.5) * shape[1] / image.shape[1] - 0.5, shape):
                zones[layer] = zone
    return zones
