"""The paper's ten features and a wider set, from a volume and its boundaries.

A name ends in its unit. Lengths are in `um`, or `px` without an axial spacing. Lesions are in
`mm3`, or as their mean cross-section per B-scan in `mm2` or `px2` as far as the spacing is known.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from retinaflow.measure.memo import remembered
from retinaflow.measure.oct import appearance, lesions, paper_rules
from retinaflow.measure.oct.boundaries import (
    BM,
    BOUNDARIES,
    ILM,
    IPL_INL,
    IZ_RPE,
    LAYERS,
    MZ_EZ,
)
from retinaflow.measure.oct.filters import bridge
from retinaflow.measure.oct.grid import resample, rescale, working_image, working_shape
from retinaflow.measure.oct.macula import Macula, measure_macula
from retinaflow.measure.oct.quality import TRUSTED
from retinaflow.measure.oct.raster import SUPERIOR_FIRST, Raster
from retinaflow.measure.oct.segment import Segmentation
from retinaflow.measure.oct.spacing import Spacing
from retinaflow.measure.oct.thickness import (
    MOST_GUESSED,
    USUAL_WIDTH_UM,
    layer_statistics,
    thickness_map,
    too_often_guessed,
)
from retinaflow.measure.oct.threads import for_each

FLUIDS = ("fluid", "subretinal_fluid")
LESIONS = ("drusen", "detachment", *FLUIDS, "spots")
MOST_GUESSED_LESION = 0.5  # a lesion is withheld if more of it lies between guesses
MOST_UNDECIDED = 0.75  # fluid is withheld if what may be fluid too is more than this share of it
SLIGHT_LESION_UM2 = 5000.0  # per B-scan; so little between guesses withholds nothing

Retouch = Callable[[int, str, np.ndarray], np.ndarray]


class Criteria(NamedTuple):
    """The paper's constants; `alpha` and `delta` are in rows of 3.9 µm."""

    alpha: float = 3.0
    delta: float = 5.0
    drusen_ratio: float = 1.3


@dataclass
class Features:
    """What was measured in a volume.

    Attributes
    ----------
    values : dict
        Every feature by name. One that could not be measured is NaN.
    withheld : dict
        For each value that is NaN because of guesses, the boundaries that were guessed. There are
        none for fluid that cannot be told from the tissue around it.
    masks : dict
        By B-scan and lesion, the (rows, columns) masks that are neither empty nor withheld.
    thickness, drusen : (B-scans, columns) ndarray
        Maps of the retina's thickness and of the drusen's height, in the unit of length.
    macula : Macula
        The fovea, and the causes of the values around it that are NaN.
    """

    thickness: np.ndarray
    drusen: np.ndarray
    values: dict[str, float] = field(default_factory=dict)
    withheld: dict[str, tuple[str, ...]] = field(default_factory=dict)
    masks: dict[tuple[int, str], np.ndarray] = field(default_factory=dict)
    macula: Macula = field(default_factory=Macula)

    def withhold(self, name: str, boundaries: list[int]) -> None:
        self.values[name] = np.nan
        self.withheld[name] = tuple(BOUNDARIES[boundary] for boundary in boundaries)


