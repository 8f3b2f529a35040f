"""What is measured in an eye: the features of its rings, and the picture that a network sees."""

import re
from typing import Literal

from pydantic import Field

from retinaflow.framework.extractor import Extractor, Measurement
from retinaflow.framework.spec import Cost
from retinaflow.study.samples import Sample

ASSUMED_FIELD_MM = 3.0  # sets the size of a capillary where the field of view is unknown
OUTER_SECTORS_MM = 5.0  # the narrowest field that shows two thirds of the ETDRS grid's outer ring

# Only a retinal plexus has a network of capillaries and an avascular zone.
Slab = Literal["plexus", "choriocapillaris", "other"]
SLAB_NAMES: dict[Slab, str] = {
    "other": r"^outer( retina\w*)?( slab| layer)?$|outerretina|avascular|orcc|choroid|^opl bm$",
    "choriocapillaris": r"ch?orio ?[ck]ap|\bcc\b",
}


class RingFeatures(Extractor):
    layouts: dict[str, list[float]]  # the rings' edges, by the name of their width
    unit: Literal["mm", "width"]  # of the edges
    to_scale: bool  # whether the field of view is known
    centre: Literal["image", "fovea"]
    slabs: dict[str, Slab] = Field(default_factory=dict)  # of layers whose names do not tell
    outer_sectors: bool = False
    expects_length: bool = False  # whether other eyes are corrected for their axial length

    version = 2

    @property
    def name(self) -> str:
        return "rings"

    @property
    def width(self) -> int:
        return 20 * sum(map(len, self.layouts.values()))

    @property
    def needs_same(self) -> Literal["field", None]:
        return None if self.unit == "mm" else "field"

    def slab(self, layer: str) -> Slab:
        words = re.sub(r"[^a-z]+", " ", layer.casefold()).strip()
        named = (slab for slab, pattern in SLAB_NAMES.items() if re.search(pattern, words))
        return self.slabs.get(layer) or next(named, "plexus")

    def cost(self, sample: Sample) -> Cost:
        area = float(sample.scans[0].values.get("fov_mm", ASSUMED_FIELD_MM)) ** 2
        return Cost(len(sample.scans) * (0.02 + area / 300), 100 + area)

    def measure(self, sample: Sample) -> Measurement:
        from retinaflow.methods.octa_rings.measuring import measure_rings

        return measure_rings(sample, self)


class NetworkInput(Extractor):
    size: int  # px

    @property
    def name(self) -> str:
        return f"pixels-{self.size}"

    @property
    def needs_same(self) -> None:
        return None

    def measure(self, sample: Sample) -> Measurement:
        from retinaflow.methods.octa_rings.measuring import network_input

        return Measurement(arrays={"pixels": network_input(sample, self.size)})
