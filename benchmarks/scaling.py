"""Default studies of generated eyes: python benchmarks/scaling.py FOLDER NAME... [--cores N...]

Each runs from scratch with each number of cores, and prints its costs by stage. A study's eyes are
generated once, into FOLDER/NAME; the OCT volumes take 6 GB.
"""

import argparse
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from retinaflow.demo import fa, fundus, lesions, oct, octa
from retinaflow.demo.angiogram import generate_background
from workflow import print_costs

GRADES = {"normal": 67, "mild": 57, "moderate": 64}
DIAGNOSIS = {"diagnosis": {"classes": ["normal", "AMD", "DME"]}}
DME = {"dme": {"classes": ["normal", "DME"], "positive": "DME"}}
# The texture paper's tasks hold 56, 245 and 270 eyes of two hospitals.
CLINICS = {"A": {"healthy": 33, "wet": 23}, "B": {"dry": 79, "wet": 191}}
SECONDARY_CNV = 25
TEXTURE_TASKS = {
    "healthy_vs_wet": {"classes": ["healthy", "wet"], "positive": "wet", "where": {"site": "A"}},
    "dry_vs_wet": {"classes": ["dry", "wet"], "positive": "wet", "where": {"site": "B"}},
    "cnv": {
        "classes": {"no_cnv": "dry", "cnv": ["wet", "secondary"]},
        "positive": "cnv",
        "where": {"site": "B"},
    },
}
TABLE_COLUMNS = 30


def write_clinics(folder):
    sheets = []
    for seed, (site, counts) in enumerate(CLINICS.items()):
        sheet = pd.read_csv(octa.write_cohort(folder / site, counts, seed=seed), dtype=str)
        sheet[["sample", "patient", "path"]] = f"{site}/" + sheet[["sample", "patient", "path"]]
        sheets.append(sheet.assign(site=site))
    sheet = pd.concat(sheets)
    wet = sheet.query("label == 'wet'")["sample"].unique()
    sheet.loc[sheet["sample"].isin(wet[-SECONDARY_CNV:]), "label"] = "secondary"
    sheet.to_csv(folder / "samples.csv", index=False)


def write_volumes(folder):
    oct.write_study(folder, 84, (49, 496, 1024))
    pd.read_csv(folder / "samples.csv")[:251].to_csv(folder / "samples.csv", index=False)


def write_angiograms(folder):
    backgrounds = (generate_background(512, np.random.default_rng(n)) for n in range(37))
    fa.write_study(folder, fa.generate_visits(backgrounds, treated=4))


def write_bscans_and_table(folder):
    """2,000 eyes, each with a B-scan and with numbers of which five differ by label."""
    lesions.write_study(folder, patients=1000, traced=0)
    sheet = pd.read_csv(folder / "samples.csv")[["sample", "patient", "eye", "label"]]
    values = np.random.default_rng(0).normal(size=(len(sheet), TABLE_COLUMNS))
    values[sheet["label"] == "DME", :5] += 0.5
    table = sheet.join(pd.DataFrame(values).add_prefix("x")).assign(generated="yes")
    table.to_csv(folder / "table.csv", index=False)


def study(method, samples="samples.csv", **settings):
    return {"method": method, "samples": samples, **settings}


# By name: what writes the eyes, and the studies. The first five have the size of their papers.
CASES = {
    "texture": (write_clinics, {"s": study("octa_texture", tasks=TEXTURE_TASKS)}),
    "rings": (
        partial(octa.write_cohort, counts=GRADES, size=1024, layers=("superficial", "deep")),
        {"s": study("octa_rings", fov_mm=6, tasks={"grade": {"classes": list(GRADES)}})},
    ),
    "layers": (write_volumes, {"s": study("oct_layers", tasks=DIAGNOSIS)}),
    "regions": (
        partial(fundus.write_eyes, patients=8),
        {"s": study("fundus_roi", "spectral.csv", mosaic=fundus.LAYOUT.tolist())},
    ),
    "leakage": (write_angiograms, {"s": study("fa_leakage")}),
    "finder": (
        partial(lesions.write_study, patients=500, traced=100),
        {"s": study("lesion_finder", modality="bscan")},
    ),
    "fusion": (
        write_bscans_and_table,
        {
            "net": study("embedding", modality="bscan", tasks=DME),
            "clinic": study("table", "table.csv", inputs=["x*"], tasks=DME),
            "both": {"method": "fusion", "sources": ["net", "clinic"], "tasks": DME},
        },
    ),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("names", nargs="+", choices=CASES)
parser.add_argument("--cores", nargs="*", type=int, default=[1, 2])
options = parser.parse_args()
for name in options.names:
    (write_eyes, studies), folder = CASES[name], options.folder / name
    if not (config := folder / "config.yaml").exists():
        folder.mkdir(parents=True, exist_ok=True)
        write_eyes(folder)
    config.write_text(yaml.safe_dump({"studies": studies}))
    for cores in options.cores:
        print(f"\n{name}", flush=True)
        shutil.rmtree(folder / "results", ignore_errors=True)
        print_costs(config, cores)
