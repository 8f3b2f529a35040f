"""The features of another network. Apart, so that torch enters no other job's fingerprint."""

from importlib.util import find_spec
from pathlib import Path

from pydantic import Field

from retinaflow.errors import InputError, Problem
from retinaflow.framework.extractor import Measurement
from retinaflow.framework.spec import Cost
from retinaflow.methods.embedding.extractors import PatchFeatures
from retinaflow.study.samples import Sample

# ARCHITECTURE or ARCHITECTURE.TAG. A saved model can thus name no folder and no other repository.
TIMM_NAME = r"^\w+(\.[\w-]+)?$"
SLOWER, TORCH_MB = 4, 3000  # its size is not known while planning: these allow for a base model


def missing_extra(where: str) -> list[Problem]:
    remedy = 'Install it with `pip install ".[cnn]"`'
    problem = Problem(where, "a timm `network`, or `gpu`, needs the extra `cnn`", remedy)
    return [] if find_spec("torch") and find_spec("timm") else [problem]


class TimmPatchFeatures(PatchFeatures):
    network: str = Field(pattern=TIMM_NAME)
    weights_sha256: str = Field(pattern="^([0-9a-f]{64})?$")  # empty for those that timm names
    gpu: bool

    @property
    def gpus(self) -> int:
        return int(self.gpu)

    def cost(self, sample: Sample) -> Cost:
        return Cost(SLOWER * super().cost(sample).seconds, TORCH_MB)

    def fetch(self, file: Path | None = None) -> None:
        if problems := missing_extra("the model"):
            raise InputError(*problems)
        from retinaflow.methods.embedding.timm_weights import load_timm

        load_timm(self.network, self.weights_sha256, file)

    def measure(self, sample: Sample) -> Measurement:
        from retinaflow.methods.embedding.measuring import measure_patches
        from retinaflow.methods.embedding.timm_weights import loaded_timm

        network, sha256 = loaded_timm(self.network, self.weights_sha256)
        measurement = measure_patches(sample, self, network)
        # A name may come to stand for other weights, and a model must not mix the two.
        measurement.scale["weights"] = sha256[:12]
        return measurement
