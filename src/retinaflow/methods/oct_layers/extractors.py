"""OCT volumes, and what is measured in them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from retinaflow.framework.extractor import Extractor, Measurement
from retinaflow.framework.modality import Modality
from retinaflow.framework.spec import Cost
from retinaflow.measure.exports.choices import Kind
from retinaflow.study.samples import Sample, Scan, SheetRules
from retinaflow.study.settings import Strict

if TYPE_CHECKING:
    from retinaflow.study.quality import Preview

SINGLE_PICTURES = (".png", ".jpg", ".jpeg", ".bmp")
DEVICE = "device"  # in the column `boundaries`: the layers that the scan's own file holds
# What a file may name beside it: Heidelberg's pictures, and a MetaImage's pixels.
NAMED_BESIDE = {".xml": (*SINGLE_PICTURES, ".tif", ".tiff"), ".mhd": (".raw", ".zraw")}


def is_single(sample: Sample) -> bool:
    return sample.scans[0].path.lower().endswith(SINGLE_PICTURES)


class Volumes(Modality):
    sheet: SheetRules = SheetRules(
        files=("boundaries",),
        keywords=(DEVICE,),
        numbers=("axial_um", "lateral_um", "bscan_um", "fov_mm", "volume"),
        texts=("eye",),
    )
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
        from retinaflow.methods.oct_layers.reading import preview

        return preview(scan)


class Curviness(Strict):
    alpha: float = Field(default=3, ge=0, le=100)
    delta: float = Field(default=5, gt=0, le=100)


class LayerFeatures(Extractor):
    # The study's spacing, for scans whose file and row give none.
    axial_um: float | None
    lateral_um: float | None
    bscan_um: float | None
    first_bscan: Literal["superior", "inferior"]
    curviness: Curviness
    drusen_ratio: float

    version = 2
    gives_boundaries = True
    selects_rows = True

    @property
    def name(self) -> str:
        return "layers"

    def cost(self, sample: Sample) -> Cost:
        return Cost(0.09 if is_single(sample) else 3.5, 400)

    def measure(self, sample: Sample) -> Measurement:
        from retinaflow.methods.oct_layers.measuring import measure_layers

        return measure_layers(sample, self)
