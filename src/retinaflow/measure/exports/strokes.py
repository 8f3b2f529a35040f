"""Smoothed, grey and translucent strokes, which are known by the ground that they lie on.

They lack the white and the cliffs of `writing`. But nothing in an avascular zone is bright, and no
layer of a B-scan is thin and sharp for long. Pictures are (H, W) of uint8, with signal bright.
"""

import cv2
import numpy as np

from retinaflow.measure.exports.appearance import quantile
from retinaflow.measure.exports.filling import fill
from retinaflow.measure.exports.lettering import black_letters, grey_letters
from retinaflow.measure.exports.writing import LETTER, WORD, is_empty_slab, square, touching

AROUND_FOVEA = 0.3  # of each side of an OCTA picture, which lies outside the part that is searched
COARSE = 128  # pixels each way; in a smaller picture every vessel is as sharp as ink
BRIGHT_SLAB = 110  # the least usual level of the choriocapillaris
FLOOR = 0.3  # of the way from the darkest ground to the usual, up to which it is the zone's floor
FAINTEST, PLAINEST = 60, 130  # levels above the floor: of any stroke, and of one beyond doubt
STROKE_PIXELS = 30  # in a `WORD` on the floor; the capillaries that reach it have fewer
NEXT_LETTER = 9  # pixels from those, beyond which a stroke is more likely the wall of the zone
STROKE_LENGTH = 20  # pixels, likewise
PLATEAU_STEP, PLATEAU_EDGE = 45, 12  # the height in levels and the length of a broad stroke's edge
CROSS = 11  # pixels: the least width of a cross
SATURATED = 225  # the level from which a wide vessel is as flat as a stroke
PALE_INK = 215  # the least level of the middle of a smoothed white letter's strokes
LINE_OF_TEXT = (61, 11)  # the width and height in which sharp pixels are counted
UNLIKELY = 11  # standard deviations above their usual count, were they scattered at random
FEWEST_LETTERS = 5
PIECE = 20  # pixels: the least length of a piece of a curve
CURVE = 0.3  # of a B-scan's width: that of all its pieces. A thin, bright layer has a few


def strokes_in_fovea(grey: np.ndarray) -> np.ndarray:
    """(H, W) of bool: what is drawn or written across the avascular zone of an OCTA picture."""
    drawn = np.zeros(grey.shape, bool)
    if min(grey.shape) >= COARSE and _has_zone(grey):
        top, left = (round(AROUND_FOVEA * side) for side in grey.shape)
        middle = np.ascontiguousarray(grey[top:-top, left:-left])
        # These are taken away first, since a thin stroke takes the capillaries near it too.
        marks = cv2.dilate(_small_crosses(middle), square(3)) > 0
        if (marks := marks | grey_letters(middle, int(grey.max()))).any():
            middle = fill(middle, marks)
        ground = cv2.morphologyEx(middle, cv2.MORPH_OPEN, square(3))
        strokes = _thin_strokes(middle - ground, ground) | _broad_strokes(middle, ground)
        marks |= cv2.dilate(strokes, square(3)) > 0
        rest = fill(middle, marks) if marks.any() else middle
        drawn[top:-top, left:-left] = marks | black_letters(rest)
    return drawn


def _has_zone(grey: np.ndarray) -> bool:
    """Not so the outer retina and the choriocapillaris, in whose dark middle new vessels grow."""
    low, usual, high = (quantile(grey[::4, ::4], share) for share in (0.1, 0.5, 0.97))
    is_even_speckle = usual > BRIGHT_SLAB and high - usual < 2 * (usual - low)
    return not is_even_speckle and not is_empty_slab(grey)


def _thin_strokes(height: np.ndarray, ground: np.ndarray) -> np.ndarray:
    level = cv2.blur(ground, (9, 9))
    darkest, usual = quantile(level[::2, ::2], 0.01), quantile(level[::2, ::2], 0.6)
    floor = level < darkest + FLOOR * (usual - darkest) + 3
    if floor.all():
        return np.zeros_like(height)
    capillaries = quantile(height[~floor], 0.9)
    faint = (height >= np.clip(0.8 * capillaries, FAINTEST, PLAINEST)).view(np.uint8)
    plain = (floor & (height >= np.clip(1.3 * capillaries, FAINTEST, PLAINEST))).view(np.uint8)
    counts = cv2.boxFilter(plain, -1, (WORD[0], WORD[1] + 4), normalize=False)
    words = (plain & (counts >= STROKE_PIXELS)) | _row_of_letters(height >= FAINTEST, level < usual)
    curves = _long_pieces(faint & floor, STROKE_LENGTH)[0]
    if not (words.any() or curves.any()):
        return words
    # They go on over the zone's rim, and what is left of them there would pass for its wall.
    near = cv2.dilate(words, np.ones((WORD[1], 2 * NEXT_LETTER + 1), np.uint8)) & np.where(
        floor, height >= FAINTEST, faint
    )
    return np.asarray(near | touching(faint, curves))


def _row_of_letters(strokes: np.ndarray, is_dark: np.ndarray) -> np.ndarray:
    """The pieces on dark ground that stand side by side, with one top and one foot."""
    _, pieces, boxes, _ = cv2.connectedComponentsWithStats(strokes.view(np.uint8))
    xs, tops, widths, heights, areas = boxes.T
    on_dark = np.bincount(pieces[is_dark], minlength=len(boxes)) > 0.8 * areas
    is_letter = on_dark & (heights >= LETTER) & (heights > widths) & (areas >= 1.8 * heights)
    letters = np.flatnonzero(is_letter[1:]) + 1
    x, top, foot = (each[letters] for each in (xs, tops, tops + heights))
    beside = (top == top[:, None]) & (foot == foot[:, None]) & (abs(x - x[:, None]) < WORD[0])
    return np.isin(pieces, letters[beside.sum(axis=1) >= 3]).view(np.uint8)


