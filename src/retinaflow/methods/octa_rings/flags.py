"""An eye's rows of qc.csv: where its rings lie, and why any of its values are empty."""

from collections.abc import Iterator

import numpy as np

from retinaflow.framework.extractor import Finding
from retinaflow.measure.octa.vessels import Network
from retinaflow.methods.octa_rings.extractors import RingFeatures

OFF_CENTRE = 75 / 1024  # one of the paper's rings
COARSE_UM = 14

# For each of `Artefacts`: its check, and its name in a message
ARTEFACTS = (
    ("blink", "a blink or another dark band"),
    ("motion_lines", "motion lines or jumps"),
    ("weak_signal", "a shadow, or a wide loss of flow that cannot be told from one"),
)


def placement_flags(offset: float, followed: bool, cut: bool) -> Iterator[Finding]:
    """`offset` is the fovea's from the middle, in image widths, or NaN if it is unknown."""
    if np.isnan(offset):
        message = "No fovea was found, so rings and sectors are centred on the image"
        yield Finding("no_avascular_zone", "warning", message)
    if offset > OFF_CENTRE:
        how = "The rings follow it" if followed else "Set centre: fovea to follow it"
        message = f"The fovea is {offset:.0%} of the image's width from the middle. {how}"
        yield Finding("off_centre", "note" if followed else "warning", message)
    if cut:
        message = "The outer rings reach beyond the image. One that is mostly outside is empty"
        yield Finding("rings_cut", "warning", message)


def scale_flags(
    rings: RingFeatures, eye: str, corrected: bool, pixel_um: float
) -> Iterator[Finding]:
    """What the sheet leaves unsaid, and what the scan is too coarse for."""
    if not rings.to_scale:
        message = "Without fov_mm there are no ETDRS sectors and no FD-300, and units are pixels"
        yield Finding("no_scale", "note", message)
        return
    if pixel_um > COARSE_UM:
        message = (
            f"Pixels of {pixel_um:.0f} µm may merge neighbouring capillaries. Compare densities "
            "and branch points only between scans of one pattern"
        )
        yield Finding("coarse_pixels", "note", message)
    if eye not in ("OD", "OS"):
        message = "The eye's side is not given, so the nasal and temporal sectors are empty"
        yield Finding("no_side", "note", message)
    if rings.expects_length and not corrected:
        message = "No axial length is given, so this eye's scale is not corrected as others' are"
        yield Finding("no_axial_length", "warning", message)


def layer_flags(networks: dict[str, Network], rings: RingFeatures) -> Iterator[Finding]:
    for layer, network in networks.items():
        name = f"Layer {layer}" if len(networks) > 1 else "The image"
        if rings.slab(layer) != "plexus":
            message = f"{name} is no retinal plexus, so it has no zone and no vessel densities"
            yield Finding("no_plexus", "note", message)
        else:
            if network.zone is None:
                message = f"{name} shows no enclosed avascular zone, so its measures are empty"
                yield Finding("no_avascular_zone", "warning", message)
            if network.noisy:
                message = f"{name} shows no capillaries above its noise, so its densities are empty"
                yield Finding("weak_signal", "warning", message)
        for (check, cause), mask in zip(ARTEFACTS, network.artefacts, strict=True):
            if mask.any():
                message = (
                    f"{name} loses {mask.mean():.1%} to {cause}. Those pixels are left out, "
                    "and a region that loses over a third is empty"
                )
                yield Finding(check, "warning", message)
