"""One sample: its pictures on their working grids, its tracings, and cells to learn from."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from retinaflow.framework.axial_length import magnification_of
from retinaflow.framework.extractor import Finding, Measurement
from retinaflow.framework.pictures import correction_of
from retinaflow.framework.spacing import for_axial_length, settle_spacing, stated_spacing
from retinaflow.framework.volumes import open_volume
from retinaflow.io.cubes import read_cube
from retinaflow.io.images import luminance
from retinaflow.measure.exports.filling import thick_parts
from retinaflow.measure.lesions.examples import training_examples
from retinaflow.measure.lesions.planes import Planes
from retinaflow.measure.oct.spacing import Spacing
from retinaflow.methods.lesion_finder.extractors import PixelPlanes
from retinaflow.methods.lesion_finder.stored import Contents, PictureEntry, member, packed
from retinaflow.methods.lesion_finder.tracings import NO_TRACING, sheet_masks, tracing_of
from retinaflow.study.cohort import field_of_view
from retinaflow.study.samples import Sample

FLAT_MM = 20  # about 70°: over a wider field a pixel's area varies too much to have one value


class Opened(NamedTuple):
    """`pictures` yields each one's name, its planes, and its pixels that were filled in."""

    pictures: Iterator[tuple[str, Planes | None, np.ndarray]]
    saved_shape: tuple[int, ...]
    masks: dict[str, np.ndarray]
    pixel_mm2: float | None
    bscan_mm: float | None
    flags: list[Finding]


def measure_planes(sample: Sample, settings: PixelPlanes) -> Measurement:
    is_bscan = settings.modality == "bscan"
    opened = _open_volume(sample, settings) if is_bscan else _open_picture(sample, settings)
    entries, arrays, bands = [], dict[str, np.ndarray](), 0
    for name, planes, missing in opened.pictures:
        if planes is None:
            entries.append(PictureEntry(name, None, NO_TRACING))
            continue
        if missing.any():
            planes = planes.hiding(thick_parts(missing))
        own, bands = packed(planes), len(planes.greys)
        if tracing := tracing_of(sample, name, opened.masks.get(name), opened.saved_shape):
            examples = training_examples(planes, planes.coverage(tracing.mask))
            own |= examples._asdict() | {"tracing": tracing.mask}
        entries.append(PictureEntry(name, planes.box, tracing.origin if tracing else NO_TRACING))
        arrays |= {member(name, key): array for key, array in own.items()}

    flags = [*opened.flags, *_empty_flags(entries, settings)]
    correction = correction_of(sample.scans[0])
    masks = opened.masks.values() if correction.box else ()
    if any(correction.mask_to_corrected(mask).sum() < mask.sum() for mask in masks):
        message = "Part of the mask lies outside the scan, and is not used: check the scan's frame"
        flags.append(Finding("mask_cut", "warning", message))
    if not arrays:
        return Measurement(flags=flags)
    contents = Contents(
        pictures=entries,
        shape=missing.shape,
        correction=replace(correction, blanks=(), overlays=(), findings=()),
        upright=is_bscan,
        bands=bands,
        pixel_mm2=opened.pixel_mm2,
        bscan_mm=opened.bscan_mm,
    )
    arrays[member("", "contents")] = np.frombuffer(contents.model_dump_json().encode(), np.uint8)
    values = {"pictures": len(entries), "pictures_traced": sum(bool(e.tracing) for e in entries)}
    return Measurement(values=values, flags=flags, arrays=arrays)


def _open_volume(sample: Sample, settings: PixelPlanes) -> Opened:
    from retinaflow.measure.lesions.bscan import bscan_planes
    from retinaflow.measure.oct.segment import SCALE_BSCANS, guess_axial_um

    [scan] = sample.scans
    saved, correction = open_volume(scan), correction_of(scan)
    masks, shape, count = sheet_masks(scan, saved), saved.bscans.shape[1:], len(saved.bscans)

    def put_right(number: int) -> tuple[np.ndarray, np.ndarray]:
        picture, missing = correction.apply(saved.pictures[number], number)
        return luminance(picture), missing

    # A few B-scans stand for the volume, so that it is never held twice.
    some = np.stack([put_right(n)[0] for n in range(0, count, max(1, count // SCALE_BSCANS))])
    upright = saved._replace(bscans=np.broadcast_to(some[0], (count, *some.shape[1:])))
    if correction.on_its_side:  # a file gives the distance between its rows first
        rows, columns, between = saved.spacing
        upright = upright._replace(spacing=Spacing(columns, rows, between))
    spacing, flags = settle_spacing(upright, stated_spacing(scan, some.shape[2]), settings.spacing)
    spacing, _, notes = for_axial_length(spacing, sample, upright)
    axial_um = spacing.axial_um or guess_axial_um(some)

    def pictures() -> Iterator[tuple[str, Planes | None, np.ndarray]]:
        for number in saved.layout.order or range(count):
            bscan, missing = put_right(number)
            yield str(number), bscan_planes(bscan, axial_um, spacing.lateral_um), missing

    pixel_mm2 = (spacing.axial_um or 0) * (spacing.lateral_um or 0) / 1e6
    bscan_mm = (spacing.bscan_um or 0) / 1e3 if count > 1 else 0
    return Opened(pictures(), shape, masks, pixel_mm2 or None, bscan_mm or None, [*flags, *notes])


def _open_picture(sample: Sample, settings: PixelPlanes) -> Opened:
    from retinaflow.measure.lesions.photograph import photograph_planes, plain_planes

    assert settings.cells
    [scan] = sample.scans
    saved = read_cube(scan.path)
    picture, missing = correction_of(scan).apply(saved.pixels)
    cube = np.atleast_3d(picture)
    if cube.shape[2] == 3 and all(np.array_equal(cube[::8, :, 0], cube[::8, :, n]) for n in (1, 2)):
        cube = cube[..., :1]  # grey that was saved as colour
    field_mm, flags = field_of_view(sample) or 0, []
    pixel_mm = field_mm / cube.shape[1]
    if settings.modality == "fundus":
        planes = photograph_planes(cube, settings.cells, pixel_mm or None)
    else:
        planes = plain_planes(cube, settings.cells)
    pixel_mm2 = (pixel_mm * (magnification_of(sample) or 1)) ** 2
    if settings.modality == "fundus" and field_mm > FLAT_MM:
        message = "The field is too wide to be flat, so areas are in pixels"
        pixel_mm2, flags = 0, [Finding("wide_field", "warning", message)]
    pictures, masks = iter([("", planes, missing)]), sheet_masks(scan, saved)
    return Opened(pictures, saved.pixels.shape, masks, pixel_mm2 or None, None, flags)


def _empty_flags(pictures: list[PictureEntry], settings: PixelPlanes) -> Iterator[Finding]:
    empty = sum(picture.box is None for picture in pictures)
    if empty == len(pictures) and settings.modality == "plain":
        yield Finding("no_picture", "excluded", "It shows nothing")
    elif empty == len(pictures):
        yield Finding("no_retina", "excluded", "No retina was found")
    elif empty:
        message = f"No retina was found in {empty} of {len(pictures)} B-scans"
        yield Finding("no_retina", "warning", message)
