"""One eye: its boundaries, features, flags, and small pictures for the report."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

from retinaflow.framework.extractor import Finding, Measurement
from retinaflow.framework.retouching import drawn_fovea, retouched
from retinaflow.measure.oct.boundaries import BOUNDARIES, ILM
from retinaflow.measure.oct.features import Criteria, Features, measure
from retinaflow.measure.oct.macula import Macula
from retinaflow.measure.oct.quality import DOUBTFUL, OUTLINE
from retinaflow.measure.oct.segment import Segmentation
from retinaflow.methods.oct_layers.extractors import LayerFeatures
from retinaflow.methods.oct_layers.front import front_view
from retinaflow.methods.oct_layers.names import FEATURES, UNIT
from retinaflow.methods.oct_layers.overlay import overlay
from retinaflow.methods.oct_layers.reading import OpenScan, open_and_segment
from retinaflow.study.samples import Sample

BOUNDARY_NAMES = pd.CategoricalDtype(BOUNDARIES)
NAMES_LISTED = 8  # of the values around the fovea that are empty for one cause


class Analysis(NamedTuple):
    scan: OpenScan
    found: Segmentation
    features: Features | None  # None for a scan that is past trust


def measure_layers(sample: Sample, settings: LayerFeatures) -> Measurement:
    return measurement_of(analyse(sample, settings))


def analyse(sample: Sample, settings: LayerFeatures) -> Analysis:
    scan, found = open_and_segment(sample, settings)
    if not found.usable:
        return Analysis(scan, found, None)

    def lesion(bscan: int, name: str, mask: np.ndarray) -> np.ndarray:
        return retouched(mask, sample, str(scan.numbers[bscan]), name)

    fovea = None
    if placed := drawn_fovea(sample):
        fovea = list(scan.numbers).index(int(placed[0])), placed[1][0]
    criteria = Criteria(settings.curviness.alpha, settings.curviness.delta, settings.drusen_ratio)
    features = measure(
        scan.bscans, found, scan.spacing, criteria, scan.eye, scan.raster, lesion, fovea
    )
    return Analysis(scan, found, features)


def measurement_of(analysis: Analysis) -> Measurement:
    scan, found, features = analysis
    bscans, spacing = scan.bscans, scan.spacing
    by_bscan = {
        "bscan": scan.numbers,
        "quality": found.quality.round(3),
        "with_retina": np.isfinite(found.lines[:, ILM]).mean(axis=1).round(3),
        "from_neighbours": found.borrowed.mean(axis=1).round(3),
    }
    result = Measurement(
        flags=[*scan.flags, *_quality_flags(found, scan.numbers)],
        boundaries=_boundary_rows(found, scan.numbers),
        tables={"bscans": pd.DataFrame(by_bscan)},
    )
    if features is None:
        return result

    named, for_classifiers = features.values, set(FEATURES["extended"])
    result.features = {name: named[name] for name in named if UNIT.sub("", name) in for_classifiers}
    result.flags += [*_withheld_flags(features), *_macula_flags(features.macula)]
    result.masks = {
        (str(scan.numbers[i]), name): mask for (i, name), mask in features.masks.items()
    }
    result.scale = {"lengths in": _unit("retina_mean", named), "lesions in": _unit("drusen", named)}
    spacings = {name: float(um or np.nan) for name, um in spacing._asdict().items()}
    about = {"magnification": scan.magnification or np.nan, "fovea": features.macula.centring}
    result.values = {"bscans": len(bscans), "quality": found.quality.mean(), **spacings}
    result.values = result.values | about | named

    def picture(i: int) -> np.ndarray:
        masks = {name: mask for (bscan, name), mask in features.masks.items() if bscan == i}
        drawn = overlay(bscans[i], found.lines[i], found.confidence[i], masks, found.axial_um)
        return cv2.imencode(".jpg", drawn, [cv2.IMWRITE_JPEG_QUALITY, 88])[1]

    readable = np.flatnonzero(found.readable)
    result.arrays["middle"] = picture(readable[len(readable) // 2])
    if found.quality[worst := readable[found.quality[readable].argmin()]] < DOUBTFUL:
        result.arrays["worst"] = picture(worst)
    if front := front_view(scan, features):
        (left, top), (right, bottom) = -front.centre_mm, front.size_mm - front.centre_mm
        result.arrays |= {
            "maps": np.stack([front.thickness, front.drusen]).astype(np.float16),
            "map_edges_mm": np.array([left, right, -bottom, -top]),
            "nasal": np.array([{"OD": 1, "OS": -1}.get(scan.eye, 0)]),
        }
    return result


def _unit(feature: str, names: Iterable[str]) -> str:
    return next(name.rpartition("_")[2] for name in names if UNIT.sub("", name) == feature)


def _boundary_rows(found: Segmentation, numbers: np.ndarray) -> pd.DataFrame:
    bscan, boundary, x = np.nonzero(known := np.isfinite(found.lines))
    return pd.DataFrame(
        {
            "bscan": numbers[bscan].astype(np.int32),
            "boundary": pd.Categorical.from_codes(boundary, dtype=BOUNDARY_NAMES),
            "x": x.astype(np.int32),
            "y": np.rint(found.lines[known] * 64) / 64,  # few distinct values pack well
            "confidence": np.floor(found.confidence[known] * 16) / 16,
        }
    )


def _quality_flags(found: Segmentation, numbers: np.ndarray) -> Iterator[Finding]:
    empty = np.isnan(found.lines[:, ILM]).all(axis=1)
    if empty.all():
        yield Finding("no_retina", "excluded", "No retina was found")
        return
    if not found.usable:
        share = f"{found.quality.mean():.0%} of the scan"
        yield Finding("past_trust", "excluded", f"The ILM, RPE and BM are clear in only {share}")
        return
    repaired = found.borrowed.any(axis=1)
    for check, hit, what in (
        ("no_retina", empty, "No retina was found in"),
        ("repaired", repaired, "Neighbours gave some or all of the boundaries of"),
        ("past_trust", ~found.readable & ~empty & ~repaired, "Too unclear, and left out, are"),
        ("doubtful", (found.quality < DOUBTFUL) & found.readable, "Check the boundaries of"),
    ):
        if hit.any():
            listed = ", ".join(map(str, numbers[hit][:12])) + ", …" * int(hit.sum() > 12)
            which = f"{hit.sum()} of {hit.size} B-scans (counted from 0: {listed})"
            yield Finding(check, "warning", f"{what} {which if hit.size > 1 else 'the B-scan'}")


def _withheld_flags(features: Features) -> Iterator[Finding]:
    """The cause of each empty value."""
    by_cause = defaultdict(list)
    for name, boundaries in features.withheld.items():
        by_cause[boundaries].append(name)
    outline = {BOUNDARIES[boundary] for boundary in OUTLINE}
    for boundaries, names in by_cause.items():
        message = f"Left empty, as too much of {' and '.join(boundaries)} is a guess: "
        if not boundaries:
            message = "Left empty, as much of the fluid cannot be outlined; paint it in review: "
            yield Finding("undecided", "warning", message + ", ".join(names))
        # Faint inner boundaries are often guesses, and no cause to look at the scan.
        elif outline.isdisjoint(boundaries):
            yield Finding("faint_layers", "note", message + ", ".join(names))
        else:
            yield Finding("withheld", "warning", message + ", ".join(names))


def _macula_flags(macula: Macula) -> Iterator[Finding]:
    if macula.centring == "middle":
        message = "No pit was found, so the ETDRS grid lies on the scan's middle"
        yield Finding("no_pit", "warning", f"{message}; check the fovea in review")
    for cause in dict.fromkeys(macula.causes.values()):
        names = [name for name, own in macula.causes.items() if own == cause]
        more = f" and {len(names) - NAMES_LISTED} more" * (len(names) > NAMES_LISTED)
        message = f"Left empty, as {cause}: {', '.join(names[:NAMES_LISTED])}{more}"
        yield Finding("sectors", "note", message)
