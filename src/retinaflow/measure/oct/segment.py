"""Twelve boundaries for every B-scan of a volume, and the chance of fluid between them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from retinaflow.measure.memo import remembered
from retinaflow.measure.oct import quality
from retinaflow.measure.oct.boundaries import BM, BOUNDARIES, ILM
from retinaflow.measure.oct.cysts import FluidChances, fluid_chances
from retinaflow.measure.oct.filters import runs
from retinaflow.measure.oct.grid import (
    ROW_UM,
    SMALLEST,
    resample,
    rescale,
    working_image,
    working_images,
    working_shape,
)
from retinaflow.measure.oct.layers import Layers, find_layers
from retinaflow.measure.oct.levelling import label_levelled
from retinaflow.measure.oct.neighbours import repair
from retinaflow.measure.oct.network import ROWS_PER_CELL, TissueMap, label_tissues
from retinaflow.measure.oct.spacing import UNKNOWN, Spacing
from retinaflow.measure.oct.threads import for_each
from retinaflow.measure.oct.tissues import Tissue

FRAME_UM = (950.0, 2000.0)  # the least and greatest depth that a B-scan usually shows
USUAL_THICKNESS_UM = (265.0, 315.0)  # of a retina without its fluid
SCALE_BSCANS = 3  # B-scans from which an unknown scale is guessed
SCALE_COLUMNS = 176
LEAST_SCORE = 0.15  # under this, what was traced is no retina at all
LEAST_OWN = 0.1  # the share of its width in which a B-scan must have boundaries of its own


@dataclass(frozen=True)
class Segmentation:
    """The boundaries of a volume.

    Attributes
    ----------
    lines : (B-scans, 12, columns) ndarray
        Rows of the input, from 0 at a pixel's centre. NaN without a retina.
    confidence : (B-scans, 12, columns) ndarray
        From 0 to 1, and NaN where `lines` is. Under `quality.TRUSTED` a boundary is a guess.
    quality : (B-scans,) ndarray
        The share of each B-scan's retina in which its own ILM, RPE and BM are trusted.
    borrowed : (B-scans, columns) ndarray of bool
        Where the boundaries come from the neighbouring B-scans.
    fluid : dict
        `FluidChances` by B-scan.
    axial_um : float
        As given, or else the scale that the retina's thickness suggests.
    """

    lines: np.ndarray
    confidence: np.ndarray
    quality: np.ndarray
    borrowed: np.ndarray
    fluid: dict[int, FluidChances]
    axial_um: float

    @cached_property
    def readable(self) -> np.ndarray:
        """The B-scans whose own picture is good enough to look for lesions in."""
        own = (np.isfinite(self.lines[:, ILM]) & ~self.borrowed).mean(axis=1)
        return (own > LEAST_OWN) & (self.quality >= quality.PAST_TRUST)

    @property
    def usable(self) -> bool:
        """Whether at least half the B-scans are readable, which measuring an eye takes."""
        return bool(self.readable.mean() >= 0.5)

    @cached_property
    def kept(self) -> np.ndarray:
        """(B-scans, columns): where the boundaries are those of a readable B-scan, or borrowed."""
        return self.readable[:, None] | self.borrowed

    def trusted(self, boundaries: list[int]) -> np.ndarray:
        """Where each of some boundaries can be measured: (B-scans, boundaries, columns)."""
        return (self.confidence[:, boundaries] >= quality.TRUSTED) & self.kept[:, None]


def segment(
    bscans: np.ndarray, spacing: Spacing = UNKNOWN, given: np.ndarray | None = None
) -> Segmentation:
    """Find the boundaries of every B-scan.

    Parameters
    ----------
    bscans : (B-scans, rows, columns) ndarray
        The volume, in any grey scale, with the vitreous at the top.
    spacing : Spacing
        Its spacing, as far as that is known.
    given : (B-scans, 12, columns) ndarray, optional
        Boundaries to keep and to trust: NaN where they are to be found, and infinity where there
        is no retina.

    Returns
    -------
    Segmentation
        The boundaries, which never cross.
    """
    count, height, width = bscans.shape
    axial_um = spacing.axial_um or guess_axial_um(bscans)
    shape = working_shape((height, width), axial_um, spacing.lateral_um)
    lines, confidence = np.full((2, count, len(BOUNDARIES), width), np.nan, np.float32)
    given = np.broadcast_to(np.nan, lines.shape) if given is None else given
    fluid = {}

    def trace(i: int) -> tuple[Layers, FluidChances]:
        outline = np.where(np.isinf(given[i, [ILM, BM]]), np.nan, given[i, [ILM, BM]])
        return _segment_bscan(bscans[i], shape, outline.astype(float))

    for i, traced in enumerate(for_each(trace, range(count * (min(height, width) >= SMALLEST)))):
        (lines[i], confidence[i]), fluid[i] = traced
        _keep(lines[i], confidence[i], given[i])
    scores = quality.score(confidence)
    borrowed = np.zeros((count, width), bool)
    if spacing.bscan_um:
        borrowed = repair(lines, confidence, axial_um, spacing.bscan_um)
        for i in np.flatnonzero(borrowed.any(axis=1)).tolist():
            np.clip(lines[i], 0, height - 1, out=lines[i])
            _keep(lines[i], confidence[i], given[i])
    return Segmentation(lines, confidence, scores, borrowed, fluid, axial_um)


@remembered
def _segment_bscan(
    bscan: np.ndarray, shape: tuple[int, int], outline: np.ndarray
) -> tuple[Layers, FluidChances]:
    """Traced on a working grid of `shape`, and given in the B-scan's own pixels."""
    height, width = bscan.shape
    image, displayed = working_images(bscan, shape)
    seen = label_levelled(image)
    found = _trace(image, displayed, seen, *rescale(outline, (height, width), shape))
    lines = np.clip(rescale(found.lines, shape, (height, width)), 0, height - 1)
    return Layers(lines, resample(found.confidence, width)), fluid_chances(image, seen)


