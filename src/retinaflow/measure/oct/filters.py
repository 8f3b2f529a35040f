"""Filters for B-scans (rows, columns) of float32, and for lines that hold one row per column."""

import cv2
import numpy as np
from scipy.linalg import solveh_banded


def shift_columns(image: np.ndarray, start: np.ndarray, height: int) -> np.ndarray:
    """Cut a strip that follows a line out of a picture, so that the line becomes level.

    Parameters
    ----------
    image : (rows, columns) ndarray of float32
        The picture.
    start : (columns,) ndarray
        The row at which each column's strip starts. It may be fractional.
    height : int
        The strip's number of rows.

    Returns
    -------
    (height, columns) ndarray
        The strip, interpolated linearly. Past the picture's edge, the edge is repeated.
    """
    rows = np.arange(height, dtype=np.float32)[:, None] + start.astype(np.float32)
    columns = np.arange(image.shape[1], dtype=np.float32)[None].repeat(height, axis=0)
    return cv2.remap(image, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def blur(image: np.ndarray, down: float, across: float) -> np.ndarray:
    """Blur a picture with a Gaussian.

    Parameters
    ----------
    image : (rows, columns) ndarray of float32
        The picture.
    down, across : float
        Standard deviations in rows and in columns. Zero leaves that axis alone.

    Returns
    -------
    (rows, columns) ndarray
        The blurred picture.
    """
    size = [2 * int(np.ceil(3 * sigma)) + 1 for sigma in (across, down)]
    return cv2.GaussianBlur(image, size, across, sigmaY=down, borderType=cv2.BORDER_REPLICATE)


def blur_known(values: np.ndarray, down: float, across: float) -> np.ndarray:
    """Blur with a Gaussian, so that NaN neither spreads nor is filled.

    Parameters
    ----------
    values : (rows, columns) ndarray
        A map with NaN where it is unknown.
    down, across : float
        Standard deviations in rows and in columns.

    Returns
    -------
    (rows, columns) ndarray
        The weighted mean of the known values around each known one.
    """
    known = np.isfinite(values)
    weight = np.where(known, blur(known.astype(values.dtype), down, across), np.nan)
    return blur(np.nan_to_num(values), down, across) / weight


def window_mean(image: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Average a window of rows at a fixed offset from each pixel.

    Parameters
    ----------
    image : (rows, columns) ndarray of float32
        The picture.
    start, stop : int
        The window's first and last row, counted down from the pixel. Negative is above it.

    Returns
    -------
    (rows, columns) ndarray
        The window's mean for each pixel.
    """
    offsets = np.arange(min(start, 0), max(stop, 0) + 1)
    weights = ((offsets >= start) & (offsets <= stop)) / (stop - start + 1)
    anchor = (0, -int(offsets[0]))
    return cv2.sepFilter2D(
        image, -1, np.ones(1), weights, anchor=anchor, borderType=cv2.BORDER_REPLICATE
    )


def edges(image: np.ndarray, across: float, down: float = 1.0) -> np.ndarray:
    """Take the vertical gradient of a blurred picture.

    Parameters
    ----------
    image : (rows, columns) ndarray of float32
        The picture.
    across, down : float
        The blur's standard deviations in columns and in rows.

    Returns
    -------
    (rows, columns) ndarray
        The change in brightness per row, positive where it gets brighter downwards.
    """
    return cv2.Sobel(blur(image, down, across), cv2.CV_32F, 0, 1, ksize=1, scale=0.5)


def band_mean(image: np.ndarray, top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Average each column between two lines.

    Parameters
    ----------
    image : (rows, columns) ndarray of float32
        The picture.
    top, bottom : (..., columns) ndarray
        Each band's first row, and the row after its last. No NaN.

    Returns
    -------
    (..., columns) ndarray
        The means. A band thinner than a pixel takes the pixel at `top`.
    """
    first = np.clip(np.rint(top), 0, len(image) - 1).astype(int)
    stop = np.clip(np.rint(bottom), first + 1, len(image)).astype(int)
    sums, x = cv2.integral(image, sdepth=cv2.CV_64F), np.arange(image.shape[1])
    return (sums[stop, x + 1] - sums[stop, x] - sums[first, x + 1] + sums[first, x]) / (
        stop - first
    )


def smooth(line: np.ndarray, sigma: float) -> np.ndarray:
    """Blur a line with a Gaussian, keeping its slope at both ends.

    Parameters
    ----------
    line : (columns,) ndarray
        The line, without NaN.
    sigma : float
        The standard deviation in columns.

    Returns
    -------
    (columns,) ndarray
        The smoothed line.
    """
    line = line.astype(np.float64)
    margin = min(int(3 * sigma) + 1, len(line) - 1)
    before, after = 2 * line[0] - line[margin:0:-1], 2 * line[-1] - line[-2 : -margin - 2 : -1]
    weights = cv2.getGaussianKernel(2 * margin + 1, sigma).ravel()
    return np.convolve(np.concatenate([before, line, after]), weights, "valid")


def runs(mask: np.ndarray) -> list[slice]:
    """Find the stretches of consecutive columns in which a mask is true.

    Parameters
    ----------
    mask : (columns,) ndarray of bool
        The mask.

    Returns
    -------
    list of slice
        The stretches, from left to right.
    """
    changes = np.flatnonzero(np.concatenate([mask[:1], mask[1:] != mask[:-1], mask[-1:]]))
    return [slice(start, stop) for start, stop in changes.reshape(-1, 2)]


def percentile(values: np.ndarray, percent: float) -> float:
    """Take a percentile as numpy does, whose checks cost ten times the work on a short line.

    Parameters
    ----------
    values : ndarray
        Of any shape, without NaN.
    percent : float
        From 0 to 100.

    Returns
    -------
    float
        Interpolated linearly between the two nearest values.
    """
    ranked, rank = np.sort(values, axis=None), (values.size - 1) * percent / 100
    below, above = float(ranked[int(rank)]), float(ranked[int(np.ceil(rank))])
    return below + (above - below) * (rank % 1)


def straight_fit(x: np.ndarray, y: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Fit a straight line by least squares.

    Parameters
    ----------
    x, y : (points,) ndarray
        The points, of which two must differ in x.
    at : ndarray
        Where to evaluate the line.

    Returns
    -------
    ndarray
        The line's y there.
    """
    mean_x, mean_y = x.sum() / len(x), y.sum() / len(y)
    centred = x - mean_x
    return mean_y + (at - mean_x) * (centred @ y) / (centred @ centred)


def bridge(line: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Interpolate a line linearly over the columns in which it is not known.

    Parameters
    ----------
    line : (columns,) ndarray
        The line.
    known : (columns,) ndarray of bool
        The columns to keep; at least one.

    Returns
    -------
    (columns,) ndarray
        The line, level before the first and after the last known column.
    """
    return np.interp(np.arange(len(line)), np.flatnonzero(known), line[known])


def spline(line: np.ndarray, weights: np.ndarray, length: float) -> np.ndarray:
    """Fit a Whittaker smoother, which keeps to a line where it has weight, and spans it elsewhere.

    Parameters
    ----------
    line, weights : (columns,) ndarray
        The line, without NaN, and a positive weight of up to 1 for each of its columns.
    length : float
        Where the weight is 1, the curve smooths over about so many columns.

    Returns
    -------
    (columns,) ndarray
        The curve with the least sum of weighted squared errors and squared second differences.
    """
    bends = np.full(len(line) - 2, length**4)
    bands = np.zeros((3, len(line)))
    bands[0] = weights + np.convolve(bends, [1, 4, 1])
    bands[1, :-1] = np.convolve(bends, [-2, -2])
    bands[2, :-2] = bends
    return solveh_banded(bands, weights * line, lower=True, check_finite=False)
