"""Filters for B-scans (rows, columns) of float32, and for lines that hold one row per column."""

import cv2
import numpy as np


def shift_columns(image: np.ndarray, start: np.ndarray, height: int) -> np.ndarray:
    """`height` rows of each column from its own, fractional, `start` row on."""
    rows = np.arange(height, dtype=np.float32)[:, None] + start.astype(np.float32)
    columns = np.tile(np.arange(image.shape[1], dtype=np.float32), (height, 1))
    return cv2.remap(image, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def blur(image: np.ndarray, down: float, across: float) -> np.ndarray:
    """A Gaussian blur with these standard deviations in pixels; zero leaves that axis alone."""
    size = [2 * int(np.ceil(3 * sigma)) + 1 for sigma in (across, down)]
    return cv2.GaussianBlur(image, size, across, sigmaY=down, borderType=cv2.BORDER_REPLICATE)


def blur_known(values: np.ndarray, down: float, across: float) -> np.ndarray:
    """A blur in which NaN neither spreads nor is filled."""
    known = np.isfinite(values)
    weight = np.where(known, blur(known.astype(values.dtype), down, across), np.nan)
    return blur(np.nan_to_num(values), down, across) / weight


def window_mean(image: np.ndarray, start: int, stop: int) -> np.ndarray:
    """For each pixel, the mean of the rows from `start` to `stop` below it, both included."""
    offsets = np.arange(min(start, 0), max(stop, 0) + 1)
    return _filter_rows(
        image, offsets, ((offsets >= start) & (offsets <= stop)) / (stop - start + 1)
    )


def rise(image: np.ndarray, span: int) -> np.ndarray:
    """How much brighter the `span` rows below each pixel are than those above it."""
    offsets = np.arange(-span, span + 1)
    return _filter_rows(image, offsets, np.sign(offsets) / span)


def _filter_rows(image: np.ndarray, offsets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    anchor = (0, -int(offsets[0]))
    return cv2.sepFilter2D(
        image, -1, np.ones(1), weights, anchor=anchor, borderType=cv2.BORDER_REPLICATE
    )


def edges(image: np.ndarray, across: float, down: float = 1.0) -> np.ndarray:
    """The change in brightness per row downwards, after a blur."""
    return cv2.Sobel(blur(image, down, across), cv2.CV_32F, 0, 1, ksize=1, scale=0.5)


def band_mean(image: np.ndarray, top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Each column's mean from row `top` to row `bottom`, over one pixel at least."""
    first = np.clip(np.rint(top), 0, len(image) - 1).astype(int)
    stop = np.clip(np.rint(bottom), first + 1, len(image)).astype(int)
    sums, x = cv2.integral(image, sdepth=cv2.CV_64F), np.arange(image.shape[1])
    return (sums[stop, x + 1] - sums[stop, x] - sums[first, x + 1] + sums[first, x]) / (
        stop - first
    )


def smooth(line: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur of a line, which keeps its slope at both ends."""
    line = line.astype(np.float64)
    margin = min(int(3 * sigma) + 1, len(line) - 1)
    before, after = 2 * line[0] - line[margin:0:-1], 2 * line[-1] - line[-2 : -margin - 2 : -1]
    weights = cv2.getGaussianKernel(2 * margin + 1, sigma).ravel()
    return np.convolve(np.concatenate([before, line, after]), weights, "valid")


def runs(mask: np.ndarray) -> list[slice]:
    """The stretches of a line where `mask` holds."""
    changes = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [slice(start, stop) for start, stop in changes.reshape(-1, 2)]


def bridge(line: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The line, drawn straight wherever it is not `known`."""
    return np.interp(np.arange(len(line)), np.flatnonzero(known), line[known])


def envelope(line: np.ndarray, bend: float) -> np.ndarray:
    """The least curve ≥ `line` that spans its dips with a second derivative of at most `bend`."""
    bowl = bend / 2 * (np.arange(len(line)) - len(line) / 2) ** 2
    y = (line - bowl).tolist()
    hull: list[int] = []
    for x, height in enumerate(y):
        while len(hull) > 1:
            a, b = hull[-2:]
            if (y[b] - y[a]) * (x - a) > (height - y[a]) * (b - a):
                break
            hull.pop()
        hull.append(x)
    return np.interp(np.arange(len(y)), hull, np.take(y, hull)) + bowl
