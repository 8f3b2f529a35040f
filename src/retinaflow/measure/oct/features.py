"""The paper's ten features and a wider set, from a volume and its boundaries.

A name ends in its unit. Lengths are in `um`, or `px` without an axial spacing. Lesions are in
`mm3`, or as their mean cross-section per B-scan in `mm2` or `px2` as far as the spacing is known.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from retinaflow.measure.oct import lesions
from retinaflow.measure.oct.boundaries import BM, ILM, IPL_INL, IZ_RPE, MZ_EZ, ONL_ELM, OPL_ONL
from retinaflow.measure.oct.curviness import count_peaks, curviness
from retinaflow.measure.oct.etdrs import find_fovea, sector_means
from retinaflow.measure.oct.filters import blur, blur_known, bridge, shift_columns
from retinaflow.measure.oct.outline import working_image
from retinaflow.measure.oct.raster import SUPERIOR_FIRST, Raster
from retinaflow.measure.oct.segment import Segmentation, resample, working_shape
from retinaflow.measure.oct.spacing import Spacing

LAYERS = ("rnfl", "gcl", "ipl", "inl", "opl", "onl", "elm", "mz", "ez", "osl", "rpe")
STRUCTURES = {"retina": ILM, "ez_to_bm": MZ_EZ, "rpe": IZ_RPE}  # each reaches down to BM
LESIONS = ("spots", "drusen", "fluid")


class Criteria(NamedTuple):
    """The paper's constants; `alpha` and `delta` are in rows of 3.9 µm."""

    alpha: float = 3.0
    delta: float = 5.0
    drusen_ratio: float = 1.3


class Inspection(NamedTuple):
    """A B-scan in rows of 3.9 µm and columns of 12 µm, with its boundaries and lesion masks."""

    image: np.ndarray
    lines: np.ndarray
    masks: dict[str, np.ndarray]


class Features(NamedTuple):
    paper: dict[str, float]
    extended: dict[str, float]
    thickness: np.ndarray  # (B-scan, column) of the retina, in the unit of length
    drusen: np.ndarray  # (B-scan, column): their height, likewise


def inspect(
    bscan: np.ndarray, lines: np.ndarray, axial_um: float, lateral_um: float | None, ratio: float
) -> Inspection:
    """Find the lesions of a B-scan whose `lines` (12, columns) hold some retina."""
    rows, columns = working_shape(bscan.shape, axial_um, lateral_um)
    image = working_image(bscan, (rows, 2 * columns))
    lines = (resample(lines, 2 * columns) + 0.5) * rows / len(bscan) - 0.5
    masks = (
        lesions.spots(image, lines),
        lesions.drusen(image, lines, ratio),
        lesions.fluid(image, lines),
    )
    return Inspection(image, lines, dict(zip(LESIONS, masks, strict=True)))


def measure(
    bscans: np.ndarray,
    found: Segmentation,
    spacing: Spacing,
    criteria: Criteria,
    eye: str = "",
    raster: Raster = SUPERIOR_FIRST,
) -> Features:
    """The features of a volume of which at least one B-scan is `found.readable`."""
    count, height, width = bscans.shape
    per_row, length = (spacing.axial_um, "um") if spacing.axial_um else (1.0, "px")
    per_pixel, size = _lesion_unit(spacing, count)
    series: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(count))
    drusen = np.full((count, width), np.nan, np.float32)
    for i in np.flatnonzero(found.readable):
        seen = inspect(
            bscans[i], found.lines[i], found.axial_um, spacing.lateral_um, criteria.drusen_ratio
        )
        for name, mask in seen.masks.items():
            series[f"{name}_{size}"][i] = mask.mean() * height * width * per_pixel
        for name, value in (
            _shape(seen.lines, criteria) | _reflectivity(seen) | _outer_bands(seen)
        ).items():
            series[name][i] = value
        drusen[i] = resample(seen.masks["drusen"].mean(axis=0), width) * height * per_row
    # A B-scan that was repaired has boundaries but no picture: its neighbours speak for it.
    has_retina = np.isfinite(found.lines[:, ILM]).any(axis=1)
    values = {
        name: float(
            (bridge(line, found.readable) * has_retina).sum()
            / (count if name.endswith("mm3") else has_retina.sum())
        )
        for name, line in series.items()
    }

    def thickness(top: int, bottom: int) -> np.ndarray:
        across = 30 / spacing.lateral_um if spacing.lateral_um else width / 200
        down = 30 / spacing.bscan_um if spacing.bscan_um else 0
        return blur_known(found.lines[:, bottom] - found.lines[:, top], down, across) * per_row

    paper = {
        name: values.pop(name)
        for name in (f"spots_{size}", f"drusen_{size}", "mz_ez_curviness", "opl_onl_curviness")
    }
    for name, top in STRUCTURES.items():
        layer = thickness(top, BM)
        paper[f"{name}_mean_{length}"] = float(np.nanmean(layer))
        paper[f"{name}_p70_{length}"] = float(np.nanpercentile(layer, 70))
        values[f"{name}_sd_{length}"] = float(np.nanstd(layer))
        values[f"{name}_p99_{length}"] = float(np.nanpercentile(layer, 99))
    for top, name in enumerate(LAYERS[:-1]):
        values[f"{name}_mean_{length}"] = float(np.nanmean(thickness(top, top + 1)))
    middle = thickness(IPL_INL, ONL_ELM)  # where oedema gathers
    values[f"inl_to_onl_sd_{length}"] = float(np.nanstd(middle))
    values[f"inl_to_onl_p99_{length}"] = float(np.nanpercentile(middle, 99))

    retina = thickness(ILM, BM)
    if size == "mm3" and spacing.bscan_um and spacing.lateral_um:
        steps = spacing.bscan_um, spacing.lateral_um
        fovea = find_fovea(*raster.upright(thickness(ILM, OPL_ONL), *steps))
        upright, row_um, column_um = raster.upright(retina, *steps)
        for name, value in sector_means(upright, fovea, row_um, column_um, eye).items():
            values[f"etdrs_{name}_um"] = value
    return Features(paper, values, retina, drusen)


