"""Angiogram sequences, and what is measured in them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from retinaflow.framework.extractor import Extractor, Measurement
from retinaflow.framework.modality import Modality
from retinaflow.framework.spec import Cost
from retinaflow.measure.exports.choices import Kind
from retinaflow.study.samples import Sample, Scan, SheetRules

if TYPE_CHECKING:
    from retinaflow.study.quality import Preview


class Angiograms(Modality):
    sheet: SheetRules = SheetRules(
        "time_s", files=("mask",), numbers=("time_s", "fov_mm"), texts=("baseline",)
    )
    kind: Kind = "angiogram"

    scans_are_frames = True
    reading_seconds = 0.03

    def batch_size(self, samples: Sequence[Sample]) -> int:
        return 12

    def picture_name(self, scan: Scan, number: int) -> tuple[str, str]:
        from retinaflow.framework.pictures import picture_name

        return picture_name(scan), f"{picture_name(scan)} s"

    def preview(self, scan: Scan) -> "Preview":
        from retinaflow.methods.fa_leakage.measuring import preview

        return preview(scan)


class PixelCourses(Extractor):
    """The registered frames, and the features of each pixel's brightness over time."""

    working_width: int  # px
    phases_s: list[float]
    growth: bool

    version = 2

    @property
    def name(self) -> str:
        return "sequence"

    @property
    def needs_same(self) -> None:
        return None  # a pixel's curve is the same at any scale

    def cost(self, sample: Sample) -> Cost:
        return Cost(0.08 * len(sample.scans), 200 + 30 * len(sample.scans))

    def measure(self, sample: Sample) -> Measurement:
        from retinaflow.methods.fa_leakage.measuring import measure_sequence

        return measure_sequence(sample, self)
