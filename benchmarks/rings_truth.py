"""Whether the measures of octa_rings are true on drawn and on real eyes, and steady.

python benchmarks/rings_truth.py
"""

from timing import REAL_DATA, cpu_seconds  # isort: skip

from itertools import product
from typing import get_args

import cv2
import numpy as np
import pandas as pd
from scipy import ndimage
from skimage import measure, morphology
from sklearn.metrics import roc_auc_score

from retinaflow.demo import capillaries
from retinaflow.demo.octa import Fault, spoil
from retinaflow.io.images import read_grey
from retinaflow.measure.octa.rings import ring_map, ring_means, without_missing
from retinaflow.measure.octa.sectors import Grid
from retinaflow.measure.octa.zone import zone_mask
from retinaflow.methods.octa_rings.biomarkers import biomarkers
from retinaflow.methods.octa_rings.extractors import RingFeatures
from retinaflow.methods.octa_rings.tracing import trace_eye
from retinaflow.study.samples import Sample

SIDE = 300  # 3 mm
SHAPE, MIDDLE = (SIDE, SIDE), (149.5, 149.5)
RECIPE = RingFeatures(layouts={}, unit="width", to_scale=True, centre="image")
RINGS = ring_map(SHAPE, MIDDLE, np.minimum(np.arange(8) * 75 / 1024, 0.5) * SIDE)
OUTER = [f"ring {ring}" for ring in range(4, 8)]
ZONE, DROPOUT = "zone_area_mm2", "nonperfused_area_mm2"
STANDARD = [
    *(f"{part}vessel_density_pct" for part in ("", "centre_", "inner_", "inner_nasal_")),
    *("skeleton_density_per_mm", ZONE, "zone_perimeter_mm", "zone_acircularity", "fd300_pct"),
    *(DROPOUT, "fractal_dimension", "branch_points_per_mm", "calibre_um", "tortuosity"),
]
random = np.random.default_rng(0)
cv2.setNumThreads(1)


def scans(name):
    sheet = pd.read_csv(REAL_DATA / name / "samples.csv", dtype=str, index_col="sample")
    return sheet, [read_grey(REAL_DATA / name / path) for path in sheet["path"]]


def traced(image, name="deep"):
    missing = {name: np.zeros(image.shape, bool)}
    layers, _, flags = trace_eye(Sample("", ()), RECIPE, {name: image}, missing, SHAPE, None)
    return layers[name], {flag.check for flag in flags}


def measured(image, eye="OD", name="deep"):
    layer, checks = traced(image, name)
    network = layer.network
    row = biomarkers(layer, Grid(SHAPE, network.fovea, eye, outer=False), "mm", 1)
    rings = without_missing(RINGS, 7, network.unread | network.noisy)
    row |= {f"ring {n}": value for n, value in enumerate(ring_means(network.vessels, rings, 7), 1)}
    return row | {"flagged": float(bool(checks - {"no_avascular_zone"}))}


def table(images, **settings):
    return pd.DataFrame(measured(image, **settings) for image in images)


def eight_bits(image):
    return image.round().clip(0, 255).astype(np.uint8)


def show(title, frame):
    print(title, frame.round(3).to_string(), "", sep="\n", flush=True)


def shape_of(mask):
    """Area, perimeter and acircularity, after a blur of 10 µm that takes out the pixels' steps."""
    pixel = 3 / len(mask)
    soft = ndimage.gaussian_filter(mask.astype(float), 0.01 / pixel)
    edge = (max(measure.find_contours(soft, 0.5), key=len) * pixel).astype(np.float32)
    area, perimeter = cv2.contourArea(edge), cv2.arcLength(edge, closed=True)
    index = perimeter / np.sqrt(4 * np.pi * area)
    return {ZONE: area, "zone_perimeter_mm": perimeter, "zone_acircularity": index}


