"""The paper's descriptor settings on 320 × 320 generated images, beside scikit-image."""

from timing import cpu_seconds  # isort: skip

import numpy as np
from skimage.feature import BRIEF, local_binary_pattern

from retinaflow.demo.octa import generate_eye
from retinaflow.measure.octa.brief_pattern import brief_pairs
from retinaflow.measure.octa.texture import Brief, Lbp

CIRCLES = [(4, 1), (8, 2), (12, 3), (16, 4)]
SETTINGS = {"lbp_riu2": CIRCLES, "lbp": CIRCLES, "brief": [(4, 4), (5, 8), (6, 12), (7, 16)]}


def ours(family, a, b):
    if family == "brief":
        return Brief(a, brief_pairs(a, b, seed=42)).histogram
    return Lbp(a, b, riu2=family == "lbp_riu2").histogram


def theirs(family, a, b):
    def dense_brief(image):
        """At every pixel, but spared the noise threshold, which scikit-image lacks."""
        brief = BRIEF(descriptor_size=b, patch_size=a, mode="uniform", sigma=0)
        brief.extract(image, np.indices(image.shape).reshape(2, -1).T)
        return np.bincount(brief.descriptors @ (1 << np.arange(b)))

    def lbp(image):
        codes = local_binary_pattern(image, a, b, "default" if family == "lbp" else "uniform")
        return np.bincount(codes.astype(int).ravel())

    return dense_brief if family == "brief" else lbp


def seconds_per_image(histogram, images, repeats=5):
    def measure_all():
        for image in images:
            histogram(image)

    return cpu_seconds(measure_all, repeats) / len(images)


if __name__ == "__main__":
    images = list(generate_eye("wet").values())
    print(f"{'ms an image':22}{'retinaflow':>12}{'scikit-image':>14}{'ratio':>8}")
    for family, settings in SETTINGS.items():
        times = [
            [seconds_per_image(side(family, *setting), images) for side in (ours, theirs)]
            for setting in settings
        ]
        for name, (fast, slow) in zip([*settings, "all"], [*times, np.sum(times, 0)], strict=True):
            print(f"{f'{family} {name}':22}{fast * 1e3:12.2f}{slow * 1e3:14.1f}{slow / fast:8.0f}")
