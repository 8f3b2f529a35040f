"""A whole lesion_finder study with its defaults: python benchmarks/lesion_finder.py SET FOLDER

SET is oct-duke-dme or fundus-idrid. With --random, every mask is first moved to a random place.
The model of the B-scans is also tried on the healthy scans of three other sets.
"""

from timing import REAL_DATA, cpu_seconds  # isort: skip

import argparse
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import yaml

import retinaflow
from workflow import print_costs

MODALITIES = {"oct-duke-dme": "bscan", "fundus-idrid": "fundus"}
HEALTHY = {"oct-miami": 1, "oct-noor": 4, "oct-octdl": 1}  # every so-manyth row
MATTERS = 0.001  # of a B-scan's area: at 6 by 1.9 mm, a round cyst 120 µm across
TIMED = {"bscan": 55, "fundus": 3}


def sheet_of(name):
    sheet = pd.read_csv(REAL_DATA / name / "samples.csv")
    for column in {"path", "mask"} & set(sheet):
        sheet[column] = [str(REAL_DATA / name / path) for path in sheet[column]]
    return sheet


def with_random_masks(sheet, folder):
    rng, shares = np.random.default_rng(0), []
    for row in sheet.itertuples():
        mask = cv2.imread(row.mask).any(axis=2)
        moved = np.roll(mask, rng.integers(0, mask.shape), axis=(0, 1))
        cv2.imwrite(str(folder / f"{row.sample}.png"), 255 * moved.astype(np.uint8))
        shares.append(mask.mean())
    print(f"Outlining everything would give Dice {2 * np.mean(shares) / (1 + np.mean(shares)):.3f}")
    return sheet.assign(mask=sheet["sample"] + ".png")


def print_healthy(model, folder):
    for name, step in HEALTHY.items():
        sheet = sheet_of(name).query("label.str.lower() == 'normal'")[::step]
        sheet.to_csv(folder / "healthy.csv", index=False)
        runs, shares = model.predict(folder / "healthy.csv", cores=1).masks, []
        areas = (runs["bottom"] - runs["top"]).groupby([runs["sample"], runs["picture"]]).sum()
        for sample, path in sheet[["sample", "path"]].to_numpy():
            files = sorted(Path(path).iterdir()) if Path(path).is_dir() else [path]
            size = cv2.imread(str(files[0]), cv2.IMREAD_GRAYSCALE).size
            shares += [areas.get((str(sample), str(n)), 0) / size for n in range(len(files))]
        some, large = (np.sum(np.array(shares) > least) for least in (0, MATTERS))
        print(f"{name}: of {len(shares)} healthy B-scans, {some} are outlined, {large} that matter")


def print_speed(model, sheet, folder):
    """From the file to the mask, with the checks and corrections that any new scan is given."""
    sheet.drop(columns="mask").to_csv(new := folder / "timed.csv", index=False)
    seconds = cpu_seconds(lambda: model.predict(new, cores=1), repeats=2)
    print(f"{seconds / len(sheet):.3f} CPU s to outline a new picture")


parser = argparse.ArgumentParser()
parser.add_argument("set", choices=MODALITIES)
parser.add_argument("folder", type=Path)
parser.add_argument("--random", action="store_true")
parser.add_argument("--seed", type=int, default=42)
options = parser.parse_args()
folder, modality, sheet = options.folder, MODALITIES[options.set], sheet_of(options.set)
folder.mkdir(parents=True, exist_ok=True)
if options.random:
    sheet = with_random_masks(sheet, folder)
sheet.to_csv(folder / "s.csv", index=False)
study = {"method": "lesion_finder", "samples": "s.csv", "modality": modality}
(folder / "config.yaml").write_text(yaml.safe_dump({"seed": options.seed, "studies": {"s": study}}))
print_costs(folder / "config.yaml", cores=1)

results = retinaflow.load_results(folder / "results" / "s")
print(pd.read_csv(folder / "results/s/lesion/metrics.csv").round(3).to_string(index=False))
if not options.random:
    print(results["learning_curve"].round(3).to_string(index=False))
    rank = results["pictures"]["uncertainty"].corr(results["pictures"]["dice"], method="spearman")
    print(f"Uncertainty against Dice, by picture: Spearman's rho {rank:.2f}")
    cv2.setNumThreads(1)
    model = retinaflow.load_model(folder / "results/s/lesion/model.zip")
    print_speed(model, sheet[: TIMED[modality]], folder)
    if modality == "bscan":
        print_healthy(model, folder)
