"""One eye: its boundaries, features, flags, and small pictures for the report."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import pandas as pd

from retinaflow.io.vendor import Volume
from retinaflow.measure.oct.boundaries import BOUNDARIES, ILM
from retinaflow.measure.oct.features import Criteria, inspect, measure
from retinaflow.measure.oct.quality import DOUBTFUL
from retinaflow.measure.oct.segment import Segmentation, segment
from retinaflow.measure.oct.spacing import Spacing
from retinaflow.methods.oct_layers.overlay import overlay
from retinaflow.methods.oct_layers.reading import open_volume, read_boundaries, stated_spacing
from retinaflow.study.samples import Sample

MAP_PX = 64
Finding = tuple[str, str, str]  # check, severity, message


def measure_sample(sample: Sample, settings: dict[str, Any]) -> dict[str, Any]:
    scan = sample.scans[0]
    volume = open_volume(scan)
    bscans = volume.bscans
    stated = Spacing(
        *_first(stated_spacing(scan, bscans.shape[2]), map(settings.get, Spacing._fields))
    )
    spacing = Spacing(*_first(volume.spacing, stated))
    if not volume.is_raster:
        spacing = spacing._replace(bscan_um=None)
    path = scan.values.get("boundaries")
    found = segment(
        bscans, spacing, read_boundaries(path, sample.id, bscans.shape) if path else None
    )

    flags = [*_header_flags(volume, stated, spacing, sample.eye), *_quality_flags(found)]
    if path:
        flags.append(("boundaries", "note", "Boundaries were supplied, and replace ours"))
    tables = {
        "flags": pd.DataFrame(flags, columns=["check", "severity", "message"]),
        "boundaries": _boundary_rows(found.lines),
        "bscans": pd.DataFrame(
            {
                "bscan": np.arange(len(bscans)),
                "quality": found.quality.round(3),
                "with_retina": np.isfinite(found.lines[:, ILM]).mean(axis=1).round(3),
                "from_neighbours": found.borrowed.mean(axis=1).round(3),
            }
        ),
    }
    if not found.readable.any():
        return tables

    criteria = Criteria(**settings["curviness"], drusen_ratio=settings["drusen_ratio"])
    superior_first = volume.superior_first
    if superior_first is None:
        superior_first = settings["first_bscan"] == "superior"
    features = measure(bscans, found, spacing, criteria, volume.eye or sample.eye, superior_first)
    values = pd.DataFrame([features.paper | features.extended])
    facts = {"bscans": len(bscans), "quality": found.quality.mean()}
    facts |= {name: np.float64(value or np.nan) for name, value in spacing._asdict().items()}
    tables |= {
        "features": values,
        "measurements": pd.concat([pd.DataFrame([facts]), values], axis=1),
    }

    def picture(i: int) -> np.ndarray:
        seen = inspect(
            bscans[i], found.lines[i], found.axial_um, spacing.lateral_um, criteria.drusen_ratio
        )
        return cv2.imencode(".jpg", overlay(seen), [cv2.IMWRITE_JPEG_QUALITY, 88])[1]

    readable = np.flatnonzero(found.readable)
    tables["middle"] = picture(readable[len(readable) // 2])
    if found.quality[worst := readable[found.quality[readable].argmin()]] < DOUBTFUL:
        tables["worst"] = picture(worst)
    if spacing.bscan_um and len(bscans) > 1:
        maps = np.stack([features.thickness, features.drusen])[:, :: 1 if superior_first else -1]
        steps = [-(-size // MAP_PX) for size in maps.shape[1:]]
        tables["maps"] = maps[:, :: steps[0], :: steps[1]].astype(np.float16)
    return tables


def _first(preferred: Spacing, others: Any) -> Iterator[float | None]:
    return (value or other for value, other in zip(preferred, others, strict=True))


def _boundary_rows(lines: np.ndarray) -> pd.DataFrame:
    bscan, boundary, x = np.nonzero(known := np.isfinite(lines))
    return pd.DataFrame(
        {
            "bscan": bscan.astype(np.int32),
            "boundary": pd.Categorical.from_codes(boundary, pd.Index(BOUNDARIES)),
            "x": x.astype(np.int32),
            "y": np.rint(lines[known] * 64) / 64,  # few distinct values pack well
        }
    )


def _header_flags(volume: Volume, stated: Spacing, used: Spacing, eye: str) -> Iterator[Finding]:
    for name, theirs, ours in zip(Spacing._fields, volume.spacing, stated, strict=True):
        if theirs and ours and abs(ours / theirs - 1) > 0.02:
            message = f"{name} is {theirs:g} in the file but was given as {ours:g}"
            yield "spacing_conflict", "warning", f"{message}; the file's is used"
    if {volume.eye, eye} == {"OD", "OS"}:
        message = f"The eye is {volume.eye} in the file but {eye} in the sheet"
        yield "eye_conflict", "warning", f"{message}; the file's is used for nasal and temporal"
    if not used.axial_um:
        yield "no_spacing", "note", "axial_um is unknown, so sizes are in pixels"
    elif not used.lateral_um:
        yield "no_spacing", "note", "lateral_um is unknown, so lesions are in pixels"


def _quality_flags(found: Segmentation) -> Iterator[Finding]:
    if not found.readable.any():
        yield "no_retina", "excluded", "No retina was found"
        return
    empty = np.isnan(found.lines[:, ILM]).all(axis=1)
    repaired = found.borrowed.any(axis=1)
    for check, hit, what in (
        ("no_retina", empty, "No retina was found in"),
        ("repaired", repaired, "Neighbours gave some or all of the boundaries of"),
        ("doubtful", (found.quality < DOUBTFUL) & found.readable, "Check the boundaries of"),
    ):
        if hit.any():
            numbers = ", ".join(map(str, np.flatnonzero(hit)[:12])) + ", …" * int(hit.sum() > 12)
            yield check, "warning", f"{what} {hit.sum()} of {hit.size} B-scans (from 0: {numbers})"
