"""The kinds of scan in which lesions are found, and their preparation for a pixel classifier."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from retinaflow.framework.axial_length import LENGTH_COLUMNS
from retinaflow.framework.cubes import Cubes
from retinaflow.framework.extractor import Extractor, Measurement
from retinaflow.framework.modality import Modality
from retinaflow.framework.spec import Cost
from retinaflow.framework.volumes import Volumes, is_single
from retinaflow.measure.oct.spacing import UNKNOWN, Spacing
from retinaflow.study.samples import Sample, Scan, SheetRules

if TYPE_CHECKING:
    from retinaflow.io.cubes import Cube
    from retinaflow.io.oct.volume import Volume

ModalityName = Literal["bscan", "fundus", "plain"]

RECIPE, LESION = "pixels", "lesion"
USUAL_BSCANS = 49  # costs are estimated before a volume is read
SECONDS_A_BSCAN, SECONDS_A_MEGACELL = 0.06, 1.0


class TracedVolumes(Volumes):
    sheet: SheetRules = SheetRules(
        files=("mask",), numbers=(*Spacing._fields, "fov_mm", "volume", *LENGTH_COLUMNS)
    )

    def check_row(self, scan: Scan, volume: "Volume") -> None:
        from retinaflow.framework.spacing import stated_spacing
        from retinaflow.methods.lesion_finder.tracings import sheet_masks

        stated_spacing(scan, volume.bscans.shape[2])
        sheet_masks(scan, volume)


class TracedPictures(Cubes):
    sheet: SheetRules = SheetRules(files=("mask",), numbers=("fov_mm", *LENGTH_COLUMNS))

    def batch_size(self, samples: Sequence[Sample]) -> int:
        return 32

    def check_row(self, scan: Scan, cube: "Cube") -> None:
        from retinaflow.methods.lesion_finder.tracings import sheet_masks

        sheet_masks(scan, cube)


MODALITIES: dict[ModalityName, Modality] = {
    "bscan": TracedVolumes(),
    "fundus": TracedPictures(kind="fundus"),
    "plain": TracedPictures(),
}


class PixelPlanes(Extractor):
    """Each picture on its working grid, and some cells of each traced one to learn from."""

    modality: ModalityName
    cells: int | None = None  # across a photograph or a plain picture
    spacing: Spacing = UNKNOWN  # the study's, for B-scans whose file and row give none

    selects_rows = True

    @property
    def name(self) -> str:
        return RECIPE

    @property
    def needs_same(self) -> Literal["field"] | None:
        return "field" if self.modality == "plain" else None  # the others are brought to one scale

    def cost(self, sample: Sample) -> Cost:
        """Outlining the sample costs about the same."""
        if self.cells:
            megacells = self.cells**2 / 1e6
            return Cost(SECONDS_A_MEGACELL * megacells, 50 + 300 * megacells)
        return Cost(SECONDS_A_BSCAN * (1 if is_single(sample) else USUAL_BSCANS), 350)

    def measure(self, sample: Sample) -> Measurement:
        from retinaflow.methods.lesion_finder.measuring import measure_planes

        return measure_planes(sample, self)
