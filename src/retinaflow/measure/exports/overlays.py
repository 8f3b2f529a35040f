"""What was drawn over a scan: lines, bars, boxes, writing and coloured marks.

Light blurs every edge in an eye, and speckle roughens every surface. What is drawn is of one level,
and ends from one pixel to the next. Pictures are (H, W) of uint8, with signal bright.
"""

from typing import NamedTuple

import cv2
import numpy as np

from retinaflow.measure.exports.appearance import quantile
from retinaflow.measure.exports.choices import Kind

RUN = 24  # pixels for which a line keeps to one row or column, and to one level
LINE_CONTRAST = 40  # levels between a line and what lies beside it
ABRUPT = 0.8  # of that contrast, which the very next pixel shows
PLAIN = 0.85  # of the pixels in a row of a line or a box, which are at its level
RIPPLE = 24  # levels by which compression makes a line uneven
HAIRLINE = 3  # pixels; a thinner line along the picture's edge is left by cropping, and harmless
THIN = 5  # pixels; a darker band that is thicker is background, except in speckle
STROKE = 0.75  # of a cliff: the drop at the edge of a smoothed letter's fainter strokes
WORD = (41, 11)  # the width and height in which the edges of writing are counted
LETTER = 7  # pixels: the least height of a stroke, which bright specks in a row do not reach
BLOB = 0.62  # the share of its box that a speck fills, and a letter does not
FRINGE = 20  # levels that a smoothed line adds to the pixels beside it
CURVE_EDGES = 60  # edges in one piece, which make a drawn curve however thin it is
MARK_CHROMA, FRINGE_CHROMA = 48, 24  # of a coloured mark, and of what compression smears round it
FILL_CONTACT = 30  # pixels along the picture's edge that a white fill touches


class Ink(NamedTuple):
    """What writing is told by. The brightest capillaries have a few such edges too."""

    white: float  # its least level, as a share of the brightest
    cliff: float  # the least drop at its edge, likewise
    edges: int  # how many such edges there are in a `WORD`


INKS: dict[Kind, Ink] = {
    "bscan": Ink(0.88, 0.6, 16),
    "octa": Ink(0.88, 0.6, 22),
    "angiogram": Ink(0.85, 0.5, 16),
    "fundus": Ink(0.85, 0.5, 16),
}


def _square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def find_overlays(grey: np.ndarray, kind: Kind) -> np.ndarray:
    """(H, W) of bool: white writing and curves, and straight lines and boxes of any level."""
    lines = np.zeros(grey.shape, bool)
    _mark_lines(grey, kind, lines)
    _mark_lines(cv2.transpose(grey), kind, lines.T)
    return lines | _writing(grey, kind, lines)


def coloured_marks(chroma: np.ndarray) -> np.ndarray:
    """(H, W) of bool: the coloured pixels of a grey picture, from its `chroma`."""
    marks = (chroma >= MARK_CHROMA).view(np.uint8)
    if cv2.countNonZero(marks) < 8:
        return np.zeros(chroma.shape, bool)
    return (cv2.dilate(marks, _square(5)) > 0) & (chroma >= FRINGE_CHROMA)


def white_fill(grey: np.ndarray) -> np.ndarray:
    """(H, W) of bool: the white wedges that are left where a B-scan was turned or shifted."""
    fill = np.zeros(grey.shape, bool)
    if np.count_nonzero(_rim(grey) >= 245) < FILL_CONTACT:
        return fill
    count, parts = cv2.connectedComponents((grey >= 235).view(np.uint8))
    contact = np.bincount(_rim(parts), minlength=count)
    # A saturated layer may touch the edge too, but its edge is not as long as its contact.
    cliffs = np.bincount(parts[cv2.erode(grey, _square(3)) < 100], minlength=count)
    for part in np.flatnonzero(
        (contact >= FILL_CONTACT) & (4 * cliffs >= contact) & (cliffs < 3 * contact)
    ):
        if part:
            fill |= parts == part
    return cv2.dilate(fill.view(np.uint8), _square(5)) > 0


def _rim(picture: np.ndarray) -> np.ndarray:
    return np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])


