"""A raster seen from the front, as on a fundus photograph."""

from typing import NamedTuple

import numpy as np

from retinaflow.measure.oct.features import Features
from retinaflow.methods.oct_layers.reading import OpenScan

MOST_CELLS = 128  # along each side of a map


class FrontView(NamedTuple):
    """Maps of (row, column), with superior at the top and NaN where nothing was measured."""

    thickness: np.ndarray  # of the retina, in µm
    drusen: np.ndarray  # their height, in µm
    bscan: np.ndarray  # the B-scan that each cell lies in, or -1
    size_mm: np.ndarray  # width and height
    centre_mm: np.ndarray  # of the ETDRS grid, from the top left


def front_view(scan: OpenScan, features: Features) -> FrontView | None:
    """None unless the scan is a raster with a grid."""
    (axial_um, lateral_um, bscan_um), fovea = scan.spacing, features.macula.fovea
    count, width = features.thickness.shape
    if not (axial_um and lateral_um and bscan_um and fovea and count > 1):
        return None
    maps = features.thickness, features.drusen, np.indices((count, width))[0]
    upright = [scan.raster.upright(each, bscan_um, lateral_um) for each in maps]
    (rows, columns), (_, row_um, column_um) = upright[0].values.shape, upright[0]
    shown = np.ix_(*map(_evenly, (rows, columns)))
    thickness, drusen, bscan = (each.values[shown] for each in upright)
    size_um = np.array([columns * column_um, rows * row_um])
    from_middle = (np.array(fovea) - [(count - 1) / 2, (width - 1) / 2]) * [bscan_um, lateral_um]
    centre_um = size_um / 2 + scan.raster.on_fundus(*from_middle)
    bscan = np.nan_to_num(bscan, nan=-1).astype(int)
    return FrontView(thickness, drusen, bscan, size_um / 1e3, centre_um / 1e3)


def _evenly(size: int) -> np.ndarray:
    return np.linspace(0, size - 1, min(size, MOST_CELLS)).round().astype(int)
