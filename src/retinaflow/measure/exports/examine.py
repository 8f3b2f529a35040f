"""Decide how the pictures of one scan are to be put right."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from retinaflow.measure.exports import colour_scales, overlays
from retinaflow.measure.exports.appearance import Appearance, uprightness
from retinaflow.measure.exports.choices import NO_OVERRIDES, Box, Kind, Overrides
from retinaflow.measure.exports.correction import Correction, Decision, from_runs, to_runs
from retinaflow.measure.exports.filling import hidden_columns
from retinaflow.measure.exports.frame import find_frame
from retinaflow.measure.exports.strips import SMALLEST

Pictures = Sequence[np.ndarray] | np.ndarray

LOOKED_AT = 3  # pictures of a volume or a sequence, which decide for all
# The shares that overlays may hide: of a scan, of an OCTA picture's middle, where the avascular
# zone is, and of a B-scan's columns. What is left of the last two stands badly for the whole.
MOST_COVERED, MOST_OF_FOVEA, MOST_COLUMNS = 0.25, 0.15, 0.1
LONGEST_OCTA = 1.9  # its longer side over its shorter; devices scan squares, or at most 15 × 9 mm
UPSIDE_DOWN = -0.05  # the `uprightness` under which a B-scan is turned over
NAMES: dict[Kind, str] = {
    "bscan": "a B-scan",
    "octa": "an OCTA picture",
    "angiogram": "an angiogram",
    "fundus": "a photograph",
}


def examine(pictures: Pictures, kind: Kind, overrides: Overrides = NO_OVERRIDES) -> Correction:
    """Find what an export has done to a scan.

    Parameters
    ----------
    pictures
        One picture, a volume's B-scans or an angiogram's frames: (H, W) or RGB (H, W, 3), all of
        one size. They share every decision but their overlays.
    kind
        What they should be.
    overrides
        The decisions that the user has made.

    Returns
    -------
    The correction, with a finding for each decision. If it is `left_out`, a finding says why.
    """
    shape = pictures[0].shape[0], pictures[0].shape[1]
    if min(overrides.box.shape if isinstance(overrides.box, Box) else shape) < SMALLEST:
        return _with_box(Correction(shape), [], kind, overrides)
    spread = (np.arange(LOOKED_AT) + 0.5) * len(pictures) / LOOKED_AT
    numbers = sorted({int(number) for number in spread})
    chosen = [pictures[number] for number in numbers]

    correction = _with_box(Correction(shape), chosen, kind, overrides)
    correction = _with_colours(correction, chosen, kind, overrides)
    if correction.left_out:
        return correction
    looks = [Appearance(_grey(correction.apply(picture).picture)) for picture in chosen]
    correction = _with_polarity(correction, pictures, looks, kind, overrides)
    if overrides.overlays == "auto":
        correction = _with_overlays(correction, pictures, numbers, kind)
    greys = [_grey(correction.apply(pictures[number], number).picture) for number in numbers]
    if correction.overlays or correction.blanks:
        looks = [Appearance(grey) for grey in greys]
    if overrides.kind == "auto" and (other := _other_kind(looks, kind)):
        return _left_out(correction, "wrong_kind", f"It looks like {other}, not {NAMES[kind]}")
    if kind == "octa" and overrides.box == "auto" and _is_row_of_scans(greys[0]):
        cause = "It has the shape of several scans side by side: give its `picture_box`"
        return _left_out(correction, "frame", cause)
    if kind == "bscan":
        correction = _with_orientation(correction, greys, looks, overrides)
    if correction.overlays:
        filled = [replace(correction, blanks=()).apply(pictures[n], n) for n in numbers]
        causes = [_hides_too_much(*corrected, kind) for corrected in filled]
        if all(causes):
            return _left_out(correction, "overlay", f"Overlays hide over {causes[0]}")
    return correction


def _noted(correction: Correction, check: str, message: str) -> Correction:
    return replace(correction, findings=(*correction.findings, Decision(check, "note", message)))


def _left_out(correction: Correction, check: str, cause: str) -> Correction:
    return Correction(correction.shape, findings=(Decision(check, "excluded", cause),))


def _white(picture: np.ndarray) -> float:
    """The top of the grey scale: 4095 for 12 bits stored in 16."""
    if picture.dtype == np.uint8:
        return 255
    lowest, highest = np.nanmin(picture).item(), np.nanmax(picture).item()
    if picture.dtype.kind == "f" or lowest < 0:
        return highest + min(lowest, 0)
    return 2 ** highest.bit_length() - 1


def _grey(picture: np.ndarray) -> np.ndarray:
    """(H, W) of uint8, on which everything is decided."""
    if picture.dtype != np.uint8:
        picture = np.nan_to_num(picture.astype(np.float32), posinf=0, neginf=0)
        picture = cv2.normalize(picture, picture, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)
    return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def _with_box(
    correction: Correction, pictures: list[np.ndarray], kind: Kind, overrides: Overrides
) -> Correction:
    if overrides.box == "whole" or (overrides.box == "auto" and not pictures):
        return correction
    height, width = correction.shape
    if isinstance(overrides.box, Box):
        box, why = overrides.box, "as given"
    else:
        frames = [find_frame(_grey(picture), kind) for picture in pictures]
        # What is cut off is no part of any of the pictures.
        lefts, tops, rights, bottoms = zip(*(frame.box for frame in frames), strict=True)
        box = Box(min(lefts), min(tops), max(rights), max(bottoms))
        parts = sorted({part for frame in frames for part in frame.parts})
        why = "without its " + " and ".join(parts)
        is_square = abs(box.shape[0] - box.shape[1]) <= 1
        if kind == "octa" and height == width and width in box.shape and not is_square:
            covered = np.ones(correction.shape, bool)  # the strip lies over a square scan
            box.of(covered)[...] = False
            return replace(correction, overlays=(to_runs(covered),) * len(pictures))
    if box.shape == correction.shape:
        return correction
    where = f"{box.shape[1]}×{box.shape[0]} px from x = {box.left}, y = {box.top}"
    return _noted(replace(correction, box=box), "frame", f"The scan is taken {why}: {where}")


def _with_colours(
    correction: Correction, pictures: list[np.ndarray], kind: Kind, overrides: Overrides
) -> Correction:
    if kind == "fundus" or overrides.colours == "luminance":
        return correction
    if any(picture.ndim == 2 for picture in pictures):
        return correction
    scale: str | None = overrides.colours
    if scale == "auto":
        scans = [correction.apply(picture).picture for picture in pictures]
        colours = np.concatenate([colour_scales.sample_colours(scan) for scan in scans])
        if not colour_scales.is_coloured(colours):
            return correction
        look = Appearance(_grey(scans[0]))
        # A photograph's colours lie near the warm scales, though not on them.
        is_warm = colour_scales.is_reddish(colours) and look.kind() == "angiogram"
        scale = colour_scales.find_scale(
            colours, colour_scales.EXACT if is_warm else colour_scales.COMPRESSED
        )
        if is_warm and scale in (None, colour_scales.TINT):
            if overrides.kind == "right":
                return correction
            cause = f"It looks like a colour photograph, not {NAMES[kind]}"
            return _left_out(correction, "wrong_kind", cause)
        if scale is None and colour_scales.is_toned(colours):
            return correction
    if scale is None:
        cause = "Its colours fit no known scale, so they cannot be turned back to grey"
        return _left_out(correction, "false_colour", cause)
    message = f"The colour scale '{scale}' was turned back to grey"
    # A grey curve can move a faint avascular zone's edge. It does not move a layer's.
    if kind == "octa" and overrides.colours == "auto" and scale != colour_scales.TINT:
        levels = colour_scales.even_steps(correction.apply(pictures[0]).picture, scale)
        correction = replace(correction, levels=levels)
        message += ", with its colours at even steps" if levels else ""
    return _noted(replace(correction, colour_scale=scale), "false_colour", message)


def _with_polarity(
    correction: Correction,
    pictures: Pictures,
    looks: list[Appearance],
    kind: Kind,
    overrides: Overrides,
) -> Correction:
    if overrides.polarity != "auto":
        inverted = overrides.polarity == "inverted"
    elif kind == "angiogram":  # only while dye fills the vessels do they tell
        inverted = max(looks, key=lambda look: abs(look.vessel_skew)).is_inverted(kind)
    else:
        inverted = 2 * sum(look.is_inverted(kind) for look in looks) > len(looks)
    if not inverted:
        return correction
    white = 255 if correction.colour_scale else max(map(_white, pictures))
    message = "It is black on white, and was inverted"
    return _noted(replace(correction, inverted_from=white), "inverted", message)


def _with_overlays(
    correction: Correction, pictures: Pictures, numbers: list[int], kind: Kind
) -> Correction:
    def masks(number: int) -> Iterator[tuple[int, ...]]:
        return map(to_runs, _drawn(correction, pictures[number], kind))

    found = {number: tuple(masks(number)) for number in numbers}
    if kind == "bscan" and not any(map(any, found.values())):
        return correction  # what a device draws on a volume, it draws on every B-scan
    every = (found.get(number) or masks(number) for number in range(len(pictures)))
    blanks, drawn = zip(*every, strict=True)
    if kind == "angiogram" and 3 * sum(map(bool, drawn)) > len(drawn):
        # A clock keeps its place, also in the frames in which dye makes it hard to see.
        anywhere = np.any([from_runs(runs, correction.inner_shape) for runs in drawn], axis=0)
        drawn = (to_runs(anywhere),) * len(drawn)
    if any(blanks):
        message = "White fill at its edge is taken as missing"
        correction = _noted(replace(correction, blanks=blanks), "white_fill", message)
    if any(drawn):
        most = max(sum(runs[1::2]) - sum(runs[::2]) for runs in drawn)
        message = f"Lines, writing or marks cover {most} px, which are taken as missing"
        correction = _noted(replace(correction, overlays=drawn), "overlay", message)
    return correction


def _drawn(
    correction: Correction, picture: np.ndarray, kind: Kind
) -> tuple[np.ndarray, np.ndarray]:
    """The masks of a picture's white fill and of its overlays."""
    shown, drawn = correction.apply(picture)
    grey = _grey(shown)
    blank = np.zeros(grey.shape, bool)
    if kind == "bscan" and (blank := overlays.white_fill(grey)).any():
        grey = grey * ~blank
    if picture.ndim == 3 and kind != "fundus":
        rgb = colour_scales.eight_bits(correction.box.of(picture) if correction.box else picture)
        if correction.colour_scale not in (None, colour_scales.TINT):
            drawn |= colour_scales.off_scale(rgb, correction.colour_scale)
        elif not colour_scales.is_coloured(colour_scales.sample_colours(rgb)):
            drawn |= overlays.coloured_marks(colour_scales.chroma(rgb))
    return blank, overlays.find_overlays(grey, kind, drawn) & ~blank


