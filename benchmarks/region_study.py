"""A whole fundus_roi study and its cost: python benchmarks/region_study.py CASE [CORES]

idrid          the 20 real photographs
no-difference  40 generated 16-band eyes whose classes are alike

The settings are the defaults, but for 5 folds on generated eyes. CORES is 1 unless it is given.
"""

from timing import REAL_DATA  # isort: skip

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import yaml

from retinaflow.demo.fundus import LAYOUT, write_eyes
from workflow import print_costs

REAL = {"samples": str(REAL_DATA / "fundus-idrid" / "samples.csv")}
GENERATED = {"samples": "spectral.csv", "mosaic": LAYOUT.tolist(), "validation": {"folds": 5}}
CASES = {
    "idrid": (None, REAL),
    "no-difference": ({"patients": 20, "difference": False}, GENERATED),
}

eyes, study = CASES[sys.argv[1]]
with TemporaryDirectory() as name:
    folder = Path(name)
    if eyes:
        write_eyes(folder, **eyes)
    config = {"studies": {"study": {"method": "fundus_roi", **study}}}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    print_costs(folder / "config.yaml", *sys.argv[2:] or [1])
    task = folder / "results" / "study" / "lesion"
    print(pd.read_csv(task / "metrics.csv").query("metric in ('auc', 'accuracy')").round(3))
    print(pd.read_parquet(task / "leaderboard.parquet")[["id", "auc"]].round(3))
    regions = pd.read_csv(task.parent / "regions.csv", keep_default_na=False)
    print(regions.value_counts(["label", "left_out"]))
