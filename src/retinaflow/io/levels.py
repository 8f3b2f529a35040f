"""One grey scale for pictures of any bit depth."""

import numpy as np

BRIGHTEST_PERCENTILE = 99.98  # of a deep picture, so that one hot pixel does not darken it


def grey_level(image: np.ndarray) -> int:
    """How many of the picture's values make one level of a scale from 0 to 255."""
    return 257 if image.dtype.kind in "iu" and image.itemsize > 1 else 1


def for_screen(pixels: np.ndarray) -> np.ndarray:
    """In 8 bits. A deeper picture is stretched to its own range."""
    if pixels.dtype == np.uint8:
        return pixels
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    low, high = np.percentile(values[::2, ::2], [0, BRIGHTEST_PERCENTILE])
    return (255 * np.clip((values - low) / ((high - low) or 1), 0, 1)).astype(np.uint8)
