"""A volume for `review`: each B-scan's boundaries and lesions, and the map of its thickness."""

import numpy as np

from retinaflow.framework.retouching import RETINA
from retinaflow.framework.view import Picture, ThicknessMap, Tools, View
from retinaflow.measure.oct.boundaries import BOUNDARIES, ILM
from retinaflow.measure.oct.etdrs import PLACES, regions
from retinaflow.measure.oct.features import LESIONS, Features
from retinaflow.measure.oct.quality import TRUSTED
from retinaflow.measure.oct.thickness import USUAL_WIDTH_UM
from retinaflow.methods.oct_layers.extractors import LayerFeatures
from retinaflow.methods.oct_layers.front import front_view
from retinaflow.methods.oct_layers.measuring import analyse, measurement_of
from retinaflow.methods.oct_layers.names import UNIT
from retinaflow.study.samples import Sample

STRETCH = 2  # devices show depth some times enlarged, and readers are used to that
SHOWN_FIRST = ("etdrs_centre", "centre_point", "retina_mean", *LESIONS)


def annotated(sample: Sample, pictures: dict[str, Picture], settings: LayerFeatures) -> View:
    scan, found, features = analysis = analyse(sample, settings)
    width = scan.bscans.shape[2]
    lateral_um = scan.spacing.lateral_um or USUAL_WIDTH_UM / width
    # A lesion that is withheld for its boundaries has to wait for those.
    withheld = set(LESIONS)
    if features:
        withheld = {UNIT.sub("", name) for name, guessed in features.withheld.items() if guessed}
    lesions = [name for name in LESIONS if name not in withheld]
    fovea = ["fovea"] if features else []
    trusted = found.confidence >= TRUSTED
    ordered = [pictures[str(number)] for number in scan.numbers]
    for picture, lines, sure, readable in zip(
        ordered, found.lines, trusted, found.readable, strict=True
    ):
        if scan.spacing.lateral_um:
            picture.aspect = STRETCH * found.axial_um / lateral_um
        picture.tools = Tools(BOUNDARIES, [*lesions, RETINA] if readable else [RETINA], fovea=fovea)
        picture.lines = _named(np.where(sure, lines, np.nan))
        picture.guesses = _named(np.where(sure, np.nan, lines))
    for (bscan, name), mask in features.masks.items() if features else ():
        ordered[bscan].masks[name] = mask

    measurement = measurement_of(analysis)
    values = dict(sorted(measurement.values.items(), key=lambda item: _rank(item[0])))
    view = View(ordered, values, measurement.flags, len(ordered) // 2)
    view.measured = {settings.name: measurement}
    if features and features.macula.fovea:
        view.first, x = map(round, features.macula.fovea)
        ordered[view.first].fovea = np.array([x, np.nan_to_num(found.lines[view.first, ILM, x])])
    if features and (front := front_view(scan, features)):
        sides = {"OD": ("temporal", "nasal"), "OS": ("nasal", "temporal")}.get(scan.eye, ("", ""))
        placing = front.bscan, front.size_mm, front.centre_mm
        view.map = ThicknessMap(front.thickness, *placing, _sectors(features, scan.eye), sides)
    return view


def _named(lines: np.ndarray) -> dict[str, np.ndarray]:
    x = np.arange(lines.shape[1], dtype=np.float32)
    return {name: np.column_stack([x, y]) for name, y in zip(BOUNDARIES, lines, strict=True)}


def _rank(name: str) -> int:
    plain = UNIT.sub("", name)
    return SHOWN_FIRST.index(plain) if plain in SHOWN_FIRST else len(SHOWN_FIRST)


def _sectors(features: Features, eye: str) -> dict[str, float]:
    """The retina's thickness, by place on the map."""
    return {
        PLACES[places[0]]: features.values[f"etdrs_{region}_um"]
        for region, places in regions(eye).items()
        if len(places) == 1
    }
