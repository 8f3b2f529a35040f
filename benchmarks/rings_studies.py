"""Whole octa_rings studies: python benchmarks/rings_studies.py FOLDER NAME...

Each prints its costs by stage and its headline figures, and leaves its results in FOLDER/NAME.
"""

import sys
from pathlib import Path

import pandas as pd
import yaml
from timing import REAL_DATA

from retinaflow.io.bundles import Bundles
from workflow import print_costs

REAL = {"samples": str(REAL_DATA / "octa500-3mm" / "samples.csv"), "fov_mm": 3}
DR = {"dr": {"classes": ["NORMAL", "DR"], "positive": "DR"}}
THREE = {"three": {"classes": {"normal": "NORMAL", "dr": "DR", "amd": ["AMD", "CNV"]}}}

# name: seed and study
STUDIES = {
    **{f"seed{seed}": (seed, REAL | {"tasks": DR}) for seed in (1, 2, 3)},
    "cnn": (1, REAL | {"tasks": DR, "cnn": "mobilenet"}),
    "three": (1, REAL | {"tasks": THREE, "validation": {"folds": 5}}),
    "chance": (1, REAL | {"tasks": DR, "validation": {"folds": 4, "permutations": 10}}),
}

for name in sys.argv[2:]:
    seed, study = STUDIES[name]
    folder = Path(sys.argv[1], name)
    folder.mkdir(parents=True, exist_ok=True)
    config = {"seed": seed, "studies": {"rings": {"method": "octa_rings"} | study}}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    print(name, flush=True)
    print_costs(folder / "config.yaml", cores=1)
    (metrics,) = map(pd.read_csv, folder.glob("results/rings/*/metrics.csv"))
    shown = metrics["metric"].isin(["auc", "accuracy", "sensitivity", "specificity"])
    print(metrics[shown].round(3).to_string(index=False), flush=True)
    null = Bundles(folder.glob("results/.work/rings/**/*permutations*.zip")).table("permutations")
    if len(null):
        summary = null["auc"].agg(["mean", "std", "min", "max"])
        print("AUC on shuffled labels:", summary.round(3).to_dict())
