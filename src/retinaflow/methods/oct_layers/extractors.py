"""OCT volumes, and what is measured in them."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from retinaflow.framework.axial_length import LENGTH_COLUMNS
from retinaflow.framework.extractor import Extractor, Measurement
from retinaflow.framework.spec import Cost
from retinaflow.framework.volumes import Volumes, is_single
from retinaflow.study.samples import Sample, Scan, SheetRules
from retinaflow.study.settings import Strict

if TYPE_CHECKING:
    from retinaflow.io.oct.volume import Volume

DEVICE = "device"  # in the column `boundaries`: the layers that the scan's own file holds


class LayerVolumes(Volumes):
    """Volumes with a spacing, a side, and perhaps boundaries of their own."""

    sheet: SheetRules = SheetRules(
        files=("boundaries",),
        keywords=(DEVICE,),
        numbers=("axial_um", "lateral_um", "bscan_um", "fov_mm", "volume", *LENGTH_COLUMNS),
        texts=("eye",),
    )

    def check_row(self, scan: Scan, volume: "Volume") -> None:
        from retinaflow.methods.oct_layers.reading import check_row

        check_row(scan, volume)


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