def _other_kind(looks: list[Appearance], expected: Kind) -> str | None:
    """What the pictures are, if none is of the expected kind and they agree on another."""
    seen = {look.kind() for look in looks}
    if expected == "bscan" and None in seen and not any(look.may_be_bscan for look in looks):
        return "a view from the front"
    if len(seen) > 1 or (kind := seen.pop()) in (None, expected):
        return None
    if kind == "angiogram":
        return None if expected == "fundus" else "an angiogram or a photograph"
    return NAMES[kind] if kind else None


def _is_row_of_scans(grey: np.ndarray) -> bool:
    return max(grey.shape) > LONGEST_OCTA * min(grey.shape)


def _with_orientation(
    correction: Correction, greys: list[np.ndarray], looks: list[Appearance], overrides: Overrides
) -> Correction:
    orientation = overrides.orientation
    if orientation == "auto":
        if all(look.layering < 0 and look.kind() == "bscan" for look in looks):
            from_left = sum(uprightness(cv2.transpose(grey)) for grey in greys)
            orientation = "vitreous_left" if from_left > 0 else "vitreous_right"
        else:
            from_top = sum(map(uprightness, greys)) / len(greys)
            orientation = "upside_down" if from_top < UPSIDE_DOWN else "upright"
    if orientation == "upright":
        return correction
    how = "upside down" if orientation == "upside_down" else "on its side"
    message = f"It is {how}, and was measured upright"
    return _noted(replace(correction, orientation=orientation), "orientation", message)


def _hides_too_much(picture: np.ndarray, missing: np.ndarray, kind: Kind) -> str | None:
    if missing.mean() > MOST_COVERED:
        return f"{MOST_COVERED:.0%} of the scan"
    if kind == "bscan" and hidden_columns(_grey(picture), missing).mean() > MOST_COLUMNS:
        return f"{MOST_COLUMNS:.0%} of the retina's width"
    top, left = (round(0.35 * side) for side in missing.shape)
    if kind == "octa" and missing[top:-top, left:-left].mean() > MOST_OF_FOVEA:
        return f"{MOST_OF_FOVEA:.0%} of the fovea"
    return None
