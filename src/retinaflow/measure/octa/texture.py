"""Dense binary texture codes of a grey image: LBP, its riu2 labels, and BRIEF.

Only pixels whose whole window lies inside the image get a code, so a code map is smaller than its
image and no border rule enters a histogram.

>>> Lbp(points=4, radius=1, riu2=True).histogram(np.zeros((5, 5))).tolist()
[0, 0, 0, 0, 9, 0]
"""

import math
from abc import ABC, abstractmethod

import cv2
import numpy as np
from numba import njit

from retinaflow.measure.octa.brief_pattern import NOISE_BLUR_PX, SIGMAS, Pairs

_LBP, _RIU2, _BRIEF = range(3)
_BAND_PIXELS = 2048  # coded and counted at a time, within the processor's first cache


class Descriptor(ABC):
    """Gives every window of `side` × `side` pixels a code below `bins`."""

    side: int
    bins: int
    _kind: int
    _taps: np.ndarray  # (bit, pixel, row and column within the window)

    def histogram(self, image: np.ndarray, missing: np.ndarray | None = None) -> np.ndarray:
        """Count how often each code occurs.

        Parameters
        ----------
        image : array (H, W)
        missing : bool array (H, W), optional
            A window that holds any of these pixels is not counted.

        Returns
        -------
        counts : uint32 array (bins,)
        """
        if missing is None or not missing.any():
            return self._count(image)
        codes = self.codes(image, missing)
        window = np.ones((self.side, self.side), np.uint8)
        spoilt = cv2.dilate(missing.astype(np.uint8), window, anchor=(0, 0))
        whole = spoilt[: codes.shape[0], : codes.shape[1]] == 0
        return np.bincount(codes[whole], minlength=self.bins).astype(np.uint32)

    def codes(self, image: np.ndarray, missing: np.ndarray | None = None) -> np.ndarray:
        """The code map, as uint32 (H − side + 1, W − side + 1). No threshold heeds `missing`."""
        codes = np.empty(image.size, np.uint32)
        self._scan(image, self._kind, codes, mapping=True, missing=missing)
        return codes.reshape(image.shape)[: 1 - self.side, : 1 - self.side]

    def _count(self, image: np.ndarray) -> np.ndarray:
        counts = np.zeros(self.bins, np.uint32)
        self._scan(image, self._kind, counts, mapping=False)
        return counts

    @abstractmethod
    def _numbers(self, image: np.ndarray, missing: np.ndarray | None) -> np.ndarray:
        """What each bit's test needs besides its pixels, as (bit, any) of the type to test in."""

    def _scan(
        self,
        image: np.ndarray,
        kind: int,
        out: np.ndarray,
        mapping: bool,
        missing: np.ndarray | None = None,
    ) -> None:
        if image.ndim != 2 or min(image.shape) < self.side:
            raise ValueError(f"need a grey image of at least {self.side} px, not {image.shape}")
        grey = np.ascontiguousarray(image, np.uint8 if image.dtype == np.uint8 else np.float32)
        taps = self._taps @ (image.shape[1], 1)
        numbers = self._numbers(grey, missing)
        code_type = np.dtype(f"u{numbers.itemsize}")
        _scan(grey, self.side, kind, taps, numbers, code_type, out, mapping)


class Lbp(Descriptor):
    """Local binary patterns.

    Bit 0 is the point to the right of the centre, and bits go clockwise. A bit is set where the
    bilinear sample is at least the centre.

    Parameters
    ----------
    points : int
        The number of samples on the circle, from 2 to 32.
    radius : float
        The circle's radius, in pixels.
    riu2 : bool
        Label a pattern with at most two changes between 0 and 1 by its count of ones, and every
        other pattern by points + 1.

    References
    ----------
    Ojala et al., "Multiresolution gray-scale and rotation invariant texture classification with
    local binary patterns", IEEE TPAMI 24:971 (2002).
    """

    def __init__(self, points: int, radius: float, riu2: bool = False) -> None:
        if not 2 <= points <= 32 or radius <= 0:
            raise ValueError("need 2 to 32 points and a positive radius")
        self.side = 2 * math.ceil(radius) + 1
        self.bins, self._kind = (points + 2, _RIU2) if riu2 else (2**points, _LBP)
        angles = 2 * np.pi * np.arange(points) / points
        places = (radius * np.column_stack([np.sin(angles), np.cos(angles)])).round(12)[:, None]
        is_far = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], bool)
        corners = np.where(is_far, np.ceil(places), np.floor(places))
        self._taps = corners.astype(np.int64) + self.side // 2
        self._weights = np.where(is_far, places % 1, 1 - places % 1).prod(axis=2).astype(np.float32)

    def _count(self, image: np.ndarray) -> np.ndarray:
        points = len(self._taps)
        if self._kind == _LBP or points > 12:
            return super()._count(image)
        # There are far fewer patterns to label than pixels.
        counts, labels = np.zeros(2**points, np.uint32), np.arange(2**points, dtype=np.uint32)
        self._scan(image, _LBP, counts, mapping=False)
        _label_uniform(labels, points)
        return np.bincount(labels, counts, self.bins).astype(np.uint32)

    def _numbers(self, image: np.ndarray, missing: np.ndarray | None) -> np.ndarray:
        return self._weights