def measure(
    bscans: np.ndarray,
    found: Segmentation,
    spacing: Spacing,
    criteria: Criteria,
    eye: str = "",
    raster: Raster = SUPERIOR_FIRST,
    retouch: Retouch = lambda bscan, lesion, mask: mask,
    fovea: tuple[int, float] | None = None,
) -> Features:
    """Measure a volume's layers and lesions.

    Parameters
    ----------
    bscans : (B-scans, rows, columns) ndarray
        The volume.
    found : Segmentation
        Its boundaries, which must be `found.usable`.
    spacing : Spacing
        Its spacing, as far as that is known.
    criteria : Criteria
        The paper's constants.
    eye : str
        "OD" or "OS", for the nasal and temporal sectors.
    raster : Raster
        How the B-scans lie on the fundus.
    retouch : callable
        Given a B-scan's index, a lesion's name and the mask that was found, the mask to measure.
    fovea : (B-scan, column), optional
        The fovea, if it is known.

    Returns
    -------
    Features
        The values, masks and maps.
    """
    per_row, length = (spacing.axial_um, "um") if spacing.axial_um else (1.0, "px")
    elevations = lesions.find_elevations(found, spacing)
    retina = thickness_map(found, spacing, ILM, BM)
    features = Features(retina, elevations.drusen * per_row)
    undecided = _measure_bscans(features, bscans, found, spacing, criteria, elevations, retouch)
    depths = _depths(features.masks, found)
    if undecided > max(MOST_UNDECIDED * depths["fluid"].sum(), 3 * _slight(found, spacing)):
        features.withhold(f"fluid_{_lesion_unit(spacing, len(bscans))[1]}", [])
    _withhold_guesses(features, found, spacing, elevations, depths)
    for name, value, guesses in layer_statistics(found, spacing):
        features.values[f"{name}_{length}"] = value
        if guesses:
            features.withhold(f"{name}_{length}", guesses)
    features.macula = measure_macula(found, spacing, depths, eye, raster, fovea)
    features.values |= features.macula.values
    return features


def _depths(masks: dict[tuple[int, str], np.ndarray], found: Segmentation) -> dict[str, np.ndarray]:
    """Each lesion's rows in each column. Its neighbours speak for a B-scan that is past trust."""
    depths = {name: np.zeros(found.borrowed.shape) for name in LESIONS}
    for (bscan, name), mask in masks.items():
        depths[name][bscan] = np.count_nonzero(mask, axis=0)
    if not found.readable.all():
        for depth in depths.values():
            depth[:] = np.apply_along_axis(bridge, 0, depth, found.readable)
    return depths


def _measure_bscans(
    features: Features,
    bscans: np.ndarray,
    found: Segmentation,
    spacing: Spacing,
    criteria: Criteria,
    elevations: lesions.Elevations,
    retouch: Retouch,
) -> float:
    """Add the masks, and the values that are measured in each B-scan and then averaged.

    Returns the pixels that may or may not be fluid, in B-scans where nobody has decided that.
    """
    count, height, width = bscans.shape
    rows, columns = working_shape((height, width), found.axial_um, spacing.lateral_um)
    fine = rows, 2 * columns  # spots are too small for the working grid
    per_pixel, size = _lesion_unit(spacing, count)
    series: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(count))
    readable, undecided = np.flatnonzero(found.readable).tolist(), np.zeros(count)

    def look(i: int) -> tuple[np.ndarray, float, dict[str, float]]:
        return _looks(bscans[i], found.lines[i], found.confidence[i], fine, criteria)

    for i, (spots, bumps, values) in zip(readable, for_each(look, readable), strict=True):
        bm = found.lines[i, BM]
        *fluids, undecided[i] = lesions.find_fluid(found, i, height, spacing)
        masks = (
            *(lesions.between(height, bm - lift[i], bm) for lift in elevations),
            *fluids,
            cv2.resize(spots, (width, height), interpolation=cv2.INTER_NEAREST_EXACT) > 0,
        )
        for name, automatic in zip(LESIONS, masks, strict=True):
            mask = retouch(i, name, automatic)
            if name == "drusen" and mask is not automatic:
                features.drusen[i] = mask.sum(axis=0) * (spacing.axial_um or 1.0)
            if name == "fluid" and mask is not automatic:
                undecided[i] = 0
            pixels = np.count_nonzero(mask)
            series[f"{name}_{size}"][i] = pixels * per_pixel
            if pixels:
                features.masks[i, name] = mask
        series[f"paper_drusen_{size}"][i] = bumps * height * width * per_pixel
        for name, value in values.items():
            series[name][i] = value

    # A B-scan that is past trust has no lesions of its own: its neighbours speak for it.
    has_retina = np.isfinite(found.lines[:, ILM]).any(axis=1)
    scanned = np.arange(count) >= has_retina.argmax()
    scanned &= np.arange(count) < count - has_retina[::-1].argmax()
    for name, line in series.items():
        known = found.readable & np.isfinite(line)
        total = bridge(line, known)[scanned].sum() if known.any() else np.nan
        features.values[name] = float(total / (count if name.endswith("mm3") else scanned.sum()))
    return float(undecided.sum())


