"""From an eye's layers to the features of its rings.

Points and radii are held in image widths from the top left corner, so that they serve a layer at
its own resolution and at the one on which vessels are traced.
"""

import numpy as np

from retinaflow.errors import InputError, Problem
from retinaflow.framework.axial_length import magnification_of
from retinaflow.framework.en_face import with_artefacts
from retinaflow.framework.extractor import Measurement
from retinaflow.framework.pictures import correction_of
from retinaflow.framework.retouching import drawn_fovea
from retinaflow.io.images import read_scaled
from retinaflow.io.levels import grey_level
from retinaflow.measure.octa import vessels
from retinaflow.measure.octa.filters import PIXEL_MM
from retinaflow.measure.octa.rings import ring_map, ring_means, ring_percentiles, without_missing
from retinaflow.measure.octa.sectors import Grid
from retinaflow.measure.octa.zone import zone_mask
from retinaflow.methods.octa_rings.biomarkers import Layer, biomarker_flags, biomarkers
from retinaflow.methods.octa_rings.columns import PERCENTILE_MEASURES, VESSEL_MEASURES, ring_column
from retinaflow.methods.octa_rings.extractors import ASSUMED_FIELD_MM, RingFeatures
from retinaflow.methods.octa_rings.flags import placement_flags, scale_flags
from retinaflow.methods.octa_rings.tracing import resized_mask, trace_eye
from retinaflow.study.samples import Sample
from retinaflow.study.sheet_cells import number

FIELDS_MM = (1.0, 24.0)
FEWEST_PIXELS = 32
LEAST_IN_IMAGE = 0.5  # of a ring's area


def measure_rings(sample: Sample, rings: RingFeatures) -> Measurement:
    return trace_and_measure(sample, rings)[0]


def trace_and_measure(sample: Sample, rings: RingFeatures) -> tuple[Measurement, dict[str, Layer]]:
    images, missing = _read_layers(sample)
    magnification = magnification_of(sample) if rings.to_scale else None
    field = _field_mm(sample) * (magnification or 1) if rings.to_scale else ASSUMED_FIELD_MM
    height, width = next(iter(images.values())).shape
    shape = round(field / PIXEL_MM * height / width), round(field / PIXEL_MM)
    given = _given_fovea(sample, images)
    layers, clearest, flags = trace_eye(sample, rings, images, missing, shape, given)
    found = (np.array(clearest.fovea) + 0.5) / shape[1]
    fovea, middle = found if given is None else given, np.array([1, height / width]) / 2
    followed = given is not None or (rings.centre == "fovea" and clearest.zone is not None)
    centre, scale = fovea if followed else middle, 1 / field if rings.unit == "mm" else 1.0
    layouts = {name: np.array(edges) * scale for name, edges in rings.layouts.items()}
    known = fovea if given is not None or clearest.zone else np.full(2, np.nan)
    unit, per_mm = ("mm", 1.0) if rings.to_scale else ("px", width / field)
    x, y = np.where(np.isnan(known), middle, known) * shape[1] - 0.5
    grid = Grid(shape, (x, y), sample.eye, rings.outer_sectors) if rings.to_scale else None

    features: dict[str, float] = {}
    standard: dict[str, float] = {}
    outlines, masks = {}, {}
    for name, image in images.items():
        layer = layers[name]
        features |= _layer_features(name, image, layer, centre, layouts)
        own = biomarkers(layer, grid, unit, per_mm)
        standard |= {f"{name}_{measure}": value for measure, value in own.items()}
        flags += biomarker_flags(layer, own, sample.eye, name if len(images) > 1 else "")
        if zone := layer.zone:
            outlines[f"zone/{name}"] = outline = (zone.outline + 0.5) / shape[1]
            masks[name, "zone"] = zone_mask(outline * image.shape[1] - 0.5, image.shape)

    offset = float(np.hypot(*(known - middle)))
    x, y = correction_of(sample.scans[0]).points_to_input(known * width - 0.5)
    place = {"fovea_x": x, "fovea_y": y, f"fovea_offset_{unit}": offset * field * per_mm}
    if rings.expects_length:
        place["magnification"] = magnification or 1
    flags += scale_flags(rings, sample.eye, magnification is not None, 1000 * field / width)
    shares = [_share_in_image(centre, edges, shape).min() for edges in layouts.values()]
    reach = max(edges[-1] for edges in layouts.values()) / middle.min()
    cut = reach > 1.02 or min(shares) < LEAST_IN_IMAGE
    measurement = Measurement(
        features=features,
        values=standard | place | _with_units(features, unit, per_mm),
        flags=[*placement_flags(offset, followed, cut), *flags],
        masks=masks,
        arrays={"placement": np.array([*centre, scale]), **outlines},
    )
    return measurement, layers


