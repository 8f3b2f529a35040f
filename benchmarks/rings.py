"""Ring percentiles beside numpy, LIME beside the lime package, and the fovea in shifted crops."""

from timing import REAL_DATA, cpu_seconds  # isort: skip

import time

import numpy as np
import pandas as pd
from lime.lime_tabular import LimeTabularExplainer

from retinaflow.io.images import read_grey
from retinaflow.learn import lime
from retinaflow.learn.classifiers import fitting
from retinaflow.learn.classifiers.catalogue import Classifier
from retinaflow.measure.octa.filters import PIXEL_MM
from retinaflow.measure.octa.rings import PERCENTILES, ring_map, ring_percentiles
from retinaflow.measure.octa.vessels import resample, trace
from retinaflow.methods.octa_rings.settings import ring_edges

COHORT = REAL_DATA / "octa500-3mm"
SEEDS = 8


def percentiles(image):
    width = image.shape[1]
    rings = ring_map(image.shape, ((width - 1) / 2,) * 2, ring_edges(width * 75 / 1024, width / 2))
    return ring_percentiles(image, rings, 7)


def extraction():
    image = np.random.default_rng(0).integers(256, size=(1024, 1024), dtype=np.uint8)
    edges = ring_edges(75, 512)

    def masked():
        y, x = np.ogrid[:1024, :1024]
        squared = (x - 511.5) ** 2 + (y - 511.5) ** 2
        masks = [(edges[k] ** 2 <= squared) & (squared < edges[k + 1] ** 2) for k in range(7)]
        return [np.percentile(image[mask], PERCENTILES) for mask in masks]

    ours, theirs = cpu_seconds(lambda: percentiles(image), 20), cpu_seconds(masked, 20)
    print(f"percentiles: {ours * 1e3:.1f} ms, numpy {theirs * 1e3:.1f} ms, {theirs / ours:.1f}x")
    print(f"  greatest difference {np.abs(percentiles(image) - masked()).max():.1g}")


def explanations(images, y):
    x = np.array([percentiles(image) for image in images])
    train, eyes = x[4:].reshape(-1, 63), x[:4].reshape(-1, 63)
    kinds = ["logistic_regression", "knn", "knn", "extra_trees"]  # the paper's members
    kinds += ["logistic_regression", "extra_trees", "random_forest"]
    models = [
        fitting.fit(Classifier(kind=kind), x[4:, ring], y[4:], np.arange(len(train)), 0)
        for ring, kind in enumerate(kinds)
    ]

    def predict(rows):
        return np.mean(list(map(fitting.predict, kinds, models, np.hsplit(rows, 7))), axis=0)

    def package(seed):
        explainer = LimeTabularExplainer(train, random_state=seed, feature_selection="none")
        found = [explainer.explain_instance(eye, predict).local_exp[1] for eye in eyes]
        return [[weight for _, weight in sorted(pairs)] for pairs in found]

    def ours(seed):
        return lime.explain(predict, train, eyes, [seed])[0, :, 1]

    predict(eyes)
    for explain in (ours, package):
        start = time.process_time()
        weights = np.abs([explain(seed) for seed in range(SEEDS)])
        each = (time.process_time() - start) / SEEDS / len(eyes)
        rings = weights.reshape(SEEDS, len(eyes), 7, 9).mean(axis=(1, 3)) * 1000
        cells = [f"{ring.mean():.2f} ± {ring.std(ddof=1):.2f}" for ring in rings.T]
        print(
            f"LIME, {explain.__name__}: {each * 1e3:.0f} ms an eye; 1000 x weights",
            *cells,
            sep="  ",
        )
    alone = cpu_seconds(lambda: lime.explain(predict, train, eyes[:1], [0]), 3)
    print(f"LIME, ours on one eye alone: {alone * 1e3:.0f} ms")


def fovea(images):
    random, pixel, errors, offsets = np.random.default_rng(0), 3 / 304, [], []
    for image in images:
        whole = (np.array(trace(resample(image, (300, 300))).fovea) + 0.5) * PIXEL_MM
        offsets.append(np.hypot(*(whole - 1.5)))
        for x, y in random.integers(81, size=(2, 2)):
            crop = trace(resample(image[y : y + 224, x : x + 224], (221, 221)))
            found = (np.array(crop.fovea) + 0.5) * PIXEL_MM + np.array([x, y]) * pixel
            errors.append(np.hypot(*(found - whole)))
    print(f"fovea: {np.sum(np.array(errors) <= 0.1)} of {len(errors)} crops within 0.1 mm")
    print("  median, 95% and worst in mm:", np.percentile(errors, [50, 95, 100]).round(3))
    print("  the same from the scan's middle:", np.percentile(offsets, [50, 95, 100]).round(3))


extraction()
sheet = pd.read_csv(COHORT / "samples.csv")
scans = [read_grey(COHORT / path) for path in sheet.path]
explanations(scans, (sheet.label != "NORMAL").to_numpy(int))
fovea(scans)
