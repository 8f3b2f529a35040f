"""One sample: its pictures prepared and pooled, and kept as the network saw them."""

import cv2
import numpy as np

from retinaflow.framework.extractor import Finding, Measurement
from retinaflow.framework.pictures import correction_of, read_corrected
from retinaflow.framework.volumes import open_volume
from retinaflow.io.images import luminance, read_scaled
from retinaflow.measure.embedding.pooling import (
    DIRECTIONS,
    Network,
    pool_picture,
    pool_volume,
    side_by_side,
)
from retinaflow.measure.embedding.preparing import (
    Prepared,
    flattened_bscan,
    photograph_field,
    whole_picture,
)
from retinaflow.measure.oct.grid import SMALLEST
from retinaflow.measure.oct.segment import guess_axial_um
from retinaflow.methods.embedding.extractors import PatchFeatures
from retinaflow.study.samples import Sample, Scan
from retinaflow.study.sheet import ONLY_LAYER

JPEG_QUALITY = 85

Pictures = dict[str, Prepared]  # by layer or B-scan, or by "" if there is one picture


def measure_patches(sample: Sample, settings: PatchFeatures, network: Network) -> Measurement:
    result, is_bscan = Measurement(), settings.modality == "bscan"
    if is_bscan:
        pictures, tried = _bscans(sample.scans[0], settings.most_bscans)
        if not pictures:
            return Measurement(flags=[Finding("no_retina", "excluded", "No retina was found")])
        if len(pictures) < tried:
            message = f"No retina was found in {tried - len(pictures)} of {tried} B-scans"
            result.flags.append(Finding("no_retina", "warning", message))
        result.scale = {"B-scans": "in volumes" if tried > 1 else "that stand alone"}
    else:
        pictures = _layers(sample) if settings.modality == "octa" else _picture(sample, settings)

    parts = [pool_picture(network, picture) for picture in pictures.values()]
    pooled = pool_volume(parts) if is_bscan else side_by_side(parts)
    layers = [""] if is_bscan else pictures
    names = [f"{layer or 'f'}_{number:04}" for layer in layers for number in range(DIRECTIONS)]
    result.features = dict(zip(names, pooled.values.tolist(), strict=True))
    result.values = {"pictures": len(pictures)}
    result.arrays = {
        "titles": np.array(list(pictures)),
        "pictures": pooled.pictures.astype(np.uint16),
        "patches": pooled.patches,
        **{f"jpeg_{number}": _jpeg(each) for number, each in enumerate(pictures.values())},
    }
    return result


def _bscans(scan: Scan, most: int) -> tuple[Pictures, int]:
    """Those that show a retina, of so many evenly spread B-scans; and how many were tried."""
    volume, correction = open_volume(scan), correction_of(scan)
    order = np.array(volume.layout.order or range(len(volume.bscans)))
    count = min(most, len(order))
    numbers = order[((np.arange(count) + 0.5) * len(order) / count).astype(int)]
    bscans = np.stack([luminance(correction.apply(volume.pictures[n], n).picture) for n in numbers])
    if min(bscans.shape[1:]) < SMALLEST:
        return {}, count
    # A stated spacing is not used, so that scans with one and without one are scaled alike.
    axial_um, prepared = guess_axial_um(bscans), {}
    for number, bscan in zip(numbers, bscans, strict=True):
        if (flat := flattened_bscan(bscan, axial_um)) is not None:
            prepared[f"B-scan {number}" if count > 1 else ""] = flat
    return prepared, count


def _layers(sample: Sample) -> Pictures:
    return {
        "" if scan.layer == ONLY_LAYER else scan.layer: whole_picture(read_corrected(scan).picture)
        for scan in sorted(sample.scans, key=lambda scan: scan.layer)
    }


def _picture(sample: Sample, settings: PatchFeatures) -> Pictures:
    [scan] = sample.scans
    picture = correction_of(scan).apply(read_scaled(scan.path)).picture
    prepare = photograph_field if settings.modality == "fundus" else whole_picture
    return {"": prepare(picture)}


def _jpeg(picture: Prepared) -> np.ndarray:
    pixels = np.rint(255 * picture.pixels[..., ::-1]).astype(np.uint8)
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
