"""From a picture and its masks to regions and their features."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.framework.extractor import Finding, Measurement, Scale
from retinaflow.framework.pictures import correction_of
from retinaflow.framework.retouching import is_drawn, retouched
from retinaflow.grammar import counted
from retinaflow.io.cubes import Cube, Layout, read_cube
from retinaflow.io.masks import mask_shape, read_labels
from retinaflow.measure.exports.correction import Correction
from retinaflow.measure.fundus.controls import place_controls
from retinaflow.measure.fundus.healthy import find_anatomy
from retinaflow.measure.fundus.region_features import (
    FEATURES,
    PROFILE,
    region_features,
    region_profiles,
)
from retinaflow.measure.fundus.regions import Regions, find_regions, relabelled
from retinaflow.methods.fundus_roi.columns import column_names
from retinaflow.methods.fundus_roi.extractors import RegionFeatures
from retinaflow.study.samples import Sample, Scan, Severity

MAX_REGIONS = 100_000  # in one mask
PLACE = ["centre_x", "centre_y", "area_px"]

# Why a region is left out: the check, its severity, and the reason in words.
REASONS: dict[str, tuple[Severity, str]] = {
    "tiny_region": ("note", "smaller than `min_area`"),
    "undefined_region": ("warning", "with a missing value, or no two pixels at `distance`"),
    "hidden_region": ("warning", "partly under a line, writing or a mark"),
    "overlap": ("warning", "marked as healthy, but overlapping a lesion"),
    "no_twin": ("note", "with no room for a healthy region to match; predicted, not scored"),
}


class Measured(NamedTuple):
    """The regions of one class. `table` has region, label, `PLACE`, left_out and the features."""

    regions: Regions
    table: pd.DataFrame


def check_masks(scan: Scan, cube: Cube) -> None:
    height, width, bands = cube.pixels.shape
    for column in scan.values.keys() & {"mask", "healthy_mask"}:
        # Only the study knows whether a grey picture is a mosaic, whose masks may be smaller.
        rows, columns = (bands == 1 and mask_shape(scan.values[column])) or (height, width)
        if (rows, columns) == (height, width) or height % rows or width % columns:
            read_labels(scan.values[column], scan.path, [(height, width)], cube.orientation)


def measure_sample(sample: Sample, settings: RegionFeatures) -> Measurement:
    return measurement_of(sample, *measure_regions(sample, settings))


def measurement_of(sample: Sample, cube: Cube, lesions: Measured, healthy: Measured) -> Measurement:
    table = pd.concat([lesions.table, healthy.table], ignore_index=True)
    features = column_names(cube.pixels.shape[2], FEATURES + PROFILE)
    rows = table[table["left_out"].isin(["", "no_twin"])]
    rows = rows.assign(label=rows["label"].where(rows["left_out"] == "", ""))
    counts: dict[str, float] = {
        "lesions": len(lesions.regions),
        "lesion_area_px": int(lesions.regions.areas.sum()),
    }
    # Without a mask nobody looked, which is not the same as finding none.
    if "mask" not in sample.scans[0].values and not sample.drawings:
        counts = dict.fromkeys(counts, np.nan)
    means = rows.loc[rows.index < len(lesions.regions), features].mean()
    return Measurement(
        features=rows[["region", *features]],
        scale=_camera(cube),
        rows=rows[["region", "label", *PLACE]],
        values=counts | means.to_dict(),
        flags=list(_flags(table, rows)),
        masks={("", "lesion"): lesions.regions.mask(cube.pixels.shape)},
        tables={"regions": table.drop(columns=features)},
        arrays={"region_pixels": _in_input([lesions.regions, healthy.regions], sample.scans[0])},
    )


def _in_input(classes: list[Regions], scan: Scan) -> np.ndarray:
    """The x and y (2, pixels) of all the regions, end to end, for the report to draw."""
    corner = correction_of(scan).points_to_input(np.zeros(2)).round().astype(int)
    points = np.hstack([[each.columns, each.rows] for each in classes]) + corner[:, None]
    return points.astype(np.min_scalar_type(points.max(initial=0)))


def measure_regions(sample: Sample, settings: RegionFeatures) -> tuple[Cube, Measured, Measured]:
    """The picture, its lesions and its healthy regions. A control takes its lesion's number."""
    [scan] = sample.scans
    saved, correction = read_cube(scan.path, settings.mosaic), correction_of(scan)
    pixels, missing = correction.apply(saved.pixels)
    cube = saved._replace(pixels=pixels)

    def drawn(column: str, label: str) -> Measured:
        labels = correction.mask_to_corrected(_read_mask(scan, column, saved, settings.mosaic))
        if is_drawn(sample, "", label):
            labels = relabelled(labels, retouched(labels != 0, sample, "", label))
        regions = find_regions(labels)
        if len(regions) > MAX_REGIONS:
            what = f"has {len(regions):,} regions, and the limit is {MAX_REGIONS:,}"
            raise InputError(Problem(scan.values[column], what, "Check that it is a mask"))
        measured = _measured(pixels, regions, label, np.arange(len(regions)), settings, correction)
        hidden = regions.mean(missing[regions.rows, regions.columns]) > 0
        measured.table.loc[hidden, "left_out"] = "hidden_region"
        return measured

    lesions = drawn("mask", "lesion")
    marked = lesions.regions.mask(pixels.shape)
    if "healthy_mask" in scan.values:
        healthy = drawn("healthy_mask", "healthy")
        overlap = healthy.regions.mean(marked[healthy.regions.rows, healthy.regions.columns]) > 0
        healthy.table.loc[overlap, "left_out"] = "overlap"
        return cube, lesions, healthy

    usable = (lesions.table["left_out"] == "").to_numpy()
    anatomy = find_anatomy(pixels, marked)
    if pixels.dtype.kind == "f":
        missing = missing | ~np.isfinite(pixels).all(axis=2)
    room, terrain = anatomy.healthy(pixels.shape) & ~missing, anatomy.terrain_at(pixels.shape)
    controls, placed = place_controls(lesions.regions.select(usable), room, terrain, settings.seed)
    owners = np.flatnonzero(usable)[placed]
    healthy = _measured(pixels, controls, "healthy", owners, settings, correction)
    # Were a lesion kept without its control, the classes would differ in size.
    alone = np.setdiff1d(np.flatnonzero(usable), owners[healthy.table["left_out"] == ""])
    lesions.table.loc[alone, "left_out"] = "no_twin"
    return cube, lesions, healthy


