"""Ways in which people save a picture again."""

from io import BytesIO

import numpy as np
import pandas as pd
from PIL import Image

from retinaflow.study.quality import Preview, describe


def jpeg(picture, quality):
    Image.fromarray(picture).save(content := BytesIO(), "JPEG", quality=quality)
    return np.array(Image.open(content))


def resized(picture, scale):
    height, width = picture.shape[:2]
    return np.array(Image.fromarray(picture).resize((round(scale * width), round(scale * height))))


SAVED_AGAIN = {
    "jpeg": lambda picture: jpeg(picture, 60),
    "16 bits": lambda picture: picture.astype(np.uint16) * 257,
    "darker": lambda picture: (0.9 * picture).astype(np.uint8),
    "smaller": lambda picture: resized(picture, 0.75),
    "larger": lambda picture: resized(picture, 1.3),
}


def described(pictures):
    """The table that inspecting gives, from pictures by sample."""
    return pd.DataFrame(
        {"sample": sample, "layer": ""} | describe(Preview(picture, "PNG"))
        for sample, picture in pictures.items()
    )