class Brief(Descriptor):
    """BRIEF codes of every patch.

    Bit i is set where the first pixel of pair i exceeds the second by more than a threshold.

    Parameters
    ----------
    size : int
        The patch's side, in pixels.
    pairs : nested lists (bits, 2, 2)
        From `brief_pairs`.
    sigmas : float
        The threshold, as a multiple of the image's `noise_level`.
    blur_px : float
        The Gaussian blur with which that noise is measured, in pixels.

    References
    ----------
    Calonder et al., "BRIEF: Binary Robust Independent Elementary Features", ECCV 2010.
    """

    def __init__(
        self, size: int, pairs: Pairs, sigmas: float = SIGMAS, blur_px: float = NOISE_BLUR_PX
    ) -> None:
        self.side, self.bins, self._kind = size, 2 ** len(pairs), _BRIEF
        self._taps, self._sigmas, self._blur_px = np.array(pairs, np.int64), sigmas, blur_px
        if self._taps.shape[1:] != (2, 2) or not 0 <= self._taps.min() <= self._taps.max() < size:
            raise ValueError(f"need pairs of pixels inside the {size} × {size} patch")

    def _numbers(self, image: np.ndarray, missing: np.ndarray | None) -> np.ndarray:
        threshold = self._sigmas * noise_level(image, self._blur_px, missing)
        # 8-bit levels differ by whole numbers, and twice as many int16 fit in a vector.
        whole = image.dtype == np.uint8 and len(self._taps) <= 16
        return np.full((len(self._taps), 1), threshold, np.int16 if whole else np.float32)


def noise_level(
    image: np.ndarray, blur_px: float = NOISE_BLUR_PX, missing: np.ndarray | None = None
) -> float:
    """The standard deviation of the image less its Gaussian blur, in grey levels.

    It leaves out the pixels that are true in `missing` (H, W), and those into which they blur.
    """
    grey = np.ascontiguousarray(image, np.float32)
    width = 2 * max(1, round(4 * blur_px)) + 1
    blurred = cv2.GaussianBlur(grey, (width, width), blur_px, borderType=cv2.BORDER_REFLECT)
    if missing is None or not missing.any():
        return cv2.norm(grey, blurred) / math.sqrt(grey.size)  # a mirrored blur keeps the mean
    clear = cv2.dilate(missing.astype(np.uint8), np.ones((width, width), np.uint8)) == 0
    return float((grey - blurred)[clear].std()) if clear.any() else 0.0


@njit(cache=True)
def _scan(
    image: np.ndarray,
    side: int,
    kind: int,
    taps: np.ndarray,
    numbers: np.ndarray,
    code_type: np.dtype,
    out: np.ndarray,
    mapping: bool,
) -> None:
    """Takes each band of rows as one long row, which vectorises with no remainder on each line."""
    height, width = image.shape
    band = max(_BAND_PIXELS // width, 4)
    grey, buffer = np.zeros((band + side) * width, numbers.dtype), np.empty(band * width, code_type)
    for top in range(0, height - side + 1, band):
        rows = min(band, height - side + 1 - top)
        source = image[top : top + rows + side - 1].ravel()
        for x in range(len(source)):
            grey[x] = source[x]
        codes = buffer[: rows * width]
        for x in range(len(codes)):
            codes[x] = 0
        if kind == _BRIEF:
            _compare_pairs(grey, taps, numbers, codes)
        else:
            _compare_circle(grey, grey[side // 2 * (width + 1) :], taps, numbers, codes)
        if kind == _RIU2:
            _label_uniform(codes, len(taps))
        for x in range(len(codes) if mapping else 0):
            out[top * width + x] = codes[x]
        for row in range(0 if mapping else rows):
            for code in codes[row * width : (row + 1) * width - side + 1]:
                out[code] += np.uint32(1)


@njit
def _compare_circle(
    grey: np.ndarray, centre: np.ndarray, taps: np.ndarray, weights: np.ndarray, codes: np.ndarray
) -> None:
    """Interpolates differences from the centre, without fastmath, so that ties are exact."""
    for point in range(len(taps)):
        bit = np.uint32(1 << point)
        a, b = grey[taps[point, 0] :], grey[taps[point, 1] :]
        c, d = grey[taps[point, 2] :], grey[taps[point, 3] :]
        wa, wb, wc, wd = weights[point, 0], weights[point, 1], weights[point, 2], weights[point, 3]
        if wa == 1:
            for x in range(len(codes)):
                codes[x] |= bit if a[x] >= centre[x] else np.uint32(0)
            continue
        for x in range(len(codes)):
            above = wa * (a[x] - centre[x]) + wb * (b[x] - centre[x])
            below = wc * (centre[x] - c[x]) + wd * (centre[x] - d[x])
            codes[x] |= bit if above >= below else np.uint32(0)


@njit
def _compare_pairs(
    grey: np.ndarray, taps: np.ndarray, thresholds: np.ndarray, codes: np.ndarray
) -> None:
    level, code = grey.dtype.type, codes.dtype.type
    for pair in range(len(taps)):
        bit, threshold = code(1 << pair), thresholds[pair, 0]
        first, second = grey[taps[pair, 0] :], grey[taps[pair, 1] :]
        for x in range(len(codes)):
            codes[x] |= bit if level(first[x] - second[x]) > threshold else code(0)


@njit(cache=True)
def _label_uniform(codes: np.ndarray, points: int) -> None:
    last, mixed = np.uint32((points - 1) & 31), np.uint32(points + 1)
    for x in range(len(codes)):
        changes = np.uint32(codes[x] ^ (codes[x] >> 1 | (codes[x] & 1) << last))
        changes = np.uint32(changes & (changes - 1))  # clears the lowest of them
        codes[x] = mixed if np.uint32(changes & (changes - 1)) else _count_ones(codes[x])


@njit
def _count_ones(bits: np.uint32) -> np.uint32:
    bits = np.uint32(bits - (bits >> 1 & 0x55555555))
    bits = np.uint32((bits & 0x33333333) + (bits >> 2 & 0x33333333))
    return np.uint32(np.uint32(((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101) >> 24)
