"""An image's rows of qc.csv: the faults of the scan that a histogram takes for texture."""

import numpy as np

from retinaflow.framework.en_face import with_artefacts
from retinaflow.framework.extractor import Finding
from retinaflow.measure.octa.artefacts import find_bands
from retinaflow.measure.octa.filters import filled
from retinaflow.measure.octa.vessels import resample
from retinaflow.study.quality import Preview
from retinaflow.study.samples import Scan

WIDTH = 300  # px, at which bands are sought: that of a 3 mm scan in `find_bands`' own pixels


def band_flags(scan: Scan, preview: Preview) -> list[Finding]:
    image, missing = with_artefacts(scan, preview.to_examine()[0])
    height = int(np.clip(WIDTH * len(image) / image.shape[1], WIDTH / 4, 4 * WIDTH))
    resized = resample(image, (height, WIDTH), missing)
    bands = find_bands(filled(resized, np.isnan(resized)))
    name = f"layer {scan.layer}" if scan.layer else "the image"
    causes = (
        ("blink", "A blink or another dark band covers", bands.blink),
        ("motion_lines", "Motion lines cover", bands.motion),
    )
    return [
        Finding(check, "warning", f"{cause} {mask.mean():.1%} of {name}. Its texture includes that")
        for check, cause, mask in causes
        if mask.any()
    ]
