"""Grey and black letters across the fovea of an OCTA picture, which are known by their stems.

They are no brighter than a capillary, and no darker than the space beside it. But speckle beads a
capillary, while a stem keeps one level along a row or a column.
"""

from typing import NamedTuple

import cv2
import numpy as np

from retinaflow.measure.exports.appearance import quantile
from retinaflow.measure.exports.writing import square

WORD = (41, 13)  # the width and height over which evidence of stems is summed
LETTER = 11  # the width over which it is summed to find the ends of the words
FRINGE = 2  # pixels beyond the even parts of the stems, which the letters reach too
LEAST_HEIGHT = 3  # pixels of a line of letters; the edge of a blink is as even, but has one
RIPPLE = 1.5  # levels by which the evenest stem is taken to vary
CLIPPED, DARK = 10, 25  # levels from white and from black, within which a pixel is either
MOST_REPEATED = 0.08  # of the lit pixels of speckle, which equal the one above them
PERFUSED = 0.45  # of the usual level of flow
MOST_USUAL = 5  # evidence in a word's space; clipping leaves more all over a picture
SAME_INK = 20  # levels from that of the stems
_ALONG = np.ones((3, 1), np.uint8)
_ACROSS = np.array([[-0.5, 1, -0.5]], np.float32)


class Shade(NamedTuple):
    """Of ink, and what tells it from speckle."""

    sign: int  # 1 if it is brighter than the ground
    steadiness: float  # the least height of a stem over its unevenness
    unlikely: float  # standard deviations by which a word has more evidence than is usual


GREY, BLACK = Shade(1, 4.5, 9), Shade(-1, 3, 16)


def grey_letters(middle: np.ndarray, white: int) -> np.ndarray:
    """(H, W) of bool: the box round a line of letters that are brighter than their ground.

    `middle` is (H, W) of uint8. `white` is the highest level of its picture, since a vessel that
    is clipped there is as even as ink.
    """
    return _letters(middle, GREY, middle < white - CLIPPED)


def black_letters(middle: np.ndarray) -> np.ndarray:
    """Likewise, once brighter marks are filled: the ground beside those would pass for a stem."""
    # The zone's floor is clipped to black in many pictures, and black letters do it no harm.
    flow = cv2.blur(cv2.dilate(middle, square(3)), (7, 7))
    is_perfused = flow > PERFUSED * quantile(flow[::3, ::3], 0.6)
    return _letters(middle, BLACK, (middle < DARK) & is_perfused)


def _letters(grey: np.ndarray, shade: Shade, may_be_ink: np.ndarray) -> np.ndarray:
    box = np.zeros(grey.shape, bool)
    evidence = _stems(grey, shade) * may_be_ink
    words = _summed(evidence, WORD)
    usual = quantile(words[::4, ::4], 0.6)
    # A line of letters has no like just above or below it, as a vessel has.
    padded = cv2.copyMakeBorder(words, WORD[1] + 1, WORD[1] + 1, 0, 0, cv2.BORDER_REPLICATE)
    chance = np.maximum((padded[: len(words)] + padded[-len(words) :]) / 2, usual)
    _, most, _, (x, y) = cv2.minMaxLoc((words - chance) / np.sqrt(chance + 1))
    if most > shade.unlikely and usual <= MOST_USUAL and _is_beaded(grey):
        rows, columns = _line_through(evidence, x, y, usual)
        if rows.stop - rows.start >= LEAST_HEIGHT + 2 * FRINGE:
            box[rows, _with_round_letters(grey[rows], evidence[rows], columns)] = True
    return box


def _stems(grey: np.ndarray, shade: Shade) -> np.ndarray:
    """The log of the factor by which each pixel exceeds the shade's `steadiness`, or else 0."""
    ratio = np.ones(grey.shape, np.float32)
    for along, across in ((_ALONG, _ACROSS), (_ALONG.T, _ACROSS.T)):
        unevenness = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, along) + np.float32(RIPPLE)
        height = cv2.filter2D(grey, cv2.CV_32F, shade.sign / shade.steadiness * across)
        np.maximum(ratio, cv2.erode(height, along) / unevenness, out=ratio)
    return np.log(ratio)


def _is_beaded(grey: np.ndarray) -> bool:
    """Not so a picture of few levels, or one that was enlarged by repeating its pixels."""
    lit = ((grey > quantile(grey, 0.5)) & (grey < grey.max()))[1:]
    return bool(np.sum(lit & (grey[1:] == grey[:-1])) < MOST_REPEATED * lit.sum())


def _summed(evidence: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.boxFilter(evidence, -1, size, normalize=False, borderType=cv2.BORDER_CONSTANT)


def _line_through(evidence: np.ndarray, x: int, y: int, usual: float) -> tuple[slice, slice]:
    """The rows and columns of the line of letters that has a word at this place."""
    width, height = WORD
    top = max(y - height // 2 - FRINGE, 0)
    band = evidence[top : y + height // 2 + FRINGE + 1]
    word = band[:, max(x - width // 2, 0) : x + width // 2 + 1]
    shares = word.sum(axis=1).cumsum() / word.sum()
    first, last = top + np.searchsorted(shares, [0.04, 0.96])
    # Black letters hardly show in the zone, so a gap does not end the line.
    stems = evidence[first : last + 1].sum(axis=0)
    letters = _summed(stems[None], (LETTER, 1))[0]
    chance = usual * LETTER / width
    is_letter = letters >= min(chance + 3 * np.sqrt(chance + 0.5), letters.max())
    # A letter's sum may peak between its stems.
    columns = np.flatnonzero(is_letter & (stems > 0))
    left, right = (columns if len(columns) else np.flatnonzero(stems))[[0, -1]]
    rows = slice(max(first - FRINGE, 0), last + FRINGE + 1)
    return rows, slice(max(left - FRINGE, 0), right + FRINGE + 1)


def _with_round_letters(line: np.ndarray, evidence: np.ndarray, columns: slice) -> slice:
    """A letter such as S has no stem, but has about as much ink as the letters beside it."""
    level = np.average(line[:, columns], weights=evidence[:, columns])
    ink = (np.abs(line - level) < SAME_INK).sum(axis=0)
    enough = LETTER * ink[columns].mean() / 3

    def letter_in(beyond: np.ndarray) -> int:
        inked = np.flatnonzero(beyond[:LETTER])
        return int(inked[-1]) + FRINGE if beyond[:LETTER].sum() > enough else 0

    start = columns.start - letter_in(ink[: columns.start][::-1])
    return slice(max(start, 0), columns.stop + letter_in(ink[columns.stop :]))
