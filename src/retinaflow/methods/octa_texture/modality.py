"""OCTA layers, as they are checked before their texture is measured."""

from typing import TYPE_CHECKING

from retinaflow.framework.extractor import Finding
from retinaflow.framework.modality import Modality
from retinaflow.measure.exports.choices import Kind
from retinaflow.study.samples import Scan, SheetRules

if TYPE_CHECKING:
    from retinaflow.study.quality import Preview


class TexturedLayers(Modality):
    sheet: SheetRules = SheetRules(slot="layer")
    kind: Kind = "octa"

    def faults(self, scan: Scan, preview: "Preview") -> list[Finding]:
        from retinaflow.methods.octa_texture.flags import band_flags

        return band_flags(scan, preview)