def truth_of(drawn):
    fine = capillaries.FINE
    cover = drawn.cover[fine // 2 :: fine, fine // 2 :: fine]
    spaces, _ = ndimage.label(morphology.opening(~cover, morphology.disk(5)))
    zone, areas = spaces == spaces[150, 150], np.bincount(spaces.ravel())[1:] / 1e4
    ring = ~zone & (ndimage.distance_transform_edt(~zone) <= 30)
    lines = np.zeros(SHAPE, np.uint8)
    cv2.polylines(lines, list((100 * drawn.lines[..., None]).view(float).astype(np.int32)), 0, 1)
    sides = np.array([3, 5, 9, 17, 33, 65])
    boxes = [ndimage.maximum_filter(lines, side).sum() / side**2 for side in sides]
    return shape_of(zone) | {
        "vessel_density_pct": 100 * drawn.cover.mean(),
        "skeleton_density_per_mm": drawn.length / 9,
        "branch_points_per_mm": drawn.branch_points / drawn.length,
        "fractal_dimension": -np.polyfit(np.log(sides), np.log(boxes), 1)[0],
        "fd300_pct": 100 * cover[ring].mean(),
        DROPOUT: areas[areas > 0.05].sum() - zone.sum() / 1e4,
    }


def errors(title, found, truth):
    truth = pd.DataFrame(truth)
    error = found[truth.columns] - truth
    ranges = {"least": truth.min(), "most": truth.max()}
    show(title, pd.DataFrame(ranges | {"error from": error.min(), "to": error.max()}))


def drawn_eyes():
    kinds = enumerate(product((0.07, 0.09, 0.11), (0.025, 0.03, 0.035)))
    nets = [capillaries.drawn_network(*kind, patches=n % 5, seed=n) for n, kind in kinds]
    truth = list(map(truth_of, nets))
    errors("drawn networks", table(net.image for net in nets), truth)
    coarse = (cv2.resize(net.image, (150, 150), interpolation=cv2.INTER_AREA) for net in nets)
    errors("the same with pixels of 20 µm", table(coarse), truth)
    kinds = list(product((0.03, 0.05, 0.08, 0.1), (0.02, 0.04, 0.07)))
    nets = [capillaries.drawn_arterioles(*kind, seed=n) for n, kind in enumerate(kinds)]
    truth = {"calibre_um": [1000 * k[0] for k in kinds], "tortuosity": [n.tortuosity for n in nets]}
    found = table(net.image for net in nets)
    errors("drawn arterioles", found, truth)
    shares = np.array([0, 5, 15, 30, 45, 60])
    sheets = [capillaries.drawn_choriocapillaris(share / 100)[0] for share in shares]
    found = table(sheets, name="cc")
    errors("drawn choriocapillaris", found, {"flow_deficits_pct": shares})
    moved = {
        name: (table(map(change, sheets), name="cc") - found)["flow_deficits_pct"].abs().max()
        for name, change in CHANGES.items()
    }
    show("its flow deficits move by at most", pd.Series(moved))


def tracings():
    sheet, images = scans("octa-faz")
    rows = []
    for path, image in zip(sheet["traced"], images, strict=True):
        truth = read_grey(REAL_DATA / "octa-faz" / path) > 127
        outline = traced(image)[0].zone.outline
        found = zone_mask((outline + 0.5) * len(image) / SIDE - 0.5, image.shape)
        ours, theirs = measured(image), shape_of(truth)
        index = "zone_acircularity"
        row = {"dice": 2 * (found & truth).sum() / (found.sum() + truth.sum())}
        row |= {f"{name} ratio": ours[name] / theirs[name] for name in (ZONE, "zone_perimeter_mm")}
        row |= {"acircularity": ours[index], "traced": theirs[index]}
        rows.append(row | {"its error": abs(ours[index] - theirs[index])})
    slabs = pd.DataFrame(rows, index=sheet.index).groupby(sheet["slab"])
    agreement = slabs.apply(lambda slab: slab["acircularity"].corr(slab["traced"]))
    show("against tracings", slabs.mean().assign(least=slabs["dice"].min(), r=agreement))


def classes(sheet, plain):
    values = plain[STANDARD].assign(outer_rings=plain[OUTER].mean(axis=1)).set_axis(sheet.index)
    normal, dr = (values[sheet["label"] == label] for label in ("NORMAL", "DR"))
    both, y = pd.concat([normal, dr]), np.repeat([0, 1], [len(normal), len(dr)])
    summary = {"normal": normal.mean(), "SD": normal.std(), "DR": dr.mean(), "its SD": dr.std()}
    auc = both.apply(lambda column: roc_auc_score(y, column))
    show("classes", pd.DataFrame(summary).assign(AUC=np.maximum(auc, 1 - auc)))
    show("two healthy eyes", values.loc[["10322", "10392"], ["outer_rings", ZONE, DROPOUT]])
    print(f"flagged: {plain['flagged'].sum():.0f}; empty values: {values.isna().sum().sum()}\n")


CHANGES = {
    "mirror": np.fliplr,
    "noise of 2 levels": lambda image: eight_bits(image + random.normal(0, 2, image.shape)),
    "power 0.83": lambda image: eight_bits(255 * (image / 255) ** 0.83),
    "power 1.2": lambda image: eight_bits(255 * (image / 255) ** 1.2),
}


def steadiness(images, plain):
    middle = np.hypot(*(np.indices(images[0].shape) - 151.5)) < 17  # 1% of the pixels
    swap = {"another eye's middle": lambda image: np.where(middle, random.choice(images), image)}
    columns = {}
    for name, change in (CHANGES | swap).items():
        moved = (table(map(change, images), eye="OS" if name == "mirror" else "OD") - plain).abs()
        kept = moved[[ZONE, DROPOUT]] <= np.maximum(0.02, 0.15 * plain[[ZONE, DROPOUT]])
        ring = moved[OUTER].max(axis=1, skipna=False)
        rings = {"ring, 90%": ring.quantile(0.9), "ring, most": ring.max()}
        rest = pd.Series(rings | {"rings withheld": ring.isna().sum()})
        columns[name] = pd.concat(
            [moved[STANDARD].quantile(0.9), kept.sum().add_suffix(" kept"), rest]
        )
    show("nine eyes in ten move by less than", pd.DataFrame(columns))


def drawn_faults(images, plain):
    shown, rows = [ZONE, DROPOUT, "vessel_density_pct"], {}
    for fault in get_args(Fault):
        found = table(spoil(image, fault, random.uniform(0.1, 0.8)) for image in images)
        moved = (found - plain).abs()
        rows[fault] = {"flagged": found["flagged"].sum(), "no zone": found[ZONE].isna().sum()}
        rows[fault] |= {"ring": moved[OUTER].stack().quantile(0.95), **moved[shown].quantile(0.95)}
    show("faults: 95% of the values that are given are within", pd.DataFrame(rows).T)


def heavy_noise(images, plain):
    rows, marked = {}, plain[DROPOUT] > 0.4
    for level in (8, 16, 24, 32):
        noisy = (eight_bits(each + random.normal(0, level, each.shape)) for each in images[marked])
        ratios = table(noisy)[DROPOUT] / plain[DROPOUT][marked].to_numpy()
        rows[level] = ratios.agg(["size", "count", "min", "median", "max"])
    show("marked dropout under noise, over its clean value", pd.DataFrame(rows).T)


def small_shadows(images, plain):
    down, across = np.indices(images[0].shape) / len(images[0])
    kept = np.clip(0.5 + (np.hypot(down - 0.3, across - 0.2) - 0.06) / 0.08, 0.5, 1)
    floors = np.percentile(images, 2, axis=(1, 2), keepdims=True)
    added = (table(eight_bits(floors + (images - floors) * kept)) - plain)[[DROPOUT, "flagged"]]
    show("a floater of 0.5 mm with half the signal adds", added.agg(["mean", "max"]))


drawn_eyes()
tracings()
cohort, pictures = scans("octa500-3mm")
pictures, unchanged = np.array(pictures), table(pictures)
classes(cohort, unchanged)
steadiness(pictures, unchanged)
drawn_faults(pictures[:60], unchanged[:60])
heavy_noise(pictures, unchanged)
small_shadows(pictures[:60], unchanged[:60])
print(f"{50 * cpu_seconds(lambda: table(pictures[:20]), 3):.0f} ms an eye")