def _writing(grey: np.ndarray, kind: Kind, lines: np.ndarray) -> np.ndarray:
    """White letters, curves and dashes, beside the `lines` that are known already."""
    brightest = max(int(grey.max()), 128)
    ink = INKS[kind]
    white = (grey >= int(ink.white * brightest)).view(np.uint8)
    drop = grey - cv2.erode(grey, _square(3))
    edges = white & (drop >= int(ink.cliff * brightest)) & ~lines
    if kind in ("angiogram", "fundus") and edges.any():
        # A vessel full of dye falls further beyond the next pixel, and the rim on one side only.
        height = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, _square(9))
        next_pixel = grey - cv2.erode(grey, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
        edges &= (next_pixel >= height - height // 6) & (height >= drop - drop // 4)
    if cv2.countNonZero(edges) < ink.edges:
        return np.zeros(grey.shape, bool)

    counts = cv2.boxFilter(edges, -1, WORD, normalize=False, borderType=cv2.BORDER_CONSTANT)
    usual = quantile(counts[::4, ::4], 0.85)  # a sharpened picture has such edges all over
    dense = (counts >= min(ink.edges + 6 * usual, 255)).view(np.uint8)
    curves = _curves(edges, CURVE_EDGES * (1 + usual / 8))
    words = np.zeros_like(edges)
    if (dense > cv2.dilate(curves, _square(WORD[1]))).any():
        near = cv2.dilate(dense, np.ones((WORD[1], 2 * WORD[0] + 1), np.uint8))
        # A bright layer has cliffs in its speckle, among many more pixels that fall short of it.
        strokes = near & (white | (drop >= int(STROKE * ink.cliff * brightest))) & ~lines
        is_thin = kind == "octa" or 6 * np.count_nonzero(near & edges) > np.count_nonzero(strokes)
        if is_thin and _letters(strokes) >= 2:
            words = edges & near
    seeds = curves | words | _dashes(edges, white)
    if not seeds.any():
        return np.zeros(grey.shape, bool)

    # Over bright tissue the ink goes on without a cliff, and within a logo it has no edge at all.
    pure = (grey >= quantile(grey[seeds > 0], 0.25)).view(np.uint8)
    solid = cv2.morphologyEx(
        white & (cv2.dilate(seeds, _square(31)) > 0), cv2.MORPH_OPEN, _square(5)
    )
    drawn = seeds | _touching((solid | (pure & (drop >= LINE_CONTRAST))) & ~lines, seeds)
    if words.any():  # smoothed letters have grey strokes between their white ones
        near = cv2.dilate(words, np.ones((7, 25), np.uint8))
        drawn |= near & (drop >= int(ink.cliff / 2 * brightest)) & (grey > brightest // 2)
    wider = cv2.dilate(drawn, _square(3))
    fringe, beyond = wider - drawn, cv2.dilate(wider, _square(3)) - wider
    is_smoothed = words.any() or cv2.mean(grey, fringe)[0] > cv2.mean(grey, beyond)[0] + FRINGE
    return np.asarray(wider if is_smoothed else drawn, bool)


def _touching(mask: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The pieces of a mask that hold a seed."""
    count, pieces = cv2.connectedComponents(mask | seeds)
    chosen = np.zeros(count, np.uint8)
    chosen[pieces[seeds > 0]] = 1
    return np.asarray(chosen.take(pieces))


def _curves(edges: np.ndarray, shortest: float) -> np.ndarray:
    """The edges that form long, thin pieces, such as a grid's circles or an arrow."""
    curves = np.zeros_like(edges)
    outlines, _ = cv2.findContours(edges, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    long = [outline for outline in outlines if len(outline) >= shortest]
    return cv2.drawContours(curves, long, -1, (1,)) if long else curves


def _letters(mask: np.ndarray) -> int:
    """How many pieces are tall and made of strokes. A bright speck in the retina is a blob."""
    x, y, width, height = cv2.boundingRect(mask)
    stats = cv2.connectedComponentsWithStats(mask[y : y + height, x : x + width].copy())[2]
    widths, heights, areas = stats[1:, 2:].T
    is_strokes = (areas < BLOB * widths * heights) | (heights > 3 * widths)
    return int(np.count_nonzero((heights >= LETTER) & is_strokes))


def _dashes(edges: np.ndarray, white: np.ndarray) -> np.ndarray:
    """What is white in the rows and columns that have many more edges than the others."""
    dashes = np.zeros_like(edges)
    for axis, marked, lines in ((1, dashes, white), (0, dashes.T, white.T)):
        counts = cv2.reduce(edges, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
        rows = counts > lines.shape[1] / 6 + 4 * counts.mean()
        marked[rows] |= lines[rows]
    return dashes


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
    if _is_drawn(rows, first, thickness, level, kind):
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


def _smooth_rows(speckle: np.ndarray) -> np.ndarray:
    """Rows with hardly any of the speckle of those near them: faint or compressed lines."""
    steps = cv2.absdiff(speckle[:, 1:], speckle[:, :-1])
    roughness = cv2.reduce(steps, 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F)
    around = cv2.morphologyEx(roughness, cv2.MORPH_CLOSE, np.ones((THIN + 2, 1), np.uint8))
    smooth = (roughness < 0.35 * around - 2).ravel()
    smooth[:THIN] = smooth[-THIN:] = False
    return smooth & (speckle.shape[1] >= 2 * RUN)  # a short row may be smooth by chance
