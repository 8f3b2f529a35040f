"""A volume for `review`: each B-scan's boundaries and lesions, and the map of its thickness."""

import numpy as np

from retinaflow.framework.retouching import RETINA
from retinaflow.framework.view import Picture, ThicknessMap, Tools, View
from retinaflow.measure.oct.boundaries import BOUNDARIES
from retinaflow.measure.oct.features import LESIONS, USUAL_WIDTH_UM, Features
from retinaflow.measure.oct.quality import TRUSTED
from retinaflow.methods.oct_layers.extractors import LayerFeatures
from retinaflow.methods.oct_layers.measuring import analyse, measurement_of
from retinaflow.methods.oct_layers.names import UNIT
from retinaflow.methods.oct_layers.reading import OpenScan
from retinaflow.study.samples import Sample

STRETCH = 2  # devices show depth some times enlarged, and readers are used to that
MAP_CELLS = 128
SHOWN_FIRST = ("etdrs_centre", "retina_mean", *LESIONS)


def annotated(sample: Sample, pictures: dict[str, Picture], settings: LayerFeatures) -> View:
    scan, found, features = analysis = analyse(sample, settings)
    width = scan.bscans.shape[2]
    lateral_um = scan.spacing.lateral_um or USUAL_WIDTH_UM / width
    # A lesion that is withheld for its boundaries has to wait for those.
    withheld = {UNIT.sub("", name) for name in features.withheld} if features else set(LESIONS)
    lesions = [name for name in LESIONS if name not in withheld]
    fovea = ["fovea"] if features and features.fovea else []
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
    if features and fovea:
        view.map, (view.first, x) = _map(scan, features)
        ordered[view.first].fovea = np.array([x, found.lines[view.first, 0, x]])
    return view


def _named(lines: np.ndarray) -> dict[str, np.ndarray]:
    x = np.arange(lines.shape[1], dtype=np.float32)
    return {name: np.column_stack([x, y]) for name, y in zip(BOUNDARIES, lines, strict=True)}


def _rank(name: str) -> int:
    plain = UNIT.sub("", name)
    return SHOWN_FIRST.index(plain) if plain in SHOWN_FIRST else len(SHOWN_FIRST)


def _map(scan: OpenScan, features: Features) -> tuple[ThicknessMap, tuple[int, int]]:
    """The map, and the B-scan and column of its grid's centre."""
    assert features.fovea and scan.spacing.bscan_um and scan.spacing.lateral_um
    steps = scan.spacing.bscan_um, scan.spacing.lateral_um
    thickness, row_um, column_um = scan.raster.upright(features.thickness, *steps)
    cells = np.arange(features.thickness.size).reshape(features.thickness.shape)
    turned = np.nan_to_num(scan.raster.upright(cells, *steps).values, nan=-1).astype(int)
    bscan, column = np.divmod(turned, scan.bscans.shape[2])
    sides = {"OD": ("temporal", "nasal"), "OS": ("nasal", "temporal")}.get(scan.eye, ("", ""))
    places = {"superior": "top", "inferior": "bottom", sides[0]: "left", sides[1]: "right"}
    sectors = {"centre": features.values["etdrs_centre_um"]} | {
        f"{ring}_{place}": features.values[f"etdrs_{ring}_{side}_um"]
        for ring in ("inner", "outer")
        for side, place in places.items()
        if side
    }
    cell_mm, (row, x) = np.array([column_um, row_um]) / 1000, features.fovea
    shown = tuple(slice(None, None, -(-size // MAP_CELLS)) for size in thickness.shape)
    size, centre = cell_mm * thickness.shape[::-1], cell_mm * (x + 0.5, row + 0.5)
    drawn = ThicknessMap(thickness[shown], bscan[shown], size, centre, sectors, sides)
    return drawn, (int(bscan[round(row), round(x)]), int(column[round(row), round(x)]))
