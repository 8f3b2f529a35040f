"""Whole octa_rings studies: python benchmarks/rings_studies.py FOLDER NAME...

Each prints its costs by stage and its headline figures, and leaves its results in FOLDER/NAME.
"""

import sys
from pathlib import Path

import pandas as pd
import yaml
from timing import REAL_DATA

from retinaflow.demo.octa import write_cohort
from retinaflow.io.bundles import Bundles
from workflow import print_costs

REAL = {"samples": str(REAL_DATA / "octa500-3mm" / "samples.csv"), "fov_mm": 3}
DR = {"dr": {"classes": ["NORMAL", "DR"], "positive": "DR"}}
THREE = {"three": {"classes": {"normal": "NORMAL", "dr": "DR", "amd": ["AMD", "CNV"]}}}
GRADES = {"normal": 67, "mild": 57, "moderate": 64}
GENERATED = {"samples": "samples.csv", "fov_mm": 6, "tasks": {"grade": {"classes": list(GRADES)}}}

# name: seed, study, and how many times the paper's cohort to generate
STUDIES = {
    **{f"seed{seed}": (seed, REAL | {"tasks": DR}, 0) for seed in (1, 2, 3)},
    "cnn": (1, REAL | {"tasks": DR, "cnn": "mobilenet"}, 0),
    "three": (1, REAL | {"tasks": THREE, "validation": {"folds": 5}}, 0),
    "chance": (1, REAL | {"tasks": DR, "validation": {"folds": 4, "permutations": 10}}, 0),
    "paper": (1, GENERATED | {"validation": {"folds": 5}}, 1),
    "tenfold": (1, GENERATED | {"validation": {"folds": 3}, "features": "paper", "fov_mm": 3}, 10),
}

for name in sys.argv[2:]:
    seed, study, times = STUDIES[name]
    folder = Path(sys.argv[1], name)
    folder.mkdir(parents=True, exist_ok=True)
    if times and not (folder / "samples.csv").exists():
        counts = {grade: times * count for grade, count in GRADES.items()}
        write_cohort(folder, counts, 1024 if times == 1 else 320, ("superficial", "deep"))
    config = {"seed": seed, "studies": {"rings": {"method": "octa_rings"} | study}}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    print(name, flush=True)
    print_costs(folder / "config.yaml", cores=1)
    (metrics,) = map(pd.read_csv, folder.glob("results/rings/*/metrics.csv"))
    shown = metrics["metric"].isin(["auc", "accuracy", "sensitivity", "specificity"])
    print(metrics[shown].round(3).to_string(index=False), flush=True)
    if len(
        null := Bundles(folder.glob("results/.work/rings/**/*permutations*.zip")).table(
            "permutations"
        )
    ):
        print(
            "AUC on shuffled labels:",
            null["auc"].agg(["mean", "std", "min", "max"]).round(3).to_dict(),
        )