@remembered
def _looks(
    bscan: np.ndarray,
    boundaries: np.ndarray,
    confidence: np.ndarray,
    grid: tuple[int, int],
    criteria: Criteria,
) -> tuple[np.ndarray, float, dict[str, float]]:
    """On a finer grid: the spots, the share that the paper calls drusen, and the appearance."""
    image, lines = working_image(bscan, grid), rescale(boundaries, bscan.shape, grid)
    bumps = paper_rules.drusen_height(image, lines, criteria.drusen_ratio).mean() / grid[0]
    sure = np.where(resample(confidence, grid[1]) >= TRUSTED, lines, np.nan)
    values = appearance.waviness(sure, criteria.alpha, criteria.delta)
    values |= appearance.reflectivity(image, sure) | appearance.outer_bands(image, lines)
    return paper_rules.spots(image, lines).astype(np.uint8), bumps, values


def _withhold_guesses(
    features: Features,
    found: Segmentation,
    spacing: Spacing,
    elevations: lesions.Elevations,
    depths: dict[str, np.ndarray],
) -> None:
    """Withhold what `_measure_bscans` found on boundaries that are too often guesses."""
    _, size = _lesion_unit(spacing, len(found.lines))
    floor_and_roof = [IZ_RPE, BM]
    guessed = found.confidence[:, floor_and_roof].min(axis=1) < TRUSTED
    slight = _slight(found, spacing)
    for name, lift in elevations._asdict().items():
        if np.nansum(lift[guessed]) > max(MOST_GUESSED_LESION * np.nansum(lift), slight):
            features.withhold(f"{name}_{size}", floor_and_roof)
    # Under an ILM that has strayed onto a membrane, vitreous and shadows pass for fluid.
    for name in FLUIDS:
        depth = depths[name] * found.readable[:, None]
        ilm = found.confidence[:, ILM]
        under_guess, under_stray = depth[ilm < TRUSTED].sum(), depth[ilm == 0].sum()
        if under_guess > max(MOST_GUESSED * depth.sum(), slight) or under_stray > slight:
            features.withhold(f"{name}_{size}", [ILM])

    rests_on = {f"{name}_{size}": floor_and_roof for name in (*elevations._fields, "paper_drusen")}
    rests_on |= {f"{name}_curviness": [line, BM] for name, line in appearance.CURVY.items()}
    rests_on |= {f"{name}_roughness": [line] for name, line in appearance.ROUGH.items()}
    rests_on |= {f"{name}_reflectivity": [top, top + 1] for top, name in enumerate(LAYERS)}
    rests_on |= {name: [MZ_EZ, BM] for name in ("mz_ez_peaks", *appearance.OUTER_BANDS)}
    rests_on |= {f"{name}_{size}": [ILM, IZ_RPE] for name in FLUIDS}
    rests_on |= {f"spots_{size}": [IPL_INL, MZ_EZ]}
    for name, boundaries in rests_on.items():
        if guesses := too_often_guessed(found, boundaries):
            features.withhold(name, guesses)
    for bscan, lesion in list(features.masks):
        if f"{lesion}_{size}" in features.withheld:
            del features.masks[bscan, lesion]
    for lesion, depth in depths.items():
        if f"{lesion}_{size}" in features.withheld:
            depth[:] = np.nan
    if f"drusen_{size}" in features.withheld:
        features.drusen[:] = np.nan


def _slight(found: Segmentation, spacing: Spacing) -> float:
    """The pixels of a lesion that is too small to withhold anything for."""
    count, _, width = found.lines.shape
    lateral_um = spacing.lateral_um or USUAL_WIDTH_UM / width
    return SLIGHT_LESION_UM2 * count / (found.axial_um * lateral_um)


def _lesion_unit(spacing: Spacing, count: int) -> tuple[float, str]:
    """What one pixel of a B-scan's lesion adds to the mean over `count` B-scans, and in what."""
    if not (spacing.axial_um and spacing.lateral_um):
        return 1.0, "px2"
    area = spacing.axial_um * spacing.lateral_um / 1e6
    if spacing.bscan_um and count > 1:
        return area * count * spacing.bscan_um / 1e3, "mm3"
    return area, "mm2"