def _small_crosses(grey: np.ndarray) -> np.ndarray:
    """Two short, level lines that cross, as where a device marks the point of fixation."""
    height, arms = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, square(5)), []
    for along in (np.ones((1, CROSS), np.uint8), np.ones((CROSS, 1), np.uint8)):
        is_level = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, along) < PLATEAU_STEP / 2
        is_high = cv2.blur(height, along.shape[::-1]) > PLAINEST
        arms.append(np.asarray(cv2.dilate((is_level & is_high).view(np.uint8), along), np.uint8))
    crossings = arms[0] & arms[1]
    return touching(arms[0] | arms[1], crossings) if crossings.any() else crossings


def _broad_strokes(grey: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """Flat plateaus with an abrupt edge, such as a watermark's letters."""
    beside = cv2.erode(cv2.morphologyEx(grey, cv2.MORPH_CLOSE, square(3)), square(3))
    step, roughness = cv2.subtract(ground, beside), cv2.dilate(grey, square(3)) - ground
    edges = (step >= PLATEAU_STEP) & (roughness < 0.4 * step) & (ground < SATURATED)
    seeds = _long_pieces(edges.view(np.uint8), PLATEAU_EDGE)[0]
    if not seeds.any():
        return seeds
    # Its other letters stand in the same rows.
    rows = cv2.dilate(seeds.max(axis=1, keepdims=True), square(WORD[0])) > 0
    return np.asarray(rows & (ground >= quantile(ground[seeds > 0], 0.1) - PLATEAU_STEP / 4))


def words_on_speckle(grey: np.ndarray) -> np.ndarray:
    """(H, W) of bool: thin white letters, as a row that has more sharp pixels than chance gives."""
    drawn = np.zeros(grey.shape, bool)
    height = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, square(3))
    sharpest = max(0.9 * quantile(height[::3, ::3], 0.97), 100)
    ink = ((height >= sharpest) & (grey >= PALE_INK)).view(np.uint8)
    counts = cv2.boxFilter(ink, -1, LINE_OF_TEXT, normalize=False)
    usual = quantile(counts[::4, ::4], 0.7)
    dense = (counts > usual + UNLIKELY * np.sqrt(usual + 5)).view(np.uint8)
    if not dense.any() or is_empty_slab(grey):
        return drawn
    for outline in cv2.findContours(dense, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, across, down = cv2.boundingRect(outline)
        reach, middle = LINE_OF_TEXT[0] * 2 // 3, y + down // 2
        line = np.s_[max(middle - 8, 0) : middle + 9, max(x - reach, 0) : x + across + reach]
        strokes = ((height[line] >= 0.75 * sharpest) & (grey[line] >= 0.8 * PALE_INK)).view(
            np.uint8
        )
        _, tops, widths, heights, _ = cv2.connectedComponentsWithStats(strokes)[2][1:].T
        feet = (tops + heights)[(heights >= LETTER - 1) & (widths < 3 * heights)]
        # Letters stand on one line, and capillaries do not.
        if np.convolve(np.bincount(feet, minlength=1), [1, 1]).max() >= FEWEST_LETTERS:
            drawn[line] |= cv2.dilate(strokes, square(3)) > 0
    return drawn


def curves_on_bscan(grey: np.ndarray, known: np.ndarray) -> np.ndarray:
    """(H, W) of bool: smoothed white curves and black ones, beside the `known` overlays."""
    lowest, highest = cv2.erode(grey, square(3)), cv2.dilate(grey, square(3))
    height, depth = grey - cv2.dilate(lowest, square(3)), cv2.erode(highest, square(3)) - grey
    drop, rise = grey - lowest, highest - grey
    drawn = np.zeros(grey.shape, np.uint8)
    white = (grey >= 170) & (height >= 20)
    if (seeds := _curve(white & (drop >= 90) & ~known)).any():
        drawn |= cv2.dilate(touching(white.view(np.uint8), seeds), square(3)) > 0
    if (seeds := _curve((grey <= 10) & (depth >= 70) & ~known)).any():
        # Black on the vitreous does not show, except that the surface under it is too abrupt.
        drawn |= seeds | _long_pieces(((grey == 0) & (rise >= 60)).view(np.uint8), PIECE // 2)[0]
    return drawn > 0


def _curve(sharp: np.ndarray) -> np.ndarray:
    """The pieces of a mask that are no specks, if its long ones add up to a drawn curve."""
    sharp = sharp.view(np.uint8)
    sharp[:4] = sharp[-4:] = sharp[:, :4] = sharp[:, -4:] = 0  # cropping leaves lines there
    if _long_pieces(sharp, PIECE)[1] < CURVE * sharp.shape[1]:
        return np.zeros_like(sharp)
    return _long_pieces(sharp, PIECE // 3)[0]


def _long_pieces(mask: np.ndarray, shortest: int) -> tuple[np.ndarray, int]:
    """The pieces of a mask that reach so far across or down, and how far they reach in all."""
    pieces = np.zeros_like(mask)
    if cv2.countNonZero(mask) < shortest:
        return pieces, 0
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    reaches = [(max(cv2.boundingRect(each)[2:]), each) for each in outlines if len(each) > shortest]
    long = [(reach, outline) for reach, outline in reaches if reach >= shortest]
    if long:
        cv2.drawContours(pieces, [outline for _, outline in long], -1, (1,))
    return pieces, sum(reach for reach, _ in long)
