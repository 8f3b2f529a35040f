"""Default studies beside release 0.1.0: python benchmarks/whole_runs.py FOLDER [NAME...]

Each release runs each study from scratch on two cores, in turn, and the quicker of two rounds
counts. So neither pays for compiling. Keep the computer otherwise idle.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml
from timing import REAL_DATA

from retinaflow.pipeline.folders import CHECKOUT
from workflow import timed_run

RELEASE = "7c3c4c5"
ROUNDS = 2
LONG_SECONDS = 120  # a run this long is not repeated, as compiling hardly counts in it
APPLIED = 161


def sheet(name):
    return str(REAL_DATA / name / "samples.csv")


DR = {
    "samples": sheet("octa500-3mm"),
    "tasks": {"dr": {"classes": ["NORMAL", "DR"], "positive": "DR"}},
}
STUDIES = {
    "riu2": DR
    | {"method": "octa_texture", "descriptors": {"lbp_riu2": [[4, 1], [8, 2], [12, 3], [16, 4]]}},
    "texture": DR | {"method": "octa_texture"},
    "rings": DR | {"method": "octa_rings", "fov_mm": 3},
    "bscans": {
        "method": "oct_layers",
        "samples": sheet("oct-octdl"),
        "tasks": {"diagnosis": {"classes": ["normal", "AMD", "DME"]}},
        "apply": {"noor": {"samples": "../applied.csv", "same_patients": False}},
    },
    "volume": {"method": "oct_layers", "samples": sheet("oct-bonn-drusen")},
    "fundus": {"method": "fundus_roi", "samples": sheet("fundus-idrid")},
}


def prepare(folder):
    """Returns the folder of the release's source."""
    if not (release := folder / RELEASE).exists():
        folder.mkdir(parents=True, exist_ok=True)
        archive = folder / "release.tar"
        subprocess.run(["git", "archive", "--output", archive, RELEASE], cwd=CHECKOUT, check=True)
        shutil.unpack_archive(archive, release)
    noor = pd.read_csv(sheet("oct-noor")).sample(APPLIED, random_state=0)
    noor["path"] = [REAL_DATA / "oct-noor" / path for path in noor["path"]]
    noor.to_csv(folder / "applied.csv", index=False)
    return release


def from_scratch(project, study, checkout):
    shutil.rmtree(project, ignore_errors=True)
    project.mkdir()
    (project / "config.yaml").write_text(yaml.safe_dump({"studies": {"s": study}}))
    return timed_run(project / "config.yaml", 2, checkout)


folder = Path(sys.argv[1]).resolve()
checkouts = {"0.1.0": prepare(folder), "now": CHECKOUT}
for name in sys.argv[2:] or STUDIES:
    times = {version: [] for version in checkouts}
    for _ in range(ROUNDS):
        for version, checkout in checkouts.items():
            if all(seconds < LONG_SECONDS for seconds, _ in times[version]):
                project = folder / f"{name}-{version}"
                times[version].append(from_scratch(project, STUDIES[name], checkout))
    (before, cpu_before), (now, cpu_now) = map(min, times.values())
    print(
        f"{name}: {before:.1f} s ({cpu_before:.0f} CPU s) in 0.1.0, "
        f"{now:.1f} s ({cpu_now:.0f} CPU s) now: {before / now:.1f} times as fast",
        flush=True,
    )
