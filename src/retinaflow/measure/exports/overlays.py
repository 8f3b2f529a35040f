"""What was drawn over a scan: lines, bars, boxes, writing and coloured marks.

Light blurs every edge in an eye, and speckle roughens every surface. What is drawn is of one level,
and ends from one pixel to the next. Pictures are (H, W) of uint8, with signal bright.
"""

import cv2
import numpy as np

from retinaflow.measure.exports.choices import Kind
from retinaflow.measure.exports.filling import fill
from retinaflow.measure.exports.panels import find_insets
from retinaflow.measure.exports.ruled import ruled_lines
from retinaflow.measure.exports.strokes import curves_on_bscan, strokes_in_fovea, words_on_speckle
from retinaflow.measure.exports.writing import RIM, find_writing, square

RUN = 24  # pixels for which a line keeps to one row or column, and to one level
LINE_CONTRAST = 40  # levels between a line and what lies beside it
ABRUPT = 0.8  # of that contrast, which the very next pixel shows
PLAIN = 0.85  # of the pixels in a row of a line or a box, which are at its level
RIPPLE = 24  # levels by which compression makes a line uneven
HAIRLINE = 3  # pixels; a thinner line along the picture's edge is left by cropping, and harmless
THIN = 5  # pixels; a darker band that is thicker is background, except in speckle
MARK_CHROMA, FRINGE_CHROMA = 48, 24  # of a coloured mark, and of what compression smears round it
TRANSLUCENT = 25  # levels that a translucent line adds to the scan beneath it
VEILED = 0.65  # the most of the speckle that shows through it
FILL_CONTACT = 30  # pixels along the picture's edge that a white fill touches


def find_overlays(grey: np.ndarray, kind: Kind, known: np.ndarray) -> np.ndarray:
    """(H, W) of bool: the `known` overlays, with writing, curves, lines, boxes and insets."""
    lines = np.zeros(grey.shape, bool)
    _mark_lines(grey, kind, lines)
    _mark_lines(cv2.transpose(grey), kind, lines.T)
    drawn = known | lines | find_writing(grey, kind, lines)
    if kind == "bscan":
        drawn |= curves_on_bscan(grey, lines | known) | find_insets(grey)
    elif kind == "octa":
        # An eye that moves leaves such lines too, but in one direction only.
        if (rows := _veiled_rows(grey)).any() and (columns := _veiled_rows(grey.T)).any():
            drawn |= rows[:, None] | columns
        rest = fill(grey, drawn) if drawn.any() else grey
        drawn |= ruled_lines(rest) | words_on_speckle(rest) | strokes_in_fovea(rest)
    elif kind == "angiogram":
        drawn |= ruled_lines(grey)
    return drawn


def coloured_marks(chroma: np.ndarray) -> np.ndarray:
    """(H, W) of bool: the coloured pixels of a grey picture, from its `chroma`."""
    marks = (chroma >= MARK_CHROMA).view(np.uint8)
    if cv2.countNonZero(marks) < 8:
        return np.zeros(chroma.shape, bool)
    # Compression smears a mark's colour further than its brightness, which is all that is read.
    nearby = cv2.dilate(chroma, square(5))
    return (nearby >= MARK_CHROMA) & (chroma >= np.maximum(nearby // 4, FRINGE_CHROMA))


def white_fill(grey: np.ndarray) -> np.ndarray:
    """(H, W) of bool: the white wedges that are left where a B-scan was turned or shifted."""
    wedges = np.zeros(grey.shape, bool)
    if np.count_nonzero(_rim(grey) >= 245) < FILL_CONTACT:
        return wedges
    count, parts = cv2.connectedComponents((grey >= 235).view(np.uint8))
    contact = np.bincount(_rim(parts), minlength=count)
    # A saturated layer may touch the edge too, but its edge is far longer than its contact.
    cliffs = np.bincount(parts[cv2.erode(grey, square(3)) < 100], minlength=count)
    for part in np.flatnonzero(
        (contact >= FILL_CONTACT) & (4 * cliffs >= contact) & (cliffs < 3 * contact)
    ):
        if part and (piece := parts == part)[RIM:-RIM, RIM:-RIM].any():
            wedges |= piece
    return cv2.dilate(wedges.view(np.uint8), square(5)) > 0


def _rim(picture: np.ndarray) -> np.ndarray:
    return np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])