def _read_mask(scan: Scan, column: str, cube: Cube, mosaic: Layout | None) -> np.ndarray:
    """A mosaic's mask may be drawn on one band, or on the raw frame."""
    height, width, _ = cube.pixels.shape
    if column not in scan.values:
        return np.zeros((height, width), np.uint8)
    down, across = np.shape(mosaic) if mosaic else (1, 1)
    shapes = sorted({(height, width), (height * down, width * across)})
    labels = read_labels(scan.values[column], scan.path, shapes, cube.orientation)
    if labels.shape == (height, width):
        return labels
    return labels[down // 2 :: down, across // 2 :: across]


def _measured(
    pixels: np.ndarray,
    regions: Regions,
    label: str,
    numbers: np.ndarray,
    settings: RegionFeatures,
    correction: Correction,
) -> Measured:
    paper = region_features(pixels, regions, settings.levels, settings.distance)
    columns = column_names(pixels.shape[2], FEATURES + PROFILE)
    values = np.dstack([paper, region_profiles(pixels, regions)]).reshape(-1, len(columns))
    faults = [regions.areas < settings.min_area, ~np.isfinite(values).all(axis=1)]
    left, top = correction.points_to_input(np.zeros(2))
    table = pd.DataFrame(
        {
            "region": pd.Series([f"{label}-{number + 1}" for number in numbers], dtype=str),
            "label": label,
            "centre_x": (regions.mean(regions.columns) + left).round(1),
            "centre_y": (regions.mean(regions.rows) + top).round(1),
            "area_px": regions.areas,
            "left_out": np.select(faults, ["tiny_region", "undefined_region"], ""),
        }
    )
    return Measured(regions, table.join(pd.DataFrame(values, columns=columns)))


def _camera(cube: Cube) -> Scale:
    scale: Scale = {"bands": str(cube.pixels.shape[2]), "bits": str(cube.bits)}
    if cube.wavelengths:
        scale |= {"first wavelength": cube.wavelengths[0], "last wavelength": cube.wavelengths[-1]}
    return scale


def _flags(table: pd.DataFrame, rows: pd.DataFrame) -> Iterator[Finding]:
    for check, (severity, reason) in REASONS.items():
        if count := (table["left_out"] == check).sum():
            yield Finding(check, severity, f"{counted(count, 'region')} left out: {reason}")
    if rows.empty:
        yield Finding("no_regions", "excluded", "It has no mask, or no region that can be measured")
