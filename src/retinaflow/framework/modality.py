"""A kind of scan: how a sheet lists it, and how its files are found and shown."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from retinaflow.framework.spec import Spec
from retinaflow.measure.exports.choices import Kind
from retinaflow.study.samples import Sample, Scan, SheetRules

if TYPE_CHECKING:
    from retinaflow.framework.extractor import Finding
    from retinaflow.study.quality import Preview


class Modality(Spec):
    """Plain pictures. A subclass says how its scans differ."""

    sheet: SheetRules = SheetRules()
    kind: Kind | None = None  # what its pictures show. Without one, they are measured as they are

    scans_are_frames: ClassVar[bool] = False  # a sample's scans are put right alike
    grey: ClassVar[bool] = True  # whether a coloured picture deserves a warning
    reading_seconds: ClassVar[float] = 0.01  # for one scan

    def batch_size(self, samples: Sequence[Sample]) -> int:
        """The most samples that a job may hold in memory. It takes fewer if they are slow."""
        return 256

    def companions(self, path: Path) -> Iterable[Path]:
        """Files that are read along with `path`, such as the data beside a header."""
        return ()

    def preview(self, scan: Scan) -> "Preview":
        """Decode the scan. Raises InputError if it, or a file in its row, cannot be used."""
        from retinaflow.study.quality import preview_image

        return preview_image(scan)

    def faults(self, scan: Scan, preview: "Preview") -> "list[Finding]":
        """Rows of qc.csv for a scan that has been put right, whichever recipes measure it."""
        return []

    def picture_name(self, scan: Scan, number: int) -> tuple[str, str]:
        """Of one of the scan's pictures: its name in masks/ and corrections/, and its title."""
        return scan.layer, scan.layer

    def files(self, scan: Scan) -> dict[str, str]:
        """Each file that measuring may read, by a name that stays when the project is moved."""
        if not self.sheet.has_scans:
            return {}
        paths = {"path": scan.path} | {
            column: scan.values[column]
            for column in self.sheet.files
            if column in scan.values and scan.values[column] not in self.sheet.keywords
        }
        found: dict[str, str] = {}
        for column, path in ((column, Path(path)) for column, path in paths.items()):
            if path.is_dir():
                inside = (file for file in path.rglob("[!.]*") if file.is_file())
                found |= {f"{column}/{file.relative_to(path)}": str(file) for file in inside}
            else:
                found[column + path.suffix.lower()] = str(path)
            for file in self.companions(path):
                found[f"{column} {file.relative_to(path.parent)}"] = str(file)
        return found


NO_SCANS = Modality(sheet=SheetRules(has_scans=False))
