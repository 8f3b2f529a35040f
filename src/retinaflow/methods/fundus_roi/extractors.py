"""Photographs and cubes with their masks, and the features of their regions."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from retinaflow.framework.extractor import Extractor, Measurement
from retinaflow.framework.modality import Modality
from retinaflow.framework.spec import Cost
from retinaflow.io.envi_files import envi_data, envi_header
from retinaflow.measure.exports.choices import Kind
from retinaflow.study.samples import Sample, Scan, SheetRules

if TYPE_CHECKING:
    from retinaflow.study.quality import Preview


class Photographs(Modality):
    sheet: SheetRules = SheetRules(files=("mask", "healthy_mask"))
    kind: Kind = "fundus"

    grey = False
    reading_seconds = 0.3

    def batch_size(self, samples: Sequence[Sample]) -> int:
        # A large photograph takes half as long as starting a job, and a small cohort needs cores.
        return 8 if len(samples) <= 128 else 64

    def companions(self, path: Path) -> Iterable[Path]:
        header = envi_header(path)
        return filter(None, [header, envi_data(header)]) if header else ()

    def preview(self, scan: Scan) -> "Preview":
        from retinaflow.methods.fundus_roi.measuring import preview

        return preview(scan)


class RegionFeatures(Extractor):
    mosaic: list[list[float]] | None
    min_area: int
    levels: int
    distance: int
    seed: int  # places the healthy regions

    selects_rows = True
    rows_per_sample = 200

    @property
    def name(self) -> str:
        return "regions"

    def cost(self, sample: Sample) -> Cost:
        return Cost(0.5, 1000)

    def measure(self, sample: Sample) -> Measurement:
        from retinaflow.methods.fundus_roi.measuring import measure_sample

        return measure_sample(sample, self)
