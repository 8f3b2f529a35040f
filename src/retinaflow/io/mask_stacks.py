"""The masks of a volume's B-scans."""

from pathlib import Path

import numpy as np

from retinaflow.io.decoders.page import refusal
from retinaflow.io.decoders.signatures import picture_format
from retinaflow.io.images import exif_orientation
from retinaflow.io.masks import read_labels, read_mask_pages
from retinaflow.io.volumes import pictures_in


def read_volume_masks(
    path: str | Path, volume: str | Path, shape: tuple[int, ...]
) -> dict[int, np.ndarray]:
    """The (H, W) of bool of each traced B-scan, by its number, for a `volume` of `shape`.

    `path` is one mask for a single B-scan, a TIFF with a page for each, or a folder. A folder has
    a mask for each B-scan in order, or masks that are named like some of the B-scans' own files.
    """
    path, volume, count = Path(path), Path(volume), shape[0]
    if path.is_dir():
        files = _by_bscan(path, volume, count)
        return {
            number: read_labels(file, volume, [shape[1:]]) > 0 for number, file in files.items()
        }
    if count == 1:
        is_picture = volume.is_file() and picture_format(volume)  # which may have an EXIF rotation
        orientation = exif_orientation(volume) if is_picture else 1
        return {0: read_labels(path, volume, [shape[1:]], orientation) > 0}
    return dict(enumerate(read_mask_pages(path, volume, shape)))


def _by_bscan(folder: Path, volume: Path, count: int) -> dict[int, Path]:
    masks = pictures_in(folder)
    names = [file.stem for file in pictures_in(volume)] if volume.is_dir() else []
    stems = {mask.stem for mask in masks}
    if len(names) == count and len(stems) == len(masks) and stems <= set(names):
        return {names.index(mask.stem): mask for mask in masks}
    if len(masks) != count:
        what = f"holds {len(masks)} masks, and {volume} has {count} B-scans"
        raise refusal(folder, what, "Give one for each B-scan, or name each as its B-scan's file")
    return dict(enumerate(masks))
