"""The kinds of picture that the network is shown, and the features that it gives."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from retinaflow.framework.extractor import Extractor, Measurement
from retinaflow.framework.modality import Modality
from retinaflow.framework.spec import Cost
from retinaflow.framework.volumes import Volumes, is_single
from retinaflow.methods.embedding.weights import fetch_weights, loaded_network
from retinaflow.study.samples import Sample, SheetRules

ModalityName = Literal["bscan", "octa", "fundus", "plain"]

RECIPE = "patches"
SECONDS_A_PICTURE: dict[ModalityName, float] = {
    "bscan": 0.4,
    "octa": 0.5,
    "fundus": 1.5,
    "plain": 0.5,
}


class ColourPictures(Modality):
    grey = False


MODALITIES: dict[ModalityName, Modality] = {
    "bscan": Volumes(),
    "octa": Modality(kind="octa", sheet=SheetRules(slot="layer")),
    "fundus": ColourPictures(kind="fundus"),
    "plain": ColourPictures(),
}


class PatchFeatures(Extractor):
    modality: ModalityName
    weights_sha256: str = Field(pattern="^[0-9a-f]{64}$")
    most_bscans: int

    selects_rows = True

    @property
    def name(self) -> str:
        return RECIPE

    @property
    def width(self) -> int:
        return 2048

    def cost(self, sample: Sample) -> Cost:
        is_volume = self.modality == "bscan" and not is_single(sample)
        pictures = self.most_bscans if is_volume else len(sample.scans)
        return Cost(pictures * SECONDS_A_PICTURE[self.modality], 700)

    def fetch(self, file: Path | None = None) -> None:
        fetch_weights(self.weights_sha256, file)

    def measure(self, sample: Sample) -> Measurement:
        from retinaflow.methods.embedding.measuring import measure_patches

        return measure_patches(sample, self, loaded_network(self.weights_sha256))