def _mark_lines(grey: np.ndarray, kind: Kind, drawn: np.ndarray) -> None:
    """Mark in `drawn` the level lines, bars and boxes that run along the rows."""
    half = np.ascontiguousarray(grey[:, ::2])
    along = np.ones((1, RUN // 2 + 1), np.uint8)
    unevenness = cv2.morphologyEx(half, cv2.MORPH_GRADIENT, along)
    contrast = cv2.blur(cv2.absdiff(half[1:], half[:-1]), along.shape[::-1])
    needed = cv2.addWeighted(unevenness, 3, unevenness, 0, LINE_CONTRAST)
    for inwards, is_edge in ((1, contrast > needed[1:]), (-1, contrast > needed[:-1])):
        for row in np.flatnonzero(is_edge.any(axis=1)):
            y, columns = row + (inwards > 0), 2 * np.flatnonzero(is_edge[row])
            while len(columns):
                end = _mark_line(grey, kind, drawn, int(y), columns[0], inwards)
                columns = columns[columns >= end]
    if kind in ("octa", "bscan"):
        drawn[_smooth_rows(half)] = True
    if kind in ("bscan", "angiogram"):
        _mark_translucent(grey, drawn)


def _mark_translucent(grey: np.ndarray, drawn: np.ndarray) -> None:
    """Mark the rows of a line through which the scan shows: they brighten it, and at once."""
    means = cv2.reduce(grey, 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F).ravel()
    jumps = np.diff(means)
    starts = (jumps[1:] > TRANSLUCENT / 3) & (jumps[:-1] <= TRANSLUCENT / 3)
    for first in np.flatnonzero(starts[THIN : -2 * THIN]) + THIN + 2:
        end = first + int(np.argmin(jumps[first : first + THIN])) + 1
        end += jumps[end] < -TRANSLUCENT / 3  # a smoothed edge takes two rows
        rows = cv2.blur(grey[first - 2 : end + 2].astype(np.float32), (2 * RUN + 1, 1))
        added = rows[2 + np.argmax(means[first:end])] - np.maximum(rows[1], rows[-2])
        # A layer's flanks go on falling, and its edges wander from one row to another.
        flanks = np.maximum(np.abs(rows[1] - rows[0]), np.abs(rows[-2] - rows[-1]))
        is_line = added > TRANSLUCENT + 2 * (end - first + 1) * flanks
        if np.count_nonzero(is_line) > max(2 * RUN, len(is_line) / 4):
            drawn[first:end] |= added > TRANSLUCENT / 3


def _mark_line(
    grey: np.ndarray, kind: Kind, drawn: np.ndarray, y: int, x: int, inwards: int
) -> int:
    """Follow a line from a point on its edge to its ends and its far edge. Returns its end."""
    run = np.sort(grey[y, max(x - RUN // 2, 0) : x + RUN // 2 + 1 : 2]).tolist()
    level, tolerance = run[len(run) // 2], min(2 * (run[-1] - run[0]) + 2, RIPPLE)
    is_level = np.abs(grey[y].astype(np.int16) - level) <= tolerance
    # A stray pixel, or a line that crosses, does not end it.
    breaks = np.flatnonzero(np.convolve(is_level, np.ones(5), "same") < 2)
    start = int(breaks[breaks < x].max(initial=-1)) + 1
    end = int(breaks[breaks > x].min(initial=len(is_level)))
    if end - start < max(RUN, min(grey.shape) // 16):
        return end
    rows = grey[::inwards, start:end]
    first = y if inwards > 0 else len(grey) - 1 - y
    onwards = np.abs(rows[first : first + len(grey) // 3].astype(np.int16) - level)
    shares = (onwards <= tolerance).mean(axis=1)
    # A box may have writing on it, but its first and last rows are plain.
    plain = np.flatnonzero(np.logical_and.accumulate(shares > 0.4) & (shares > PLAIN))
    thickness = int(plain.max(initial=-1)) + 1
    is_even = np.median(onwards[0]) <= RIPPLE / 4  # unlike the line that a moving eye leaves
    if is_even and _is_drawn(rows, first, thickness, level, kind):
        drawn[::inwards, start:end][first : first + thickness] = True
    return end


def _is_drawn(rows: np.ndarray, first: int, thickness: int, level: int, kind: Kind) -> bool:
    """Whether a band of `rows` stands out at once on both sides, as no vessel or layer does."""
    sides = [rows[:first][::-1][:3], rows[first + thickness :][:3]]
    sides = [side.astype(np.int16) - level for side in sides if len(side) == 3]
    if not thickness or not sides or (len(sides) == 1 and thickness <= HAIRLINE):
        return False
    nearest = np.array([np.median(np.abs(side[0])) for side in sides])
    further = np.array([np.median(np.abs(side[1:])) for side in sides])
    if nearest.min() < LINE_CONTRAST or (nearest < ABRUPT * further).any():
        return False
    if all(side.mean() < 0 for side in sides):
        return True
    # Black is also what a device pads with, and what it shows where there is no signal.
    is_black_box = kind == "octa" and len(sides) == 2
    is_line = thickness <= THIN and len(sides) == 2 and sides[0].mean() * sides[1].mean() > 0
    return rows.shape[1] >= 2 * RUN and (is_black_box or is_line)


def _roughness(speckle: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(H, 1) each: the speckle of each row, and of the rows near it."""
    steps = cv2.absdiff(speckle[:, 1:], speckle[:, :-1])
    roughness = cv2.reduce(steps, 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F)
    return roughness, cv2.morphologyEx(roughness, cv2.MORPH_CLOSE, np.ones((THIN + 2, 1), np.uint8))


def _veiled_rows(speckle: np.ndarray) -> np.ndarray:
    """Rows that are brighter and smoother than those near them, as under a translucent line."""
    roughness, around = _roughness(speckle)
    means = cv2.reduce(speckle, 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F)
    added = cv2.morphologyEx(means, cv2.MORPH_TOPHAT, np.ones((THIN + 2, 1), np.uint8)).ravel()
    veiled = (added > TRANSLUCENT) & (roughness < VEILED * around).ravel()
    return np.asarray((np.convolve(veiled, np.ones(3), "same") > 0) & (added > TRANSLUCENT / 2))


def _smooth_rows(speckle: np.ndarray) -> np.ndarray:
    """Rows with hardly any of the speckle of those near them: faint or compressed lines."""
    roughness, around = _roughness(speckle)
    smooth = (roughness < np.minimum(0.35 * around - 2, RIPPLE / 2)).ravel()
    smooth[:THIN] = smooth[-THIN:] = False
    return smooth & (speckle.shape[1] >= 2 * RUN)  # a short row may be smooth by chance
