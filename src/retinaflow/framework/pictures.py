"""Reading a scan as it was put right."""

from retinaflow.io.images import luminance, read_image
from retinaflow.measure.exports.correction import NO_CORRECTION, Corrected, Correction
from retinaflow.study.samples import Scan


def correction_of(scan: Scan) -> Correction:
    """How the scan is put right, and how its coordinates map to those of what is measured."""
    return scan.correction or NO_CORRECTION


def read_corrected(scan: Scan) -> Corrected:
    """The scan's picture as grey (H, W), with its missing pixels."""
    picture, missing = correction_of(scan).apply(read_image(scan.path))
    return Corrected(luminance(picture), missing)
