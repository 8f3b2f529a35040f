"""Region features against mahotas, and how their time grows."""

from timing import cpu_seconds  # isort: skip

import mahotas
import numpy as np

from retinaflow.measure.fundus.region_features import region_features
from retinaflow.measure.fundus.regions import find_regions


def squares(count, side, picture):
    """A noisy picture, and a mask of `count`² squares in its corner."""
    cell = np.pad(np.ones((side, side), np.uint8), (0, 1))
    mask = np.pad(np.tile(cell, (count, count)), (0, picture - count * (side + 1)))
    return np.random.default_rng(0).integers(0, 256, (*mask.shape, 1), np.uint8), mask


def ours(count, side, picture):
    cube, mask = squares(count, side, picture)
    regions = find_regions(mask)
    return cpu_seconds(lambda: region_features(cube, regions), repeats=5)


def by_mahotas(cube, **options):
    """On ready-cut, ready-quantised squares, and without the intensity features."""
    grey = cube[..., 0] // 32 + 1
    crops = [grey[y : y + 15, x : x + 15] for y in range(0, 1600, 16) for x in range(0, 1600, 16)]
    haralick = mahotas.features.haralick
    return cpu_seconds(lambda: [haralick(crop, ignore_zeros=True, **options) for crop in crops])


cube, mask = squares(100, 15, 1600)
seconds = ours(100, 15, 1600)
print(f"10,000 regions of 15×15: {seconds:.3f} s")
print(f"  finding them in the mask: {cpu_seconds(lambda: find_regions(mask), repeats=3):.3f} s")
print(f"  mahotas: {by_mahotas(cube) / seconds:.0f} times as long")
with_14th = by_mahotas(cube, compute_14th_feature=True)
print(f"  mahotas with its maximal correlation: {with_14th / seconds:.0f} times as long")
print(f"in a picture of 9 times the area: {ours(100, 15, 4800) / seconds:.2f} times the time")
print(f"4 times as many regions: {ours(200, 15, 3200) / seconds:.2f} times the time")
print(f"regions of 4 times the area: {ours(100, 30, 3200) / seconds:.2f} times the time")
