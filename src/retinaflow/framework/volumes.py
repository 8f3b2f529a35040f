"""OCT volumes as a kind of scan: a B-scan, a folder, a stack or a device's file in each row."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from retinaflow.errors import InputError, Problem
from retinaflow.framework.modality import Modality
from retinaflow.measure.exports.choices import Kind
from retinaflow.study.samples import Sample, Scan, SheetRules

if TYPE_CHECKING:
    from retinaflow.io.oct.volume import Volume
    from retinaflow.study.quality import Preview

SINGLE_PICTURES = (".png", ".jpg", ".jpeg", ".bmp")
# What a file may name beside it: Heidelberg's pictures, and a MetaImage's pixels.
NAMED_BESIDE = {".xml": (*SINGLE_PICTURES, ".tif", ".tiff"), ".mhd": (".raw", ".zraw")}


def is_single(sample: Sample) -> bool:
    return sample.scans[0].path.lower().endswith(SINGLE_PICTURES)


def open_volume(scan: Scan) -> "Volume":
    """The row's volume as it was saved."""
    from retinaflow.io.volumes import read_volume

    wanted = scan.values.get("volume")
    if wanted and not wanted.isdecimal():
        raise InputError(Problem(scan.path, f"has no volume {wanted}", "Count volumes from 1"))
    return read_volume(scan.path, int(wanted) if wanted else None)


class Volumes(Modality):
    sheet: SheetRules = SheetRules(numbers=("volume",))
    kind: Kind = "bscan"

    reading_seconds = 0.2

    def batch_size(self, samples: Sequence[Sample]) -> int:
        # The boundaries of one volume are half a million rows.
        return 64 if all(map(is_single, samples)) else 4

    def companions(self, path: Path) -> list[Path]:
        suffix = path.suffix.lower()
        if path.name.upper() == "DICOMDIR":
            return [file for file in path.parent.rglob("[!.]*") if file.is_file()]
        if suffix == ".oct":  # Optovue's description
            return list(filter(Path.is_file, map(path.with_suffix, (".txt", ".TXT"))))
        beside = path.parent.iterdir() if suffix in NAMED_BESIDE else ()
        return [file for file in beside if file.suffix.lower() in NAMED_BESIDE[suffix]]

    def picture_name(self, scan: Scan, number: int) -> tuple[str, str]:
        return str(number), f"B-scan {number}"

    def preview(self, scan: Scan) -> "Preview":
        from retinaflow.study.quality import Preview

        volume, path = open_volume(scan), Path(scan.path)
        self.check_row(scan, volume)
        kind = "folder" if path.is_dir() else path.suffix[1:].upper().replace("JPG", "JPEG")
        return Preview(volume.bscans[len(volume.bscans) // 2], kind, volume.bscans, volume.pictures)

    def check_row(self, scan: Scan, volume: "Volume") -> None:
        """Raise InputError if a further cell of the row does not suit its volume."""
