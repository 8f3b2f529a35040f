"""White writing, curves and dashes, which are told from tissue by their edges.

Light blurs every edge in an eye. Ink ends from one pixel to the next, at a cliff.
"""

from typing import NamedTuple

import cv2
import numpy as np

from retinaflow.measure.exports.appearance import quantile
from retinaflow.measure.exports.choices import Kind

WORD = (41, 11)  # the width and height in which cliffs are counted
STROKE = 0.75  # of a cliff: the drop at the edge of a smoothed letter's fainter strokes
LETTER = 7  # pixels: the least height of a letter
BLOB = 0.62  # the share of its box that a bright speck fills, and a letter does not
CURVE_EDGES = 60  # cliffs in one piece, which make a drawn curve however thin it is
FAINT_EDGE = 40  # levels that ink still drops where it crosses bright tissue
FRINGE = 20  # levels that a smoothed line adds to the pixels beside it
RIM = 2  # pixels along the picture's edge, where cropping leaves harmless white lines
EMPTY_SLAB = 50  # the most that the usual level of an outer retina slab is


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


def square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def is_empty_slab(grey: np.ndarray) -> bool:
    """Whether an OCTA picture is dark, with no vessels in its top and bottom fifths."""
    sample = grey[::4, ::4]
    outer = np.concatenate([sample[: len(sample) // 5 + 1], sample[-(len(sample) // 5) - 1 :]])
    return quantile(sample, 0.5) < EMPTY_SLAB and quantile(outer, 0.9) < 2 * EMPTY_SLAB


def find_writing(grey: np.ndarray, kind: Kind, lines: np.ndarray) -> np.ndarray:
    """(H, W) of bool: the ink in (H, W) of uint8, beside the `lines` that are known already."""
    ink, brightest = INKS[kind], max(int(grey.max()), 128)
    cliff = int(ink.cliff * brightest)
    white = ((grey >= int(ink.white * brightest)) & ~lines).view(np.uint8)
    white[:RIM] = white[-RIM:] = white[:, :RIM] = white[:, -RIM:] = 0
    drop = grey - cv2.erode(grey, square(3))
    edges = _without_vessels(white & (drop >= cliff), grey, drop, kind)
    if cv2.countNonZero(edges) < ink.edges:
        return np.zeros(grey.shape, bool)

    counts = cv2.boxFilter(edges, -1, WORD, normalize=False, borderType=cv2.BORDER_CONSTANT)
    usual = quantile(counts[::4, ::4], 0.85)  # a sharpened picture has such edges all over
    dense = (counts >= min(ink.edges + 6 * usual, 255)).view(np.uint8)
    curves = _curves(edges, CURVE_EDGES * (1 + usual / 8))
    words = np.zeros_like(edges)
    if (dense > cv2.dilate(curves, square(WORD[1]))).any():
        words = _words(edges, dense, white | ((drop >= STROKE * cliff) & ~lines))
    seeds = curves | words | _dashes(edges, white)
    if not seeds.any():
        return np.zeros(grey.shape, bool)

    # Over bright tissue the ink goes on without a cliff, and within a logo it has no edge at all.
    pure = (grey >= quantile(grey[seeds > 0], 0.25)) & (drop >= FAINT_EDGE) & ~lines
    solid = cv2.morphologyEx(white & (cv2.dilate(seeds, square(31)) > 0), cv2.MORPH_OPEN, square(5))
    drawn = touching(solid | pure, seeds)
    if words.any():  # smoothed letters have grey strokes between their white ones
        near = cv2.dilate(words, np.ones((7, 25), np.uint8))
        drawn |= near & (drop >= cliff // 2) & (grey > brightest // 2)
    wider = cv2.dilate(drawn, square(3))
    fringe, beyond = wider - drawn, cv2.dilate(wider, square(3)) - wider
    is_smoothed = words.any() or cv2.mean(grey, fringe)[0] > cv2.mean(grey, beyond)[0] + FRINGE
    return np.asarray(wider if is_smoothed else drawn, bool)


def _without_vessels(
    edges: np.ndarray, grey: np.ndarray, drop: np.ndarray, kind: Kind
) -> np.ndarray:
    if kind == "octa" and is_empty_slab(grey):
        # New vessels are as sharp as ink there, and are the very thing that is looked for.
        top, left = (side // 5 for side in grey.shape)
        edges[top:-top, left:-left] = 0
    elif kind in ("angiogram", "fundus") and edges.any():
        # A vessel full of dye falls further beyond the next pixel, and the rim on one side only.
        height = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, square(9))
        next_pixel = grey - cv2.erode(grey, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
        edges &= (next_pixel >= height - height // 6) & (height >= drop - drop // 4)
    return edges


def _words(edges: np.ndarray, dense: np.ndarray, strokes: np.ndarray) -> np.ndarray:
    """The edges around where they are `dense`, if the `strokes` there make letters."""
    near = cv2.dilate(dense, np.ones((WORD[1], 2 * WORD[0] + 1), np.uint8))
    # Bright tissue has cliffs in its speckle, among many more pixels that fall short of one.
    added = np.count_nonzero(near & strokes) - strokes.mean() * np.count_nonzero(near)
    is_ink = added < 5 * np.count_nonzero(near & edges) and _letters(near & strokes) >= 2
    return edges & near if is_ink else np.zeros_like(edges)


def touching(mask: np.ndarray, seeds: np.ndarray) -> np.ndarray:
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