def _lesion_unit(spacing: Spacing, count: int) -> tuple[float, str]:
    """What one pixel of a B-scan's lesion adds to the mean over `count` B-scans, and in what."""
    if not (spacing.axial_um and spacing.lateral_um):
        return 1.0, "px2"
    area = spacing.axial_um * spacing.lateral_um / 1e6
    if spacing.bscan_um and count > 1:
        return area * count * spacing.bscan_um / 1e3, "mm3"
    return area, "mm2"


def _shape(lines: np.ndarray, criteria: Criteria) -> dict[str, float]:
    values = {
        f"{name}_curviness": curviness(lines[top], lines[BM], criteria.alpha, criteria.delta)
        for name, top in (("mz_ez", MZ_EZ), ("opl_onl", OPL_ONL))
    }
    # Roughness is the ripple shorter than about half a millimetre, in rows.
    ripple = lines - blur_known(lines, 0, 12)
    ripple -= blur_known(ripple, 0, 12)
    for name, top in (("ilm", ILM), ("opl_onl", OPL_ONL), ("mz_ez", MZ_EZ), ("iz_rpe", IZ_RPE)):
        values[f"{name}_roughness"] = float(np.nanmean(np.abs(ripple[top])))
    outer = (lines[BM] - lines[MZ_EZ])[np.isfinite(lines[BM])]
    return values | {"mz_ez_peaks": count_peaks(outer, criteria.delta / 2)}


def _reflectivity(seen: Inspection) -> dict[str, float]:
    """Each layer's brightness, where the background is 0 and the brightest layers are 1."""
    return {
        f"{name}_reflectivity": lesions.mean_between(seen.image, *seen.lines[top : top + 2])
        for top, name in enumerate(LAYERS)
    }


def _outer_bands(seen: Inspection) -> dict[str, float]:
    """How distinct and how even the bands above BM are, and how much light passes them."""
    known = np.isfinite(seen.lines[BM])
    image, (ez, bm) = np.ascontiguousarray(seen.image[:, known]), seen.lines[[MZ_EZ, BM]][:, known]
    flat = blur(shift_columns(image, blur(bm[None], 0, 8)[0] - 28, 68), 0.8, 2.0)
    # Dividing by the band's brightness takes the shadows of vessels out.
    bands = flat[4:30] / np.maximum(flat[10:28].mean(axis=0), 0.2)
    unevenness = np.abs(bands - blur(bands, 0, 16))
    under_ez = blur(shift_columns(image, ez - 4, 14), 0.5, 4.0)
    peak = under_ez[4:8].max(axis=0)
    choroid = flat[32:].mean(axis=0) / np.maximum(flat[20:28].mean(axis=0), 0.2)
    return {
        "photoreceptor_unevenness": float(unevenness[:14].mean()),
        "rpe_unevenness": float(unevenness[14:].mean()),
        "unevenness_p95": float(np.percentile(unevenness.mean(axis=0), 95)),
        "ez_contrast_above": float(np.median(peak - under_ez[:4].min(axis=0))),
        "ez_contrast_below": float(np.median(peak - under_ez[7:].min(axis=0))),
        "bm_contrast": float(np.median(flat[22:27].mean(axis=0) - flat[30:34].mean(axis=0))),
        "choroid_transmission": float(choroid.mean()),
        "choroid_transmission_sd": float(choroid.std()),
    }
