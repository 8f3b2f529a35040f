"""OCT segmentation: error against tracings and generated truth, speed, and contact sheets.

python benchmarks/oct_layers.py [FOLDER_FOR_CONTACT_SHEETS]
"""

from timing import REAL_DATA, cpu_seconds  # isort: skip

import sys
import tracemalloc
from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
from eyepy.io.he import HeVolReader
from oct_sets import analyse, bscans_of, diseased, sheet, spacing_of

from retinaflow.demo.oct import generate_eye
from retinaflow.io.volumes import read_volume
from retinaflow.measure.oct.boundaries import BM, BOUNDARIES, ILM, IZ_RPE, MZ_EZ
from retinaflow.measure.oct.features import Criteria, measure
from retinaflow.measure.oct.macula import measure_macula
from retinaflow.measure.oct.quality import DOUBTFUL, OUTLINE, PAST_TRUST
from retinaflow.measure.oct.raster import SUPERIOR_FIRST
from retinaflow.measure.oct.segment import segment
from retinaflow.measure.oct.spacing import Spacing
from retinaflow.methods.oct_layers.overlay import overlay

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
    thickness, drusen, sectors = [], [], []
    for seed in range(100, 115):
        label = ("normal", "AMD", "DME")[seed % 3]
        eye = generate_eye(np.random.default_rng(seed), label)
        found = segment(eye.bscans, eye.spacing)
        ours, true = (
            np.nanmean(lines[:, [BM]] - lines[:, [ILM, MZ_EZ, IZ_RPE]], axis=(0, 2))
            for lines in (found.lines, eye.lines)
        )
        thickness.append(np.abs(ours / true - 1))
        features = measure(eye.bscans, found, eye.spacing, Criteria(), "OD")
        drawn = replace(found, lines=eye.lines, confidence=np.ones_like(eye.lines))
        truth = measure_macula(
            drawn, eye.spacing, {"drusen": eye.lines[:, 0]}, "OD", SUPERIOR_FIRST
        )
        sectors.append(
            pd.Series(features.values).sub(pd.Series(truth.values)).filter(regex="etdrs.*um")
        )
        if label == "AMD":
            drusen.append(abs(features.values["drusen_mm3"] / eye.drusen_mm3 - 1))
    print("Worst of 15 generated eyes: retina, EZ to BM and RPE", end=" ")
    print(f"{(100 * np.max(thickness, axis=0)).round(1)}%, drusen volume {max(drusen):.1%}")
    errors = pd.concat(sectors).abs()
    worst = errors.groupby(errors.index.str.replace(r"etdrs.*", "etdrs", regex=True)).max()
    print(f"Their sectors, in µm: {worst.round(1).to_dict()}; {errors.isna().sum()} are empty")


def beside_the_disc():
    traced = pd.read_parquet(REAL_DATA / "oct-disc-lines/traced.parquet")
    for row in sheet("oct-disc-lines").itertuples():
        own = traced["sample"] == row.sample
        lines = segment(bscans_of(row), spacing_of(row)).lines[0]
        y = lines[traced.boundary[own].map(BOUNDARIES.index).astype(int), traced.x[own]]
        traced.loc[own, "error"] = (y - traced.y[own]).abs()
    errors = traced.groupby("boundary").error.mean().astype(float).round(2).to_dict()
    print(f"oct-disc-lines against the device: {errors} px", end=" ")
    print(f"over {traced.error.notna().mean():.0%} of its columns")


def speed():
    bscans = np.resize(read_volume(REAL_DATA / "oct-miami/bscans/subject01").bscans, (51, 496, 610))
    bscans = np.stack([cv2.resize(bscan, (644, 496)) for bscan in bscans])
    spacing = Spacing(3.87, 9.3, 120)
    print(f"496×644×51: {cpu_seconds(lambda: analyse(bscans, spacing), 3):.2f} s")
    singles = [bscans_of(row) for row in diseased(set_aside=False).itertuples()]
    seconds = cpu_seconds(lambda: [analyse(each, Spacing()) for each in singles], 2)
    print(f"{len(singles)} diseased B-scans without spacing: {seconds:.2f} s")
    tracemalloc.start()
    analyse(bscans, spacing)
    print(f"Peak memory beside the volume's {bscans.nbytes / 1e6:.0f} MB:", end=" ")
    print(f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")


def contact_sheets(folder):
    """The diseased scans that were set aside, twenty to a sheet, for judging by eye."""
    tiles, scores, withheld = [], [], Counter()
    for row in diseased(set_aside=True).itertuples():
        bscans = bscans_of(row)
        found, features = analyse(bscans, Spacing())
        masks = {name: mask for (_, name), mask in features.masks.items()} if features else {}
        withheld.update(list(features.withheld) if features else [])
        lines = np.full_like(found.lines[0], np.nan)
        lines[OUTLINE] = found.lines[0, OUTLINE]
        tile = overlay(bscans[0], lines, found.confidence[0], masks, found.axial_um)
        scores.append(found.quality[0])
        colour = (255, 60, 60) if scores[-1] < DOUBTFUL else (255, 255, 0)
        tiles.append(cv2.putText(tile, f"{row.sample} {scores[-1]:.2f}", (4, 16), 0, 0.55, colour))
    for number, grid in enumerate(np.reshape(tiles, (-1, 5, 4, *tiles[0].shape))):
        picture = np.vstack([np.hstack(line) for line in grid])
        cv2.imwrite(f"{folder}/sheet{number}.png", picture[..., ::-1])
    scores = np.array(scores)
    print(f"Of {len(scores)}: {(scores < PAST_TRUST).sum()} left out,", end=" ")
    print(f"{((scores >= PAST_TRUST) & (scores < DOUBTFUL)).sum()} flagged; withheld {withheld}")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    if sys.argv[1:]:
        contact_sheets(sys.argv[1])
    else:
        accuracy()
        beside_the_disc()
        generated()
        speed()