def _read_layers(sample: Sample) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Each layer's picture, and its missing pixels."""
    images, missing = {}, {}
    for scan in sample.scans:
        images[scan.layer], missing[scan.layer] = with_artefacts(scan, read_scaled(scan.path))
    first = images[sample.scans[0].layer].shape
    for scan in sample.scans:
        height, width = images[scan.layer].shape
        if min(height, width) < max(FEWEST_PIXELS, max(height, width) / 4):
            what = f"is {width}×{height} px, too small or too narrow for rings"
            raise InputError(Problem(scan.path, what, "Give the whole en-face image"))
        if abs(height / width - first[0] / first[1]) > 0.02:
            what = f"is {width}×{height} px, but another layer is {first[1]}×{first[0]}"
            raise InputError(Problem(scan.path, what, "Export all layers with the same field"))
        if not np.isfinite(images[scan.layer]).all():
            what = "has pixels that are not numbers"
            raise InputError(Problem(scan.path, what, "Export it with 8 or 16 bits"))
    return images, missing


def _field_mm(sample: Sample) -> float:
    field = number(sample.scans[0].values.get("fov_mm", ""))
    if field is None or not FIELDS_MM[0] <= field <= FIELDS_MM[1]:
        what = "needs a field of view of {:g} to {:g} mm".format(*FIELDS_MM)
        raise InputError(Problem(sample.scans[0].path, what, "Give its width as `fov_mm`"))
    return field


def _given_fovea(sample: Sample, images: dict[str, np.ndarray]) -> np.ndarray | None:
    if placed := drawn_fovea(sample):
        height, width = images[placed[0]].shape
        return (placed[1].clip(0, [width - 1, height - 1]) + 0.5) / width
    for scan in sample.scans:
        x, y = (number(scan.values.get(column, "")) for column in ("fovea_x", "fovea_y"))
        if x is None and y is None:
            continue
        height, width = images[scan.layer].shape
        x, y = correction_of(scan).points_to_corrected(np.array([x, y], float))
        if not (0 <= x < width and 0 <= y < height):
            what = f"fovea_x and fovea_y are not a point in its scan of {width}×{height} px"
            remedy = "Give both, in pixels from the top left, or leave both empty"
            raise InputError(Problem(scan.path, what, remedy))
        return (np.array([x, y]) + 0.5) / width
    return None


def _layer_features(
    name: str,
    image: np.ndarray,
    layer: Layer,
    centre: np.ndarray,
    layouts: dict[str, np.ndarray],
) -> dict[str, float]:
    def rings_of(missing: np.ndarray, edges: np.ndarray) -> np.ndarray:
        x, y = centre * missing.shape[1] - 0.5
        rings = ring_map(missing.shape, (x, y), edges * missing.shape[1])
        return without_missing(rings, len(edges) - 1, missing)

    network, zone = layer.network, layer.zone
    features = {
        f"{name}_zone_area": zone.area * PIXEL_MM**2 if zone else np.nan,
        f"{name}_zone_circularity": zone.circularity if zone else np.nan,
    }
    maps = network.vessels, layer.skeleton.length / PIXEL_MM
    unread = resized_mask(network.unread, image.shape)
    for width, edges in layouts.items():
        count, traced = len(edges) - 1, rings_of(network.unread | network.noisy, edges)
        table = np.column_stack(
            [
                ring_percentiles(image, rings_of(unread, edges), count) / grey_level(image),
                *(ring_means(values, traced, count) for values in maps),
            ]
        )
        table[_share_in_image(centre, edges, image.shape) < LEAST_IN_IMAGE] = np.nan
        for ring, values in enumerate(table.tolist(), 1):
            for measure, value in zip(PERCENTILE_MEASURES + VESSEL_MEASURES, values, strict=True):
                features[ring_column(name, width, ring, measure)] = value
    return features


def _share_in_image(centre: np.ndarray, edges: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Of each ring, by the circle along its middle."""
    turns = np.exp(2j * np.pi * np.arange(360) / 360)
    points = complex(*centre) + np.outer((edges[:-1] + edges[1:]) / 2, turns)
    x, y = points.real, points.imag * shape[1] / shape[0]
    return ((x >= 0) & (x <= 1) & (y >= 0) & (y <= 1)).mean(axis=1)


def _with_units(features: dict[str, float], unit: str, per_mm: float) -> dict[str, float]:
    named = {}
    for name, value in features.items():
        if name.endswith("zone_area"):
            named[f"{name}_{unit}2"] = value * per_mm**2
        elif name.endswith("skeleton_density"):
            named[f"{name}_per_{unit}"] = value / per_mm
        else:
            named[name] = value
    return named


def network_input(sample: Sample, size: int) -> np.ndarray:
    """(size, size, layer) in 8 bits. Deeper images seldom fill their range, and are stretched."""
    channels = []
    for _, image in sorted(_read_layers(sample)[0].items()):
        gain = 1 if image.dtype == np.uint8 else 255 / (float(image.max()) or 1)
        channels.append(gain * vessels.resample(image, (size, size)))
    return np.dstack(channels).round().clip(0, 255).astype(np.uint8)
