"""A whole fundus_roi study and its cost: python benchmarks/region_study.py CASE

idrid          the 20 real photographs, with 3 of the paper's 30 repeats
no-difference  80 generated 16-band eyes whose classes are alike, with 3 repeats
paper          16 generated 16-band eyes, which give the paper's 4,000 rows, with every default
tenfold        160 such eyes, with 5 folds and 3 repeats
"""

from timing import REAL_DATA  # isort: skip

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import yaml

from retinaflow.demo.fundus import LAYOUT, write_eyes
from workflow import print_costs

GENERATED = {"samples": "spectral.csv", "mosaic": LAYOUT.tolist()}
SHORT = {"published": {"repeats": 3}}
FIVE_FOLDS = {"validation": {"folds": 5}}
CASES = {
    "idrid": (None, {"samples": str(REAL_DATA / "fundus-idrid" / "samples.csv")} | SHORT),
    "no-difference": ({"patients": 40, "difference": False}, GENERATED | SHORT | FIVE_FOLDS),
    "paper": ({"patients": 8}, GENERATED),
    "tenfold": ({"patients": 80}, GENERATED | SHORT | FIVE_FOLDS),
}

eyes, study = CASES[sys.argv[1]]
with TemporaryDirectory() as name:
    folder = Path(name)
    if eyes:
        write_eyes(folder, **eyes)
    config = {"studies": {"study": {"method": "fundus_roi", **study}}}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    print_costs(folder / "config.yaml", cores=1)
    task = folder / "results" / "study" / "lesion"
    print(pd.read_csv(task / "metrics.csv").query("metric in ('auc', 'accuracy')").round(3))
    print(pd.read_parquet(task / "leaderboard.parquet")[["id", "auc"]].round(3))
    regions = pd.read_csv(task.parent / "regions.csv", keep_default_na=False)
    print(regions.value_counts(["label", "left_out"]))
