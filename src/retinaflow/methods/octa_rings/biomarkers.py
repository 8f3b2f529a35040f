"""The standard measures of one layer, under their names in measurements.csv."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from retinaflow.framework.extractor import Finding
from retinaflow.measure.octa import morphometry
from retinaflow.measure.octa.deficits import flow_deficits
from retinaflow.measure.octa.filters import PIXEL_MM, square
from retinaflow.measure.octa.morphometry import read_mean
from retinaflow.measure.octa.sectors import Grid
from retinaflow.measure.octa.skeleton import Skeleton, skeleton_of
from retinaflow.measure.octa.vessels import HIDES_DROPOUT, Network
from retinaflow.measure.octa.zone import Zone, zone_mask
from retinaflow.methods.octa_rings.extractors import Slab

NEED_ZONE = ("zone_", "fd300", "nonperfused", "avascular")


@dataclass
class Layer:
    """A traced layer, and the (H, W) maps that its measures and its pictures share."""

    slab: Slab
    image: np.ndarray  # resampled
    network: Network
    zone: Zone | None  # the network's, unless its edge is in doubt

    @cached_property
    def read(self) -> np.ndarray:
        """Without the pixels next to a gap, short of which a centre line stops."""
        return cv2.dilate(self.network.unread.view(np.uint8), square(3)) == 0

    @cached_property
    def skeleton(self) -> Skeleton:
        return skeleton_of(self.network.vessels)

    @cached_property
    def large_skeleton(self) -> Skeleton:
        return skeleton_of(self.network.large_vessels, morphometry.TWIG)

    @cached_property
    def inside(self) -> np.ndarray:
        """The avascular zone, even if its edge is in doubt."""
        zone, shape = self.zone or self.network.zone, self.image.shape
        return zone_mask(zone.outline, shape) if zone else np.zeros(shape, bool)

    @cached_property
    def non_perfused(self) -> np.ndarray:
        return morphometry.non_perfused(self.network.vessels, ~self.network.unread) & ~self.inside

    @cached_property
    def deficits(self) -> np.ndarray | None:
        return flow_deficits(self.image / self.network.signal, self.read)

    def masks(self) -> dict[str, np.ndarray]:
        """What was measured and what was not, to be drawn."""
        masks = {}
        if not self.network.noisy:
            masks = {"vessels": self.network.vessels, "non_perfused": self.non_perfused}
        elif self.slab == "choriocapillaris" and self.deficits is not None:
            masks = {"flow_deficits": self.deficits}
        return masks | {"left_out": self.network.unread}


def biomarkers(layer: Layer, grid: Grid | None, unit: str, per_mm: float) -> dict[str, float]:
    """Lengths are in `unit`, of which a millimetre has `per_mm`. Without a grid, it is `px`."""
    pixel = PIXEL_MM * per_mm
    small_unit, small_pixel = ("um", 1000 * pixel) if unit == "mm" else (unit, pixel)
    if layer.slab == "choriocapillaris":
        return _deficits(layer, grid, f"{unit}2", pixel**2, f"{small_unit}2", small_pixel**2)
    if layer.slab == "other":
        return {}

    network, zone, length = layer.network, layer.zone, layer.skeleton.length
    read = layer.read & (not network.noisy)
    density = read_mean(length, read)
    outside = ~layer.inside
    dropout: float = read_mean(layer.non_perfused[outside], read[outside]) * np.count_nonzero(
        outside
    )
    if network.noise >= HIDES_DROPOUT:
        dropout = np.nan
    calibre = morphometry.calibre(network.large_vessels, layer.large_skeleton, layer.read)
    shape = {
        "fractal_dimension": morphometry.fractal_dimension(length > 0, read),
        f"branch_points_per_{unit}": len(layer.skeleton.branch_points)
        / (pixel * float(length.sum()) or np.nan),
        f"calibre_{small_unit}": small_pixel * calibre,
        "tortuosity": np.nan if np.isnan(calibre) else morphometry.tortuosity(layer.large_skeleton),
    }
    values = {
        "vessel_density_pct": 100 * read_mean(network.vessels, read),
        f"skeleton_density_per_{unit}": density / pixel,
        f"zone_area_{unit}2": zone.area * pixel**2 if zone else np.nan,
        f"zone_perimeter_{unit}": zone.perimeter * pixel if zone else np.nan,
        "zone_acircularity": zone.circularity**-0.5 if zone else np.nan,
    }
    if grid:
        ring = morphometry.foveal_density(network.vessels, layer.inside, read) if zone else np.nan
        values["fd300_pct"] = 100 * ring
    # A zone that was not found is among the dropout, unless it lies in what is not read.
    whole = network.zone or not network.unread.any()
    avascular = dropout + np.count_nonzero(layer.inside) if whole else np.nan
    values[f"nonperfused_area_{unit}2"] = dropout * pixel**2 if network.zone else np.nan
    values[f"avascular_area_{unit}2"] = avascular * pixel**2
    values |= dict.fromkeys(shape, np.nan) if np.isnan(density) else shape
    values |= _by_sector(grid, "vessel_density_pct", network.vessels, read, 100)
    return values | _by_sector(grid, "skeleton_density_per_mm", length, read, 1 / pixel)


def biomarker_flags(layer: Layer, values: dict[str, float], eye: str, name: str) -> list[Finding]:
    """The empty values that no flag on the zone, the noise or the eye's side accounts for."""
    if layer.slab == "plexus" and layer.network.noisy:
        return []
    excused = () if layer.zone else NEED_ZONE
    sides = () if eye in ("OD", "OS") else ("nasal", "temporal")
    empty = [
        measure
        for measure, value in values.items()
        if np.isnan(value) and not any(part in measure for part in (*excused, *sides))
    ]
    if not empty:
        return []
    where = f"layer {name}" if name else "the image"
    message = f"Too much of {where} is unread or noisy to give {', '.join(empty)}"
    return [Finding("not_measured", "warning", message)]


def _deficits(
    layer: Layer, grid: Grid | None, unit: str, pixel: float, small_unit: str, small_pixel: float
) -> dict[str, float]:
    """The units and the sizes of a pixel are of area."""
    nothing = np.zeros_like(layer.read)
    deficits, read = (nothing, nothing) if layer.deficits is None else (layer.deficits, layer.read)
    share, count = (
        read_mean(deficits, read),
        cv2.connectedComponents(deficits.view(np.uint8))[0] - 1,
    )
    per_pixel = np.nan if np.isnan(share) else count / np.count_nonzero(read)
    return {
        "flow_deficits_pct": 100 * share,
        f"flow_deficit_size_{small_unit}": small_pixel * share / (per_pixel or np.nan),
        f"flow_deficits_per_{unit}": per_pixel / pixel,
    } | _by_sector(grid, "flow_deficits_pct", deficits, read, 100)


def _by_sector(
    grid: Grid | None, measure: str, values: np.ndarray, read: np.ndarray, factor: float
) -> dict[str, float]:
    means = grid.means(values, read) if grid else {}
    return {f"{sector}_{measure}": factor * mean for sector, mean in means.items()}
