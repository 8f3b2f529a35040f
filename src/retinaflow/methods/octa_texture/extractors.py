"""One histogram of texture codes for each layer."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Literal

from retinaflow.errors import InputError, Problem
from retinaflow.framework.extractor import Extractor, Measurement
from retinaflow.framework.spec import Cost
from retinaflow.study.samples import Sample

if TYPE_CHECKING:
    from retinaflow.measure.octa.texture import Descriptor

Pixel = tuple[int, int]  # row and column


class TextureHistogram(Extractor):
    by_layer = True
    gives_counts = True

    @property
    @abstractmethod
    def title(self) -> str:
        """Such as "lbp(8,1.5)"."""

    @abstractmethod
    def descriptor(self) -> "Descriptor": ...

    @property
    def name(self) -> str:
        return self.title.translate(str.maketrans("(,.", "--_", ")"))

    @property
    def needs_same(self) -> Literal["pixel"]:
        return "pixel"

    def cost(self, sample: Sample) -> Cost:
        return Cost(0.002 + self.width * 4e-8)

    def measure(self, sample: Sample) -> Measurement:
        from retinaflow.framework.pictures import read_corrected

        [scan], descriptor = sample.scans, self.descriptor()
        image, missing = read_corrected(scan)
        if min(image.shape) < descriptor.side:
            what = f"is smaller than a descriptor's window of {descriptor.side} px"
            raise InputError(Problem(scan.path, what, "Give the full-size image"))
        return Measurement(counts=descriptor.histogram(image, missing if missing.any() else None))


class LbpHistogram(TextureHistogram):
    points: int
    radius: float
    riu2: bool = False

    @property
    def title(self) -> str:
        radius = str(self.radius).removesuffix(".0")
        return f"{'lbp_riu2' if self.riu2 else 'lbp'}({self.points},{radius})"

    @property
    def width(self) -> int:
        return self.points + 2 if self.riu2 else 2**self.points

    def descriptor(self) -> "Descriptor":
        from retinaflow.measure.octa.texture import Lbp

        return Lbp(self.points, self.radius, self.riu2)


class BriefHistogram(TextureHistogram):
    size: int
    pairs: tuple[tuple[Pixel, Pixel], ...]
    sigmas: float
    blur_px: float

    @property
    def title(self) -> str:
        return f"brief({self.size},{len(self.pairs)})"

    @property
    def width(self) -> int:
        return 2 ** len(self.pairs)

    def descriptor(self) -> "Descriptor":
        from retinaflow.measure.octa.texture import Brief

        return Brief(self.size, self.pairs, self.sigmas, self.blur_px)
