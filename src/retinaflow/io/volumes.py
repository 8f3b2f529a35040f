"""OCT volumes: a picture, a folder of B-scans, a multi-page TIFF, DICOM, or a device's own file."""

from pathlib import Path

import numpy as np
from natsort import natsorted, ns

from retinaflow.errors import InputError, Problem
from retinaflow.io import vendor
from retinaflow.io.images import image_format, read_pages
from retinaflow.io.vendor import Volume, choose, eye_of, micrometres

# What lies beside B-scans in a folder. Any other file must be a B-scan.
SIDECARS = {
    ".csv",
    ".db",
    ".ini",
    ".json",
    ".log",
    ".md",
    ".parquet",
    ".pdf",
    ".txt",
    ".xlsx",
    ".xml",
}


def read_volume(path: str | Path, number: int | None = None) -> Volume:
    """The volume at `path`; `number` says which, from 1, if it holds several."""
    path = Path(path)
    if path.is_dir():
        exports = [file for file in _files(path) if vendor.is_heidelberg_xml(file)]
        if exports:
            return vendor.read(exports, number)
        return _read_folder(choose(path, [path], number))
    if path.suffix.lower() in vendor.SUFFIXES:
        return vendor.read([path], number)
    return _read_file(choose(path, [path], number))


def _files(folder: Path) -> list[Path]:
    visible = (file for file in folder.iterdir() if not file.name.startswith("."))
    return natsorted(sorted(visible), key=lambda file: file.name, alg=ns.IGNORECASE)


def _read_file(path: Path) -> Volume:
    bscans = read_pages(path)
    return _with_dicom_header(bscans, path) if image_format(path) == "DICOM" else Volume(bscans)


def _read_folder(folder: Path) -> Volume:
    files = [file for file in _files(folder) if file.suffix.lower() not in SIDECARS]
    if not files:
        raise InputError(
            Problem(str(folder), "holds no B-scans", "Give the folder that holds them")
        )
    is_dicom = image_format(files[0]) == "DICOM"
    if is_dicom:
        files = _in_dicom_order(files)
    bscans = vendor.stack(files)
    return _with_dicom_header(bscans, files[0]) if is_dicom else Volume(bscans)


def _in_dicom_order(files: list[Path]) -> list[Path]:
    """DICOM files are often named by an identifier, so their own numbers come first."""
    from pydicom import dcmread

    headers = {
        file: dcmread(file, stop_before_pixels=True)
        for file in files
        if image_format(file) == "DICOM"
    }
    if len(headers) < len(files) or len({h.get("SeriesInstanceUID") for h in headers.values()}) > 1:
        what = "holds more than one DICOM series, or other pictures beside one"
        raise InputError(
            Problem(str(files[0].parent), what, "Give each volume a folder of its own")
        )
    return sorted(files, key=lambda file: int(headers[file].get("InstanceNumber") or 0))


def _with_dicom_header(bscans: np.ndarray, path: Path) -> Volume:
    from pydicom import dcmread

    # A value may stand at the top, or among the shared or the first frame's functional groups.
    header = dcmread(path, stop_before_pixels=True)
    groups = [
        header[name][0]
        for name in ("PerFrameFunctionalGroupsSequence", "SharedFunctionalGroupsSequence")
        if header.get(name)
    ]
    elements = [*header, *(element for group in groups for element in group.iterall())]
    values = {element.keyword: element.value for element in elements if not element.is_empty}
    axial, lateral = np.resize(values.get("PixelSpacing", 0), 2)
    between = values.get("SpacingBetweenSlices", values.get("SliceThickness", 0))
    sides = (values.get(name, "") for name in ("ImageLaterality", "FrameLaterality", "Laterality"))
    return Volume(
        bscans, micrometres(axial, lateral, between), eye_of(next(filter(None, sides), ""))
    )
