"""A row of the sheet as a volume in spatial order, with its spacing, its eye and its boundaries."""

from typing import NamedTuple

import numpy as np

from retinaflow.framework.extractor import Finding
from retinaflow.framework.pictures import correction_of
from retinaflow.framework.retouching import drawn_boundaries
from retinaflow.framework.spacing import for_axial_length, settle_spacing, stated_spacing
from retinaflow.framework.volumes import open_volume
from retinaflow.io.images import luminance
from retinaflow.io.oct.volume import Volume
from retinaflow.measure.exports.correction import NO_CORRECTION, Correction
from retinaflow.measure.exports.filling import hidden_columns
from retinaflow.measure.oct.boundaries import BOUNDARIES
from retinaflow.measure.oct.raster import INFERIOR_FIRST, SUPERIOR_FIRST, Raster
from retinaflow.measure.oct.segment import Segmentation, segment
from retinaflow.measure.oct.spacing import Spacing
from retinaflow.methods.oct_layers.extractors import DEVICE, LayerFeatures
from retinaflow.methods.oct_layers.spacing import check_against_retina
from retinaflow.methods.oct_layers.supplied import (
    boundary_table,
    device_boundaries,
    read_boundaries,
)
from retinaflow.study.samples import Sample, Scan


class OpenScan(NamedTuple):
    """A sample as it is measured, with what its file, its row and its study say of it."""

    bscans: np.ndarray  # (B-scan, row, column), from one side of the raster to the other
    numbers: np.ndarray  # (B-scan,): the number of each in the input, which outputs must use
    spacing: Spacing  # on the retina: corrected by the magnification
    magnification: float | None
    eye: str
    raster: Raster
    boundaries: np.ndarray | None  # those that were supplied, as `segment` takes them
    flags: list[Finding]


def open_and_segment(sample: Sample, settings: LayerFeatures) -> tuple[OpenScan, Segmentation]:
    """A sample and its boundaries. An axial spacing that no retina could have is dropped."""
    scan = open_scan(sample, settings)
    found = segment(scan.bscans, scan.spacing, scan.boundaries)
    if flag := check_against_retina(scan.bscans, scan.spacing, found):
        scan.flags.append(flag)
        if flag.severity == "excluded":
            scan = scan._replace(spacing=Spacing())
            found = segment(scan.bscans, scan.spacing, scan.boundaries)
    return scan, found


def open_scan(sample: Sample, settings: LayerFeatures) -> OpenScan:
    scan = sample.scans[0]
    saved, correction = open_volume(scan), correction_of(scan)
    volume, hidden = _corrected(saved, correction)
    count, _, width = volume.bscans.shape
    of_study = Spacing(settings.axial_um, settings.lateral_um, settings.bscan_um)
    spacing, flags = settle_spacing(volume, stated_spacing(scan, width), of_study)
    spacing, magnification, notes = for_axial_length(spacing, sample, volume)
    flags += notes
    if {volume.eye, sample.eye} == {"OD", "OS"}:
        message = f"The eye is {volume.eye} in the file but {sample.eye} in the sheet"
        message += "; the file's is used for nasal and temporal"
        flags.append(Finding("eye_conflict", "warning", message))

    order = list(volume.layout.order) or slice(None)
    given = None
    if source := scan.values.get("boundaries"):
        if source == DEVICE:
            given = device_boundaries(scan.path, saved, correction)
        else:
            given = read_boundaries(source, sample.id, saved.bscans.shape, correction)
        flags.append(Finding("boundaries", "note", "Boundaries were supplied, and replace ours"))
    given = drawn_boundaries(given, sample, BOUNDARIES, volume.bscans.shape)
    if hidden.any():
        unknown = np.full((count, len(BOUNDARIES), width), np.nan, np.float32)
        given = np.where(hidden[:, None], np.inf, unknown if given is None else given)
        message = f"The retina is covered in {hidden.sum()} columns, which are not measured"
        flags.append(Finding("hidden_columns", "warning", message))

    usual = SUPERIOR_FIRST if settings.first_bscan == "superior" else INFERIOR_FIRST
    eye, raster = volume.eye or sample.eye, volume.layout.raster or usual
    bscans, numbers = volume.bscans[order], np.arange(count)[order]
    given = None if given is None else given[order]
    return OpenScan(bscans, numbers, spacing, magnification, eye, raster, given, flags)


def _corrected(volume: Volume, correction: Correction) -> tuple[Volume, np.ndarray]:
    """The volume put right, and (B-scan, column): where a thick overlay hides its retina."""
    if not correction.changes_pixels:
        return volume, np.zeros(volume.bscans.shape[::2], bool)
    bscans, hidden = [], []
    for number, saved in enumerate(volume.pictures):
        picture, missing = correction.apply(saved, number)
        bscans.append(luminance(picture))
        hidden.append(hidden_columns(bscans[-1], missing))
    spacing = volume.spacing
    if correction.on_its_side:  # a file gives the distance between its rows first
        spacing = spacing._replace(axial_um=spacing.lateral_um, lateral_um=spacing.axial_um)
    return volume._replace(bscans=np.stack(bscans), spacing=spacing, colours=None), np.stack(hidden)


def check_row(scan: Scan, volume: Volume) -> None:
    """Raise InputError if the row's spacing or boundaries cannot be used."""
    stated_spacing(scan, volume.bscans.shape[2])
    if (source := scan.values.get("boundaries")) == DEVICE:
        device_boundaries(scan.path, volume, NO_CORRECTION)
    elif source:
        boundary_table(source)
