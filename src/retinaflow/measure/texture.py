"""Dense binary texture codes of a grey image: LBP, its riu2 labels, and BRIEF.

Only pixels whose whole neighbourhood lies inside the image get a code, so a code map is smaller
than its image and no border rule enters a histogram.
"""

import math

import cv2
import numpy as np
from numba import njit

# On 8-bit OCTA this blur puts 3σ near 5 grey levels, the size of threshold that the paper reports.
NOISE_BLUR_PX = 0.35


def lbp_codes(image: np.ndarray, points: int, radius: float) -> np.ndarray:
    """Local binary patterns (Ojala et al. 2002) of up to 32 points, each below 2**points.

    Bit 0 is the point to the right of the centre, and bits go clockwise. A bit is set where the
    bilinear sample is at least the centre. Each side of the image loses ceil(radius) pixels.
    """
    margin = math.ceil(radius)
    grey = _as_grey(image, 2 * margin + 1)
    angles = 2 * np.pi * np.arange(points) / points
    places = margin + radius * np.column_stack([np.sin(angles), np.cos(angles)])
    places = np.where(np.abs(places - places.round()) < 1e-9, places.round(), places)
    # Irrational weights can cancel exactly. Rounding must not decide such a tie.
    tie = 1e-13 * float(np.abs(image).max())
    return _circle_codes(grey, places, margin, tie)


def riu2_codes(image: np.ndarray, points: int, radius: float) -> np.ndarray:
    """Rotation-invariant uniform labels: a uniform pattern's count of ones, else points + 1."""
    codes = lbp_codes(image, points, radius)
    turned = (codes >> 1) | ((codes & 1) << (points - 1))
    mixed = np.bitwise_count(codes ^ turned) > 2
    return np.maximum(np.bitwise_count(codes), mixed * np.uint8(points + 1))


def brief_pairs(size: int, count: int, seed: int) -> np.ndarray:
    """Different pairs of pixels, uniform over a square patch, as (count, 2, row and column)."""
    rng = np.random.default_rng([seed, size, count])
    pairs = np.column_stack(np.triu_indices(size * size, 1))
    chosen = rng.permuted(rng.choice(pairs, count, replace=False), axis=1)
    return np.stack(np.divmod(chosen, size), axis=-1)


def brief_codes(image: np.ndarray, size: int, pairs: np.ndarray, threshold: float) -> np.ndarray:
    """BRIEF (Calonder et al. 2010) of every size × size patch, each below 2**len(pairs).

    Bit i is set where the first pixel of pair i exceeds the second by more than `threshold`.
    """
    if pairs.min() < 0 or pairs.max() >= size:
        raise ValueError(f"a pair of pixels lies outside the {size} × {size} patch")
    return _pair_codes(_as_grey(image, size), pairs.astype(np.int64), size, float(threshold))


def noise_level(image: np.ndarray, blur_px: float = NOISE_BLUR_PX) -> float:
    """The standard deviation of the image less its Gaussian blur, in grey levels."""
    grey = _as_grey(image, 1)
    width = 2 * max(1, round(4 * blur_px)) + 1
    blurred = cv2.GaussianBlur(grey, (width, width), blur_px, borderType=cv2.BORDER_REFLECT)
    return float((grey - blurred).std())


def histogram(codes: np.ndarray, bins: int) -> np.ndarray:
    """How often each code occurs, as uint32 (bins,)."""
    return np.bincount(codes.ravel(), minlength=bins).astype(np.uint32)


def _as_grey(image: np.ndarray, least_side: int) -> np.ndarray:
    if image.ndim != 2 or min(image.shape) < least_side:
        raise ValueError(f"need a grey image of at least {least_side} px a side, not {image.shape}")
    return np.ascontiguousarray(image, dtype=np.float64)


@njit(cache=True)
def _circle_codes(grey: np.ndarray, places: np.ndarray, margin: int, tie: float) -> np.ndarray:
    height, width = grey.shape[0] - 2 * margin, grey.shape[1] - 2 * margin
    codes = np.zeros((height, width), np.uint32)
    for y in range(height):
        row, centre = codes[y], grey[y + margin, margin:]
        for point in range(len(places)):
            bit = np.uint32(1 << point)
            top, left = math.floor(places[point, 0]), math.floor(places[point, 1])
            bottom, right = math.ceil(places[point, 0]), math.ceil(places[point, 1])
            a, b = grey[y + top, left:], grey[y + top, right:]
            c, d = grey[y + bottom, left:], grey[y + bottom, right:]
            if top == bottom and left == right:
                for x in range(width):
                    row[x] |= bit if a[x] >= centre[x] else np.uint32(0)
                continue
            down, across = places[point, 0] - top, places[point, 1] - left
            wa, wb = (1 - down) * (1 - across), (1 - down) * across
            wc, wd = down * (1 - across), down * across
            for x in range(width):
                upper = wa * (a[x] - centre[x]) + wb * (b[x] - centre[x])
                lower = wc * (c[x] - centre[x]) + wd * (d[x] - centre[x])
                row[x] |= bit if upper + lower >= -tie else np.uint32(0)
    return codes


@njit(cache=True)
def _pair_codes(grey: np.ndarray, pairs: np.ndarray, size: int, threshold: float) -> np.ndarray:
    height, width = grey.shape[0] - size + 1, grey.shape[1] - size + 1
    codes = np.zeros((height, width), np.uint32)
    for y in range(height):
        row = codes[y]
        for pair in range(len(pairs)):
            bit = np.uint32(1 << pair)
            first = grey[y + pairs[pair, 0, 0], pairs[pair, 0, 1] :]
            second = grey[y + pairs[pair, 1, 0], pairs[pair, 1, 1] :]
            for x in range(width):
                row[x] |= bit if first[x] - second[x] > threshold else np.uint32(0)
    return codes
