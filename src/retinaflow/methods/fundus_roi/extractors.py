"""Photographs and cubes with their masks, and the features of their regions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from retinaflow.framework.cubes import Cubes
from retinaflow.framework.extractor import Extractor, Measurement
from retinaflow.framework.spec import Cost
from retinaflow.measure.exports.choices import Kind
from retinaflow.study.samples import Sample, Scan, SheetRules

if TYPE_CHECKING:
    from retinaflow.io.cubes import Cube


class Photographs(Cubes):
    sheet: SheetRules = SheetRules(files=("mask", "healthy_mask"))
    kind: Kind = "fundus"

    def batch_size(self, samples: Sequence[Sample]) -> int:
        return 64

    def check_row(self, scan: Scan, cube: "Cube") -> None:
        from retinaflow.methods.fundus_roi.measuring import check_masks

        check_masks(scan, cube)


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
