"""What a saved model says of faint leaks, stains and clear eyes, generated over real frames.

python benchmarks/fa_doubts.py MODEL [--seed 1], with the model that benchmarks/fa_leakage.py saved.
Each case is filmed over every second of the 20 frames, and has no baseline.
"""

from timing import REAL_DATA  # isort: skip

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from retinaflow import load_model
from retinaflow.demo.angiogram import film, generate_eye, with_scar_beside_lesion
from retinaflow.demo.fa import GeneratedVisit, write_study
from retinaflow.io.images import read_grey

TOLERANCE = 0.2  # of a right area


def visits(seed):
    for number, path in enumerate(sorted((REAL_DATA / "fa-frames" / "images").iterdir())[1::2]):
        rng = np.random.default_rng([seed, number])
        scarred = generate_eye(read_grey(path), rng, scars=1)
        eye = scarred._replace(scar=0 * scarred.scar)
        cases = {
            "clear": (eye, 0),
            "bright disc": (eye._replace(disc=2.6 * eye.disc), 0),
            "scar": (scarred, 0),
            "scar beside leak": (with_scar_beside_lesion(eye, rng.uniform(0, 2 * np.pi)), 1),
            **{f"leak of {strength:.0%}": (eye, strength) for strength in (0.05, 0.15, 0.4)},
        }
        for case, (each, leakage) in cases.items():
            angiogram = film(each, rng, leakage)
            angiogram = angiogram._replace(mask=angiogram.mask & (leakage > 0))
            yield GeneratedVisit(f"{case}-{number}", angiogram, {"patient": number})


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", type=Path)
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()
with TemporaryDirectory() as folder:
    sheet = write_study(Path(folder), visits(options.seed))
    found = load_model(options.model).predict(sheet).predictions
right = (found["area_px"] - found["traced_px"]).abs() <= TOLERANCE * found["traced_px"]
outcome = np.select(
    [right, found["area_px"].isna()], ["right", "empty: " + found["doubt"]], "wrong"
)
print(pd.crosstab(found["sample"].str.partition("-")[0], outcome).to_string())
