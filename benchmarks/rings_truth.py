"""Whether the avascular zone and the vessel densities are true on real eyes, and steady.

python benchmarks/rings_truth.py
"""

from timing import REAL_DATA  # isort: skip

from typing import get_args

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from retinaflow.demo.octa import Fault, spoil
from retinaflow.io.images import read_grey
from retinaflow.measure.octa.filters import PIXEL_MM
from retinaflow.measure.octa.rings import ring_map, ring_means, without_missing
from retinaflow.measure.octa.vessels import resample, trace
from retinaflow.measure.octa.zone import zone_mask

SIDE = 300  # 3 mm
RINGS = ring_map((SIDE, SIDE), (149.5, 149.5), np.minimum(np.arange(8) * 75 / 1024, 0.5) * SIDE)
OUTER = [f"ring {ring}" for ring in range(4, 8)]
FAULTS = ["blink", "motion", "shadow", "noisy"]
random = np.random.default_rng(0)


def scans(name):
    sheet = pd.read_csv(REAL_DATA / name / "samples.csv", dtype=str, index_col="sample")
    return sheet, [read_grey(REAL_DATA / name / path) for path in sheet["path"]]


def measured(image):
    network = trace(resample(image, (SIDE, SIDE)))
    rings = without_missing(RINGS, 7, network.unread | network.noisy)
    row = {f"ring {n}": value for n, value in enumerate(ring_means(network.vessels, rings, 7), 1)}
    row["zone"] = network.zone.area * PIXEL_MM**2 if network.zone else np.nan
    row |= {name: mask.any() for name, mask in network.artefacts._asdict().items()}
    return row | {"noisy": network.noisy}


def table(images):
    return pd.DataFrame(map(measured, images))


def tracings():
    sheet, images = scans("octa-faz")
    for sample, image in zip(sheet.index, images, strict=True):
        traced = read_grey(REAL_DATA / "octa-faz" / sheet.at[sample, "traced"]) > 127
        zone, found = trace(resample(image, (SIDE, SIDE))).zone, np.zeros_like(traced)
        if zone:
            found = zone_mask((zone.outline + 0.5) * len(image) / SIDE - 0.5, image.shape)
        sheet.loc[sample, "dice"] = 2 * (found & traced).sum() / (found.sum() + traced.sum())
        sheet.loc[sample, "area ratio"] = found.sum() / traced.sum()
    summary = sheet.groupby("slab")[["dice", "area ratio"]].agg(["count", "mean", "min"])
    print(summary.round(3), end="\n\n")


def classes(sheet, plain):
    density = plain[OUTER].mean(axis=1).set_axis(sheet.index)
    print("density of rings 4 to 7", density.groupby(sheet["label"]).describe().round(3), sep="\n")
    two = sheet["label"].isin(["NORMAL", "DR"])
    print(f"its AUC: {roc_auc_score(sheet['label'][two] == 'DR', -density[two]):.3f}")
    zones = plain["zone"].set_axis(sheet.index)
    for eye in ("10322", "10392"):
        print(f"healthy {eye}: density {density[eye]:.3f}, zone {zones[eye]:.3f} mm²")
    print(f"flagged: {plain[FAULTS].any(axis=1).sum()}; no zone: {zones.isna().sum()}\n")


def regraded(power):
    return lambda image: np.round(255 * (image / 255) ** power)


def steadiness(images, plain):
    middle = np.hypot(*(np.indices(images[0].shape) - 151.5)) < 17  # 1% of the pixels
    changes = {
        "mirror": np.fliplr,
        "noise of 2 levels": lambda image: image + random.normal(0, 2, image.shape),
        "power 0.83": regraded(0.83),
        "power 1.2": regraded(1.2),
        "another eye's middle": lambda image: np.where(middle, random.choice(images), image),
    }
    for name, change in changes.items():
        moved = (table(map(change, images)) - plain.astype(float)).astype(float).abs()
        density = moved[OUTER].max(axis=1, skipna=False)
        kept = moved["zone"] <= np.maximum(0.02, 0.15 * plain["zone"])
        print(
            f"{name}: an outer ring moves by {density.median():.4f} (median),",
            f"{density.quantile(0.9):.4f} (90%), {density.max():.4f} (most),",
            f"{density.isna().sum()} withheld; zone kept in {kept.sum()} of {len(kept)},",
            f"median change {(moved['zone'] / plain['zone']).median():.1%}",
        )


def drawn_faults(images, plain):
    for fault in get_args(Fault):
        found = table(spoil(image, fault, random.uniform(0.1, 0.8)) for image in images)
        moved = (found[[*OUTER, "zone"]] - plain).abs()
        print(
            f"{fault}: of {len(found)},",
            *(f"{name} {found[name].sum()}," for name in FAULTS),
            f"zone withheld {found['zone'].isna().sum()}; of what is given, 95% are within",
            f"{moved[OUTER].stack().quantile(0.95):.3f} in density and",
            f"{moved['zone'].quantile(0.95):.3f} mm²",
        )


tracings()
cohort, pictures = scans("octa500-3mm")
unchanged = table(pictures)
classes(cohort, unchanged)
steadiness(np.array(pictures), unchanged)
drawn_faults(pictures[:60], unchanged[:60])
