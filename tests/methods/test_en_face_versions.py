"""Each recipe's values on fixed pictures, frozen for its version.

If one fails, the values have moved: raise the extractor's `version`, run it again, and commit the
new fixture in place of the old. Never rewrite the fixture of a version that has been released.
"""

import json

import cv2
import numpy as np
import pytest
from support.places import MODELS

from retinaflow.measure.lesions.bscan import bscan_planes
from retinaflow.measure.lesions.features import pixel_features
from retinaflow.measure.lesions.photograph import photograph_planes, plain_planes
from retinaflow.measure.octa.brief_pattern import brief_pairs
from retinaflow.methods.fa_leakage.extractors import PixelCourses
from retinaflow.methods.fundus_roi.extractors import RegionFeatures
from retinaflow.methods.lesion_finder.extractors import PixelPlanes
from retinaflow.methods.octa_rings.extractors import NetworkInput, RingFeatures
from retinaflow.methods.octa_texture.extractors import BriefHistogram, LbpHistogram
from retinaflow.study.samples import Sample, Scan

FROZEN = MODELS.parent / "recipes"
ANGIOGRAM = Sample("a", (Scan(str(MODELS / "octa_rings-eyes/superficial/P0002_OD.png"), "a"),))
PHOTOGRAPH = str(MODELS / "fundus_roi-eye.png")


def assert_frozen(extractor, values, rel=0, absolute=0, variant=""):
    path = FROZEN / f"{type(extractor).__name__}-{extractor.version}{variant}.json"
    values = np.ravel(values).astype(float)
    if not path.exists():
        path.write_text(json.dumps([float(f"{value:.8g}") for value in values]) + "\n")
        pytest.fail(f"{path.name} has been written for the new version: commit it")
    expected = pytest.approx(json.loads(path.read_text()), rel=rel, abs=absolute, nan_ok=True)
    assert values.tolist() == expected, "the values have moved, so raise the extractor's version"


@pytest.mark.parametrize(
    "extractor",
    [
        LbpHistogram(points=8, radius=2),
        BriefHistogram(size=5, pairs=brief_pairs(5, 8, 0), sigmas=3, blur_px=0.35),
    ],
)
def test_texture(extractor):
    assert_frozen(extractor, extractor.measure(ANGIOGRAM).counts)


def test_rings():
    layouts = {"wide": [0, 0.15, 0.3, 0.5]}
    rings = RingFeatures(layouts=layouts, unit="width", to_scale=False, centre="image")
    assert_frozen(rings, list(rings.measure(ANGIOGRAM).features.values()), rel=0.002)


def test_network_input():
    pixels = NetworkInput(size=8)
    assert_frozen(pixels, pixels.measure(ANGIOGRAM).arrays["pixels"], absolute=1)


def test_regions():
    """Of the lesions: where a control region is placed changes no region's values."""
    regions = RegionFeatures(mosaic=None, min_area=4, levels=8, distance=1, seed=0)
    scan = Scan(PHOTOGRAPH, values={"mask": str(MODELS / "fundus_roi-mask.png")})
    table = regions.measure(Sample("a", (scan,))).features.set_index("region")
    assert_frozen(regions, table.filter(like="lesion", axis=0).mean(), rel=1e-6, absolute=1e-9)


def test_pixel_courses(tmp_path):
    still, scans = cv2.imread(PHOTOGRAPH)[..., 2], []
    gains = {15: 0.4, 25: 1, 40: 0.9, 55: 0.85, 90: 0.8, 140: 0.7, 200: 0.6, 400: 0.5, 500: 0.4}
    for time, gain in gains.items():
        cv2.imwrite(path := str(tmp_path / f"{time}.png"), (gain * still).astype(np.uint8))
        scans.append(Scan(path, values={"time_s": str(time)}))
    courses = PixelCourses(working_width=128, phases_s=[30, 60, 150, 300], growth=True)
    maps = courses.measure(Sample("a", tuple(scans))).arrays["features"].astype(float)
    means = [np.nanmean(each) if np.isfinite(each).any() else np.nan for each in maps]
    assert_frozen(courses, means, rel=0.002, absolute=1e-4)


@pytest.mark.parametrize("modality", ["bscan", "fundus", "plain"])
def test_pixel_planes(modality):
    """Of the features, which are computed from the planes when they are needed."""
    bscan = cv2.imread(str(FROZEN / "oct_layers.png"), cv2.IMREAD_GRAYSCALE)
    photograph = cv2.imread(PHOTOGRAPH, cv2.IMREAD_COLOR_RGB)
    planes = {
        "bscan": lambda: bscan_planes(bscan, 3.9, None),
        "fundus": lambda: photograph_planes(photograph, 256, None),
        "plain": lambda: plain_planes(photograph, 256),
    }[modality]()
    sizes = np.abs(pixel_features(planes)).mean(axis=(1, 2))
    assert_frozen(PixelPlanes(modality=modality), sizes, 0.01, 1e-4, f"-{modality}")
