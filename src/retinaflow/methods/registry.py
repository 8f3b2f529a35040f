"""The methods by name."""

from pkgutil import resolve_name

from retinaflow.methods.base import Method

METHODS = {
    "octa_texture": "retinaflow.methods.octa_texture.method:OctaTexture",
    "octa_rings": "retinaflow.methods.octa_rings.method:OctaRings",
    "oct_layers": "retinaflow.methods.oct_layers.method:OctLayers",
    "fundus_roi": "retinaflow.methods.fundus_roi.method:FundusRoi",
    "fa_leakage": "retinaflow.methods.fa_leakage.method:FaLeakage",
}


def get_method(name: str) -> Method:
    method: Method = resolve_name(METHODS[name])()
    return method
