"""Twelve boundaries for every B-scan of a volume."""

from dataclasses import dataclass

import numpy as np

from retinaflow.measure.oct.boundaries import BM, BOUNDARIES, ILM
from retinaflow.measure.oct.filters import runs
from retinaflow.measure.oct.layers import find_layers
from retinaflow.measure.oct.outline import COLUMN_UM, ROW_UM, find_outline, working_image
from retinaflow.measure.oct.quality import NARROWEST, frayed_ends, has_retina, support
from retinaflow.measure.oct.spacing import UNKNOWN, Spacing

NEIGHBOUR_UM = 260.0  # B-scans further apart say too little about each other
USUAL_THICKNESS_UM = (255.0, 305.0)  # from the ILM to the middle of the RPE
USUAL_COLUMNS = 256
SMALLEST = 48  # pixels each way; a smaller picture cannot show the layers


@dataclass(frozen=True)
class Segmentation:
    lines: np.ndarray  # (B-scan, boundary, column): rows of the input, NaN without a retina
    quality: np.ndarray  # (B-scan,): the share of its retina in which the picture bears them out
    borrowed: np.ndarray  # (B-scan, column): where they come from the neighbouring B-scans
    axial_um: float  # as given, or else the scale that the retina's thickness suggests

    @property
    def readable(self) -> np.ndarray:
        """The B-scans that show enough retina of their own to look for lesions in."""
        return (np.isfinite(self.lines[:, ILM]) & ~self.borrowed).mean(axis=1) > 0.1


def segment(
    bscans: np.ndarray, spacing: Spacing = UNKNOWN, given: np.ndarray | None = None
) -> Segmentation:
    """Segment (B-scan, row, column) of any grey scale. Rows count from 0 at a pixel's centre.

    `given` (B-scan, 12, column) holds boundaries to keep: NaN where they are to be found, and
    infinity where there is no retina.
    """
    count, height, width = bscans.shape
    _, lateral_um, bscan_um = spacing
    axial_um = spacing.axial_um or guess_axial_um(bscans)
    shape = working_shape((height, width), axial_um, lateral_um)
    lines = np.full((count, len(BOUNDARIES), width), np.nan, np.float32)
    supported = np.zeros((count, width), bool)
    given = np.broadcast_to(np.nan, lines.shape) if given is None else given
    for i, bscan in enumerate(bscans if min(height, width) >= SMALLEST else ()):
        outline = np.where(np.isinf(given[i, [ILM, BM]]), np.nan, given[i, [ILM, BM]])
        outline = (resample(outline, shape[1]) + 0.5) * shape[0] / height - 0.5
        found, good = _segment_bscan(working_image(bscan, shape), *outline)
        lines[i] = (resample(found, width) + 0.5) * height / shape[0] - 0.5
        supported[i] = (resample(good, width) > 0.5) | np.isfinite(given[i, [ILM, BM]]).all(axis=0)
    present = np.isfinite(lines[:, ILM])
    quality = (supported & present).sum(axis=1) / np.maximum(present.sum(axis=1), 0.75 * width)
    borrowed = np.zeros_like(supported)
    if bscan_um:
        borrowed = _repair(lines, supported, int(NEIGHBOUR_UM / bscan_um), 20 / axial_um)
    for i in range(count):
        lines[i] = _keep(np.clip(lines[i], 0, height - 1), given[i])
    return Segmentation(lines, quality, borrowed, axial_um)


def working_shape(
    shape: tuple[int, int], axial_um: float, lateral_um: float | None = None
) -> tuple[int, int]:
    """The size of a B-scan on the grid for which the constants are set."""
    columns = round(shape[1] * lateral_um / COLUMN_UM) if lateral_um else USUAL_COLUMNS
    # Resampling blurs, so a scale that is nearly right is left alone.
    rows = shape[0] if abs(axial_um / ROW_UM - 1) < 0.05 else round(shape[0] * axial_um / ROW_UM)
    return max(rows, SMALLEST), max(columns, 16)


