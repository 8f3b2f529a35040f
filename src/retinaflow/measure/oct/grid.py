"""The working grid: one size of pixel and one grey scale, whatever the device."""

import cv2
import numpy as np

from retinaflow.measure.oct.filters import blur, percentile

ROW_UM = 3.9
COLUMN_UM = 24.0
USUAL_COLUMNS = 256  # for a scan of unknown width, which is most often 6 mm
SMALLEST = 48  # pixels each way; a smaller picture cannot show the layers
FEWEST_COLUMNS = 16
SCALE_TOLERANCE = 0.05  # resampling blurs, so a scale that is this nearly right is left alone

WHITE = 0.9  # of the brightest pixel
MARGIN_CONTACT = 30  # white pixels in the first and last rows that show a margin

BACKGROUND_PERCENTILE = 15
BRIGHT_PERCENTILE = 75  # of the columns' brightest pixels
MIDDLE_ROWS = 48  # about so many rows of a column are brighter than the plexiform layers
MIDDLE_RANGE = (0.15, 0.7)  # limits how far the grey curve is bent
DISPLAYED_MIDDLE = (0.45, 0.6)  # where devices display the plexiform layers
DARKEST_DISPLAY = 0.35  # an export in which they are darker tells nothing of the display
GREY_RANGE = (-0.25, 1.5)


def working_shape(
    shape: tuple[int, int], axial_um: float, lateral_um: float | None = None
) -> tuple[int, int]:
    """Give the size of a B-scan on the working grid.

    Parameters
    ----------
    shape : (int, int)
        The B-scan's rows and columns.
    axial_um, lateral_um : float
        Micrometres between its rows and between its columns. The second may be unknown.

    Returns
    -------
    rows, columns : int
        Its size in pixels of about `ROW_UM` by `COLUMN_UM`.
    """
    rows, columns = shape
    if abs(axial_um / ROW_UM - 1) >= SCALE_TOLERANCE:
        rows = round(rows * axial_um / ROW_UM)
    # An even number can be padded alike on both sides, so a mirror image gives the same result.
    columns = 2 * round(columns * lateral_um / COLUMN_UM / 2) if lateral_um else USUAL_COLUMNS
    return max(rows, SMALLEST), max(columns, FEWEST_COLUMNS)


def working_image(bscan: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Resample a B-scan, and bring it to the standard grey scale.

    Parameters
    ----------
    bscan : (rows, columns) ndarray
        The B-scan, in any grey scale.
    shape : (int, int)
        The size to give it.

    Returns
    -------
    ndarray of float32
        The background and white margins are near 0, the plexiform layers near 0.5 and the
        brightest layers near 1.
    """
    return standard_greys(_resized(bscan, shape))


def working_images(bscan: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Resample a B-scan, and give it both on the standard grey scale and as it is displayed.

    A grey curve moves an edge by a fraction of a row. Graders and devices put it where it is
    displayed, so that is where it is sought.

    Parameters
    ----------
    bscan : (rows, columns) ndarray
        The B-scan, in any grey scale.
    shape : (int, int)
        The size to give it.

    Returns
    -------
    standard, displayed : ndarray of float32
        The `working_image`, and one that keeps its own grey curve as far as that is a usual one.
    """
    linear, middle = _stretched(_resized(bscan, shape))
    standard = _bent(linear, middle)
    if middle < DARKEST_DISPLAY:
        return standard, standard
    return standard, _bent(standard, 1 - float(np.clip(middle, *DISPLAYED_MIDDLE)))


def _resized(bscan: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    image: np.ndarray = bscan.astype(np.float32)
    margins = _white_margins(bscan)
    if margins.any() and not margins.all():
        image[margins] = percentile(image[::4][~margins[::4]], 2 * BACKGROUND_PERCENTILE)
    rows, columns = shape
    image = cv2.resize(image, (columns, len(image)), interpolation=cv2.INTER_AREA)
    interpolation = cv2.INTER_AREA if rows < len(image) else cv2.INTER_LINEAR
    return cv2.resize(image, (columns, rows), interpolation=interpolation)


def standard_greys(image: np.ndarray) -> np.ndarray:
    """Bend a picture's grey scale so that three of its levels fall on 0, 0.5 and 1.

    The levels are chosen by rank, so the result hardly depends on the grey curve of the export.

    Parameters
    ----------
    image : (rows, columns) ndarray of float32
        A B-scan in rows of `ROW_UM`.

    Returns
    -------
    (rows, columns) ndarray of float32
        The picture, or zeros if it has no contrast.
    """
    return _bent(*_stretched(image))


def _stretched(image: np.ndarray) -> tuple[np.ndarray, float]:
    """The picture from its background to its brightest layers, and the plexiform layers' grey."""
    ranked = np.sort(blur(image, 1.5, 1.5)[::2].T, axis=1)
    background = percentile(ranked[:, ::4], BACKGROUND_PERCENTILE)
    bright = percentile(ranked[:, -1], BRIGHT_PERCENTILE)
    if not bright > background:
        return np.zeros_like(image), 0.5
    middle = percentile(ranked[:, -MIDDLE_ROWS // 2], BRIGHT_PERCENTILE)
    middle = float(np.clip((middle - background) / (bright - background), *MIDDLE_RANGE))
    return (image - background) / (bright - background), middle


def _bent(image: np.ndarray, middle: float) -> np.ndarray:
    """Under a grey curve that keeps 0 and 1, and takes `middle` to 0.5."""
    inside = np.clip(image, 0, 1)
    return np.clip(image / (inside + middle / (1 - middle) * (1 - inside)), *GREY_RANGE)


def resample(lines: np.ndarray, width: int) -> np.ndarray:
    """Give lines another number of columns over the same field.

    Parameters
    ----------
    lines : (..., columns) ndarray
        A value for each column.
    width : int
        The new number of columns.

    Returns
    -------
    (..., width) ndarray
        The values, interpolated linearly. NaN spreads to the columns next to it.
    """
    columns = lines.shape[-1]
    x = np.clip((np.arange(width) + 0.5) * columns / width - 0.5, 0, columns - 1)
    left, right = x.astype(int), np.ceil(x).astype(int)
    return lines[..., left] * (1 - (x - left)) + lines[..., right] * (x - left)


def rescale(lines: np.ndarray, old: tuple[int, int], new: tuple[int, int]) -> np.ndarray:
    """Carry lines from a picture to a resized copy of it.

    Parameters
    ----------
    lines : (..., columns) ndarray
        Rows, counted from 0 at the centre of the first.
    old, new : (int, int)
        The rows and columns of the picture and of its copy.

    Returns
    -------
    (..., new columns) ndarray
        The lines in the copy's rows.
    """
    return (resample(lines, new[1]) + 0.5) * new[0] / old[0] - 0.5


def _white_margins(bscan: np.ndarray) -> np.ndarray:
    """Where an export filled the frame with white, from its top or its bottom edge inwards."""
    white = bscan >= WHITE * bscan.max()
    if white[[0, -1]].sum() < MARGIN_CONTACT and not white[:, [0, -1]].all(axis=0).any():
        return np.zeros(bscan.shape, bool)
    margins = np.logical_and.accumulate(white) | np.logical_and.accumulate(white[::-1])[::-1]
    return cv2.dilate(margins.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0
