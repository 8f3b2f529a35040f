"""What every decoder gives, the limits on its size, and the wording of its failures."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from retinaflow.errors import InputError, Problem

MAX_PIXELS = 8192 * 8192
MAX_VOXELS = 2**30  # all pages of one file

# Both log every odd tag that they pass over. What matters is raised.
for _library in ("tifffile", "imagecodecs"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


class Page(NamedTuple):
    """One picture of a file."""

    pixels: np.ndarray  # (H, W) or (H, W, channels), bright where a viewer shows it bright
    bits: int | None = None  # the bits stored, where they are fewer than the type's
    codes: np.ndarray | None = None  # the stored values, where a palette or inversion hides them


def refusal(path: str | Path, what: str, remedy: str) -> InputError:
    return InputError(Problem(str(path), what, remedy))


def too_large(path: str | Path) -> InputError:
    what = f"has more than {MAX_PIXELS:,} pixels a picture or {MAX_VOXELS:,} in all"
    return refusal(path, what, "Crop it or scale it down")


def check_size(path: str | Path, pages: int, height: int, width: int) -> None:
    if height * width > MAX_PIXELS or pages * height * width > MAX_VOXELS:
        raise too_large(path)


@contextmanager
def refusing(path: str | Path) -> Iterator[None]:
    """Word whatever a decoder raises as one problem with the file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError):
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        what = f"cannot be opened ({error.strerror})"
        raise refusal(path, what, "Give the path of a file that you may read") from None
    except Exception as error:  # decoders meet damage with errors of every type
        what = f"is cut short, damaged or packed in an unknown way ({' '.join(str(error).split())})"
        raise refusal(path, what, "Copy or export it again") from error