def guess_axial_um(bscans: np.ndarray) -> float:
    """Choose a working scale for scans of unknown spacing, from the thickness of their retina.

    Parameters
    ----------
    bscans : (B-scans, rows, columns) ndarray
        The volume.

    Returns
    -------
    float
        Micrometres between rows. This sizes the working grid, and is no measurement.
    """
    count, height, width = bscans.shape
    guess = float(np.clip(ROW_UM, FRAME_UM[0] / height, FRAME_UM[1] / height))
    rows, _ = working_shape((height, width), guess)
    thickness = []
    for i in np.unique(np.linspace(0, count - 1, SCALE_BSCANS + 2)[1:-1].round().astype(int)):
        image = working_image(bscans[i], (rows, SCALE_COLUMNS))
        # With the brighter half on the left, one pass gives a mirror image the same scale.
        left, right = (half.sum() for half in np.hsplit(image, 2))
        seen = label_tissues(image if left >= right else image[:, ::-1], mirrored=False)
        tissue = seen.tissue[Tissue.RNFL : Tissue.SUBRETINAL_FLUID].sum(axis=0)
        cells = (tissue * (1 - seen.fluid) + seen.tissue[Tissue.RPE]).sum(axis=0)
        thickness += list(cells[quality.has_retina(seen)] * ROWS_PER_CELL * height / rows)
    if not thickness:
        return guess
    # Disease thickens or thins a part of the retina; a wrong scale changes all of it.
    thin, thick = np.percentile(thickness, [25, 85])
    return float(np.clip(guess, USUAL_THICKNESS_UM[0] / thick, USUAL_THICKNESS_UM[1] / thin))


def _trace(
    image: np.ndarray, displayed: np.ndarray, seen: TissueMap, ilm: np.ndarray, bm: np.ndarray
) -> Layers:
    """The boundaries in each stretch of retina, inside an ILM and a BM where those are given."""
    is_given = np.isfinite(ilm) | np.isfinite(bm)
    if is_given.any():
        rows = seen.top + ROWS_PER_CELL * np.arange(len(seen.fluid))[:, None] + 0.5
        for outside, tissue in ((rows < ilm, Tissue.VITREOUS), (rows > bm, Tissue.CHOROID)):
            seen.tissue[:, outside] = 0
            seen.tissue[tissue, outside] = 1
    lines, confidence = np.full((2, len(BOUNDARIES), image.shape[1]), np.nan)
    for part in runs(quality.has_retina(seen) | is_given):
        if part.stop - part.start < quality.NARROWEST:
            continue
        piece = TissueMap(seen.top, seen.tissue[..., part], seen.fluid[:, part])
        found = find_layers(image[:, part].copy(), displayed[:, part].copy(), piece)
        sure = quality.bridge_shadows(found.confidence)
        frayed = quality.frayed_ends(quality.outline_trusted(sure) | is_given[part])
        lines[:, part] = np.where(frayed, np.nan, found.lines)
        confidence[:, part] = np.where(frayed, np.nan, sure)
    if quality.score(confidence[None])[0] < LEAST_SCORE and not is_given.any():
        lines[:] = confidence[:] = np.nan
    return Layers(lines, confidence)


def _keep(lines: np.ndarray, confidence: np.ndarray, given: np.ndarray) -> None:
    """Put the given boundaries in, in place, and move the others so as not to cross them."""
    if np.isnan(given).all():
        return
    fixed = np.where(np.isinf(given), np.nan, given)
    absent = (np.isinf(given) | (np.isnan(lines) & np.isnan(given))).any(axis=0)
    top, bottom = np.fmax.accumulate(fixed), np.fmin.accumulate(fixed[::-1])[::-1]
    lines[:] = np.where(np.isnan(fixed), np.fmin(np.fmax(lines, top), bottom), fixed)
    confidence[np.isfinite(fixed)] = 1
    lines[:, absent] = confidence[:, absent] = np.nan
