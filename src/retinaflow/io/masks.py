"""Masks as people draw them, laid on the pixels of the picture that they were drawn on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from retinaflow.io.decoders.orientation import as_stored, is_turned, upright
from retinaflow.io.decoders.page import check_size, refusal, refusing
from retinaflow.io.images import exif_orientation, image_format, read_page, read_scaled_pages

_ROI_ENDINGS = (".roi", ".zip")
_NIFTI_ENDINGS = (".nii", ".nii.gz")


def read_mask(path: str | Path, picture: str | Path, shape: tuple[int, ...]) -> np.ndarray:
    """Where the mask marks `picture`, whose pixels were read with `shape`: (H, W) of bool."""
    return read_labels(path, picture, [shape[:2]], exif_orientation(picture)) > 0


def read_labels(
    path: str | Path, picture: str | Path, shapes: Sequence[tuple[int, ...]], orientation: int = 1
) -> np.ndarray:
    """A mask as integers: 0 for the background, and another for each label, colour or ROI.

    It must have one of `shapes`, once it is turned to fit the stored pixels of a picture with the
    EXIF `orientation`. ImageJ's ROIs have no size of their own, and are drawn on the largest.
    """
    name = Path(path).name.lower()
    if name.endswith(_ROI_ENDINGS):
        from retinaflow.io.rois import read_rois

        return read_rois(path, picture, max(shapes))
    if name.endswith(_NIFTI_ENDINGS):
        labels = _nifti_labels(path)
        if labels.shape not in shapes and labels.T.shape in shapes:
            labels = labels.T  # an array that a script saved with its rows first
    else:
        labels = _laid_on(_picture_labels(path), path, picture, shapes, orientation)
    _refuse_white(path, labels)
    if labels.shape not in shapes:
        wanted = " or ".join(map(_size, shapes))
        what = f"is {_size(labels.shape)} pixels, but {picture} is {wanted}"
        raise refusal(path, what, "Draw the mask on that picture, at its own size")
    return np.ascontiguousarray(labels)


def read_mask_pages(path: str | Path, volume: str | Path, shape: tuple[int, ...]) -> np.ndarray:
    """A file with a page for each B-scan of a `volume` of that `shape`, as an array of bool."""
    if Path(path).name.lower().endswith(_ROI_ENDINGS + _NIFTI_ENDINGS):
        pages = np.zeros((1, *shape[1:]))
    else:
        pages = read_scaled_pages(path)
    if pages.shape[:3] != shape:
        what = f"is not {shape[0]} pictures of {_size(shape[1:])} pixels, as {volume} is"
        remedy = "Give a TIFF with a page for each B-scan, or a folder of masks"
        raise refusal(path, what, remedy)
    masks = np.stack([_labels(path, page) > 0 for page in pages])
    _refuse_white(path, masks[0])
    return masks


def mask_shape(path: str | Path) -> tuple[int, ...] | None:
    """The (H, W) of a mask, or None for ROIs, which take the picture's."""
    name = Path(path).name.lower()
    if name.endswith(_ROI_ENDINGS):
        return None
    return (_nifti_labels if name.endswith(_NIFTI_ENDINGS) else _picture_labels)(path).shape


def _refuse_white(path: str | Path, labels: np.ndarray) -> None:
    if np.mean(_border(labels) > 0) > 0.9:
        what = "has a background that is not black"
        raise refusal(path, what, "Save it as white or coloured regions on black")


def _size(shape: tuple[int, ...]) -> str:
    return f"{shape[1]}×{shape[0]}"


def _laid_on(
    labels: np.ndarray,
    path: str | Path,
    picture: str | Path,
    shapes: Sequence[tuple[int, ...]],
    orientation: int,
) -> np.ndarray:
    """The mask at `path`, turned to fit the stored pixels of `picture`."""
    own_orientation = exif_orientation(path)
    if is_turned(own_orientation):
        return as_stored(upright(labels, own_orientation), orientation)
    turned = as_stored(labels, orientation)
    if not is_turned(orientation) or turned.shape not in shapes:
        return labels
    if labels.shape in shapes:
        what = (
            f"may have been drawn on {picture} before or after its EXIF rotation "
            f"({orientation}), and fits both ways"
        )
        remedy = "Save the picture without that tag, the way up that the mask was drawn on"
        raise refusal(path, what, remedy)
    return turned


def _nifti_labels(path: str | Path) -> np.ndarray:
    """ITK-SNAP and 3D Slicer keep a picture's own grid, with x as the first axis."""
    import nibabel

    with refusing(path):
        image = nibabel.load(path)
        assert isinstance(image, nibabel.Nifti1Image)
        shape = [size for size in image.shape if size > 1]
        if len(shape) != 2:
            what = f"is a NIfTI volume of {'×'.join(map(str, image.shape))} voxels, not one slice"
            raise refusal(path, what, "Save the slice that belongs to the picture")
        check_size(path, 1, *shape)
        return _labels(path, np.asarray(image.dataobj).reshape(shape).T)


def _picture_labels(path: str | Path) -> np.ndarray:
    """A mask is its stored values, whatever colours a palette or an inverting table gives them."""
    page = read_page(path)
    # An editor that shrinks a file numbers its palette in any order. Then the colours are the mask.
    if page.codes is None or np.mean(_border(page.codes) > 0) > 0.5:
        return _labels(path, page.pixels, is_lossy=image_format(path) == "JPEG")
    shown_on_black = not page.pixels[page.codes == 0].any()
    if shown_on_black and _has_soft_edges(_strength(page.pixels)):
        return _labels(path, page.pixels)
    return _labels(path, page.codes)


def _labels(path: str | Path, pixels: np.ndarray, is_lossy: bool = False) -> np.ndarray:
    strength = _strength(pixels)
    if not strength.min() >= 0:
        raise refusal(path, "holds negative or missing values", "Save it with 0 for the background")
    fractional = strength.dtype.kind == "f" and (strength % 1).any()
    if fractional or is_lossy or _has_soft_edges(strength):
        return (strength > strength.max() / 2).astype(np.uint8)
    if pixels.ndim == 3:
        labels = np.zeros(strength.shape, np.int64)
        labels[strength > 0] = pixels[strength > 0] @ np.array([1 << 32, 1 << 16, 1])
        return labels
    return pixels.astype(np.int32) if pixels.dtype.kind == "f" else pixels


def _strength(pixels: np.ndarray) -> np.ndarray:
    return np.maximum.reduce(list(np.moveaxis(np.atleast_3d(pixels), 2, 0)))


def _border(pixels: np.ndarray) -> np.ndarray:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def _has_soft_edges(strength: np.ndarray) -> bool:
    """Whether its lesser values are the slopes of a smoothed outline, rather than labels."""
    peak = strength.max()
    lesser = (strength > 0) & (strength < peak)
    if peak < 128 or not lesser.any():
        return False
    from scipy.ndimage import maximum_filter

    return bool(np.mean(maximum_filter(strength, 3)[lesser] > strength[lesser]) > 0.8)