def guess_axial_um(bscans: np.ndarray) -> float:
    """A working scale for scans of unknown spacing. It sizes filters, and is no measurement."""
    count, height, width = bscans.shape
    guess = float(np.clip(ROW_UM, 950 / height, 2000 / height))  # a frame is 1 to 2 mm deep
    shape = working_shape((height, width), guess)
    thickness = []
    for i in np.unique(np.linspace(0, count - 1, 7)[1:-1].round().astype(int)):
        image = working_image(bscans[i], shape)
        ilm, rpe = find_outline(image)
        thickness += list((rpe - ilm)[has_retina(image, ilm, rpe)] * height / shape[0])
    if not thickness:
        return guess
    # Disease thickens or thins a part of the retina; a wrong scale changes all of it.
    thin, thick = np.percentile(thickness, [25, 85])
    return float(np.clip(guess, USUAL_THICKNESS_UM[0] / thick, USUAL_THICKNESS_UM[1] / thin))


def resample(lines: np.ndarray, width: int) -> np.ndarray:
    """Lines (..., columns) at another number of columns over the same field."""
    columns = lines.shape[-1]
    x = np.clip((np.arange(width) + 0.5) * columns / width - 0.5, 0, columns - 1)
    left = x.astype(int)
    right = np.ceil(x).astype(int)
    return lines[..., left] * (1 - (x - left)) + lines[..., right] * (x - left)


def _keep(found: np.ndarray, given: np.ndarray) -> np.ndarray:
    """The given boundaries, with the others moved so as not to cross them."""
    fixed = np.where(np.isinf(given), np.nan, given)
    top, bottom = np.fmax.accumulate(fixed), np.fmin.accumulate(fixed[::-1])[::-1]
    lines = np.where(np.isnan(fixed), np.fmin(np.fmax(found, top), bottom), fixed)
    absent = (np.isinf(given) | (np.isnan(found) & np.isnan(given))).any(axis=0)
    return np.where(absent, np.nan, lines)


def _segment_bscan(
    image: np.ndarray, given_ilm: np.ndarray, given_bm: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    ilm, rpe = find_outline(image)
    ilm = np.where(np.isnan(given_ilm), ilm, given_ilm)
    rpe = np.where((rpe > given_bm) | (rpe < (ilm + given_bm) / 2), given_bm - 3, rpe)
    is_given = np.isfinite(given_ilm) | np.isfinite(given_bm)
    present = has_retina(image, ilm, rpe) | is_given
    lines = np.full((len(BOUNDARIES), image.shape[1]), np.nan)
    supported = np.zeros(image.shape[1], bool)
    for part in runs(present):
        if part.stop - part.start < NARROWEST:
            continue
        piece = np.ascontiguousarray(image[:, part])
        lines[:, part] = find_layers(piece, ilm[part], rpe[part])
        supported[part] = support(piece, lines[:, part])
        lines[:, part][:, frayed_ends(supported[part] | is_given[part])] = np.nan
    if supported.mean() < 0.15 and not is_given.any():
        lines[:], supported[:] = np.nan, False
    return lines, supported


def _repair(lines: np.ndarray, supported: np.ndarray, reach: int, tolerance: float) -> np.ndarray:
    """Replace, in place, what a B-scan does not bear out and its two neighbours contradict."""
    share = supported.mean(axis=1)
    usable = np.flatnonzero(share > 0.5)
    original = lines.copy()
    borrowed = np.zeros_like(supported)
    for i in np.flatnonzero(share < 1):
        before, after = usable[usable < i], usable[usable > i]
        if not (len(before) and len(after)) or max(i - before[-1], after[0] - i) > reach:
            continue
        a, b = before[-1], after[0]
        expected = original[a] + (original[b] - original[a]) * (i - a) / (b - a)
        if share[i] <= 0.5:
            borrowed[i] = np.isfinite(expected[ILM])
        elif (shared := supported[i] & supported[a] & supported[b]).any():
            expected += np.nanmedian((original[i, BM] - expected[BM])[shared])  # the eye moves
            agrees = np.abs(original[i] - expected)[[ILM, BM]].max(axis=0) < tolerance
            for part in runs(~agrees & np.isfinite(expected[ILM])):
                theirs = (supported[a, part] & supported[b, part]).mean()
                borrowed[i, part] = theirs - supported[i, part].mean() > 0.5
        lines[i][:, borrowed[i]] = expected[:, borrowed[i]]
    return borrowed
