"""An en-face angiogram as the methods that name its artefacts read it."""

from dataclasses import replace

import numpy as np

from retinaflow.framework.pictures import correction_of
from retinaflow.io.images import luminance
from retinaflow.measure.exports.correction import Corrected
from retinaflow.measure.octa.artefacts import spoilt_bscans
from retinaflow.study.samples import Scan


def with_artefacts(scan: Scan, picture: np.ndarray) -> Corrected:
    """The scan's picture put right, in grey, but with any blink or motion line left in it.

    Putting right takes those for overlays, which would leave them out under the wrong name.
    """
    correction = correction_of(scan)
    corrected, missing = correction.apply(picture)
    image = luminance(corrected)
    if not missing.any():
        return Corrected(image, missing)
    unfilled = luminance(replace(correction, overlays=()).apply(picture).picture)
    faults = spoilt_bscans(unfilled, missing)
    return Corrected(np.where(faults, unfilled, image), missing & ~faults)
