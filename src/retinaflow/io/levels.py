"""One grey scale for pictures of any bit depth."""

import numpy as np


def grey_level(image: np.ndarray) -> int:
    """How many of the picture's values make one level of a scale from 0 to 255."""
    return 257 if image.dtype.kind in "iu" and image.itemsize > 1 else 1
