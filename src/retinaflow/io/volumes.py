"""OCT volumes: a picture, a folder of B-scans, a multi-page TIFF, DICOM, or a device's own file."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from natsort import natsorted, ns

from retinaflow.io.decoders.page import refusal, refusing
from retinaflow.io.decoders.signatures import picture_format
from retinaflow.io.images import image_format, luminance, read_scaled_pages
from retinaflow.io.oct import dot_oct, heidelberg, research, topcon, zeiss
from retinaflow.io.oct.volume import Volume, choose, stack

READERS: dict[str, Callable[[Path, int | None], Volume]] = {
    ".vol": heidelberg.read_vol,
    ".e2e": heidelberg.read_e2e,
    ".xml": lambda path, number: heidelberg.read_xml([path], number),
    ".fda": topcon.read_topcon,
    ".fds": topcon.read_topcon,
    ".img": zeiss.read_img,
    ".oct": dot_oct.read_oct,
    ".eye": research.read_eye,
    ".mat": research.read_mat,
    ".mhd": research.read_metaimage,
    ".mha": research.read_metaimage,
}
# What lies beside B-scans in a folder. Any other file must be a B-scan.
SIDECARS = {
    ".csv", ".db", ".ini", ".json", ".log", ".md", ".parquet", ".pdf", ".txt", ".xlsx", ".xml",
}  # fmt: skip


def read_volume(path: str | Path, number: int | None = None) -> Volume:
    """The volume at `path`; `number` says which, from 1, if it holds several."""
    volume = _read(Path(path), number)
    if volume.bscans.ndim == 3:
        return volume
    grey = np.stack([luminance(bscan) for bscan in volume.bscans])
    return volume._replace(bscans=grey, colours=volume.bscans)


def pictures_in(folder: Path) -> list[Path]:
    """A folder's files in their natural order, without those that lie beside pictures."""
    return [file for file in _in_order(folder.iterdir()) if file.suffix.lower() not in SIDECARS]


def _read(path: Path, number: int | None) -> Volume:
    with refusing(path):
        if path.is_dir():
            return _read_folder(path, number)
        if _is_dicomdir(path):
            return _read_dicom(path, _dicom_files(path.parent), number)
        form = picture_format(path)
        if form == "DICOM":
            return _read_dicom(path, [path], number)
        # A file with no header may start like any format, so its name is asked first.
        if reader := READERS.get(path.suffix.lower()):
            return reader(path, number)
        return Volume(read_scaled_pages(choose(path, [path], number)))


def _read_folder(folder: Path, number: int | None) -> Volume:
    entries = _in_order(folder.iterdir())
    if exports := [file for file in entries if heidelberg.is_xml_export(file)]:
        return heidelberg.read_xml(exports, number)
    if any(map(_is_dicomdir, entries)):
        return _read_dicom(folder, _dicom_files(folder), number)
    if not (files := pictures_in(folder)):
        raise refusal(folder, "holds no B-scans", "Give the folder that holds them")
    if len(files) == 1:
        return _read(files[0], number)
    if all(file.is_file() and picture_format(file) == "DICOM" for file in files):
        return _read_dicom(folder, files, number)
    for file in files:
        if file.suffix.lower() in READERS:
            what = f"holds the volume {file.name} among other files"
            raise refusal(folder, what, "Give the path of that file")
        if image_format(file) == "DICOM":
            what = "holds other pictures beside DICOM files"
            raise refusal(folder, what, "Give each volume a folder of its own")
    return Volume(stack(choose(folder, [files], number)))


def _read_dicom(path: Path, files: list[Path], number: int | None) -> Volume:
    from retinaflow.io.oct.dicom import read_dicom  # pydicom takes a tenth of a second to import

    return read_dicom(path, files, number)


def _is_dicomdir(path: Path) -> bool:
    return path.name.upper() == "DICOMDIR"


def _dicom_files(folder: Path) -> list[Path]:
    """Those of a DICOMDIR's folder. Its own list is not used, since copying changes their case."""
    files = (file for file in _in_order(folder.rglob("*")) if file.is_file())
    return [file for file in files if not _is_dicomdir(file) and picture_format(file) == "DICOM"]


def _in_order(paths: Iterable[Path]) -> list[Path]:
    visible = (path for path in paths if not path.name.startswith("."))
    return natsorted(sorted(visible), key=str, alg=ns.IGNORECASE)
