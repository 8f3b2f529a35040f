"""Reading a scan as it was put right, and placing what was found there on the input."""

from dataclasses import replace

from retinaflow.framework.extractor import Measurement
from retinaflow.io.images import luminance, read_scaled
from retinaflow.measure.exports.correction import NO_CORRECTION, Corrected, Correction
from retinaflow.study.samples import Sample, Scan


def correction_of(scan: Scan) -> Correction:
    """How the scan is put right, and how its coordinates map to those of what is measured."""
    return scan.correction or NO_CORRECTION


def picture_name(scan: Scan) -> str:
    """What masks call a scan among its sample's: its layer, or a frame's time."""
    return scan.layer or f"{float(scan.values.get('time_s', 0)):g}"


def to_input(measurement: Measurement, sample: Sample) -> Measurement:
    """A measurement of corrected pictures, with its masks and boundaries in the input's pixels."""
    by_name = {picture_name(scan): correction_of(scan) for scan in sample.scans}
    first = correction_of(sample.scans[0])
    masks = {
        (picture, structure): by_name.get(picture, first).mask_to_input(mask)
        for (picture, structure), mask in measurement.masks.items()
    }
    if (boundaries := measurement.boundaries) is not None and first.moves_pixels:
        x, y = first.points_to_input(boundaries[["x", "y"]].to_numpy()).T
        boundaries = boundaries.assign(x=x.round(), y=y).astype(boundaries.dtypes)
    return replace(measurement, masks=masks, boundaries=boundaries)


def read_corrected(scan: Scan) -> Corrected:
    """The scan's picture as grey (H, W), with its missing pixels."""
    picture, missing = correction_of(scan).apply(read_scaled(scan.path))
    return Corrected(luminance(picture), missing)
