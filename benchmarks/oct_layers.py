"""OCT segmentation: error against tracings and generated truth, speed, and a contact sheet.

python benchmarks/oct_layers.py [SHEET.png]
"""

from timing import REAL_DATA, cpu_seconds  # isort: skip

import sys
import tracemalloc

import cv2
import numpy as np
import pandas as pd
from eyepy.io.he import HeVolReader
from matplotlib.figure import Figure
from skimage.graph import route_through_array

from retinaflow.demo.oct import generate_eye
from retinaflow.io.volumes import read_volume
from retinaflow.measure.oct.boundaries import BM, BOUNDARIES, ILM, IZ_RPE, MZ_EZ
from retinaflow.measure.oct.features import Criteria, measure
from retinaflow.measure.oct.quality import DOUBTFUL
from retinaflow.measure.oct.segment import segment
from retinaflow.measure.oct.spacing import Spacing

TRACED = ["ILM", "RNFL-GCL", "IPL-INL", "INL-OPL", "OPL-ONL", "MZ-EZ", "BM"]
SET_ON = ["subject01", "subject02", "subject04", "subject08"]  # 08 shares B-scans with 01


def traced_errors(name, spacing):
    truth = pd.read_parquet(REAL_DATA / name / "boundaries.parquet").query("boundary in @TRACED")
    for sample, rows in truth.groupby("sample"):
        found = segment(read_volume(REAL_DATA / name / "bscans" / sample).bscans, spacing)
        y = found.lines[rows.bscan, rows.boundary.map(BOUNDARIES.index).astype(int), rows.x]
        truth.loc[rows.index, "error"] = (y - rows.y).abs()
    return truth


def accuracy():
    miami = traced_errors("oct-miami", Spacing(3.87))
    sets = {
        "oct-miami, constants set on": miami[miami["sample"].isin(SET_ON)],
        "oct-miami, held out": miami[~miami["sample"].isin(SET_ON)],
        "oct-nr206": traced_errors("oct-nr206", Spacing()),
    }
    table = {name: rows.groupby("boundary").error.mean()[TRACED] for name, rows in sets.items()}
    table = pd.DataFrame(table).T
    table["mean"] = table.mean(axis=1)
    table["missing %"] = [100 * rows.error.isna().mean() for rows in sets.values()]
    print("Mean unsigned error in pixels", table.round(2).to_string(), sep="\n")

    path = REAL_DATA / "oct-vendor/heidelberg/macula_line.vol"
    volume = read_volume(path)
    ours = segment(volume.bscans, volume.spacing).lines[0, [ILM, BM]]
    error = np.abs(ours - HeVolReader(path).layers[:2, 0])
    print(f"Against the device's ILM and BM: {np.nanmean(error, axis=1).round(2)} px", end=" ")
    print(f"over {np.isfinite(error).mean():.0%} of the columns")


def generated():
    thickness, drusen = [], []
    for seed in range(100, 115):
        label = ("normal", "AMD", "DME")[seed % 3]
        eye = generate_eye(np.random.default_rng(seed), label)
        found = segment(eye.bscans, eye.spacing)
        ours, true = (
            np.nanmean(lines[:, [BM]] - lines[:, [ILM, MZ_EZ, IZ_RPE]], axis=(0, 2))
            for lines in (found.lines, eye.lines)
        )
        thickness.append(np.abs(ours / true - 1))
        if label == "AMD":
            features = measure(eye.bscans, found, eye.spacing, Criteria())
            drusen.append(abs(features.paper["drusen_mm3"] / eye.drusen_mm3 - 1))
    print("Worst of 15 generated eyes: retina, EZ to BM and RPE", end=" ")
    print(f"{(100 * np.max(thickness, axis=0)).round(1)}%, drusen volume {max(drusen):.1%}")


def speed():
    bscans = np.resize(read_volume(REAL_DATA / "oct-miami/bscans/subject01").bscans, (51, 496, 610))
    bscans = np.stack([cv2.resize(bscan, (644, 496)) for bscan in bscans])
    spacing = Spacing(3.87, 9.3, 120)
    slope = np.gradient(bscans[0].astype(float), axis=0)
    cost = (slope.max() - slope) / np.ptp(slope) + 1e-5
    cost[:, [0, -1]] = 1e-5
    one = cpu_seconds(lambda: route_through_array(cost, (0, 0), (495, 643)), 5)
    ours = cpu_seconds(lambda: segment(bscans, spacing), 3)
    print(f"496×644×51: {ours:.2f} s; route_through_array {one:.3f} s a call;", end=" ")
    print(f"{12 * 51 * one / ours:.0f} times as fast")
    tracemalloc.start()
    measure(bscans, segment(bscans, spacing), spacing, Criteria())
    print(f"Peak memory beside the volume's {bscans.nbytes / 1e6:.0f} MB:", end=" ")
    print(f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")


def contact_sheet(out):
    """Sixty diseased scans from the odd runs of oct-noor; the even ones served development."""
    sheet = pd.read_csv(REAL_DATA / "oct-noor/samples.csv").query("label != 'normal'")
    sheet = sheet[sheet.patient.str[-1].astype(int) % 2 == 1].sample(60, random_state=2)
    figure = Figure(figsize=(20, 24), layout="constrained")
    for axes, row in zip(figure.subplots(12, 5).flat, sheet.itertuples(), strict=True):
        bscans = read_volume(REAL_DATA / "oct-noor" / row.path).bscans
        found = segment(bscans)
        axes.imshow(bscans[0], cmap="gray", aspect="auto")
        axes.plot(found.lines[0, ILM], "r", found.lines[0, BM], "lime", linewidth=0.7)
        colour = "red" if found.quality[0] < DOUBTFUL else "yellow"
        axes.text(4, 20, f"{row.sample}  {found.quality[0]:.2f}", color=colour)
        axes.set_axis_off()
    figure.savefig(out)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    if sys.argv[1:]:
        contact_sheet(sys.argv[1])
    else:
        accuracy()
        generated()
        speed()
