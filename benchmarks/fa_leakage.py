"""A study of sequences generated over real frames, run through the workflow and held to its truth.

python benchmarks/fa_leakage.py FOLDER [--eyes 41] [--scars] [--growth] [--drawn WIDTH] [--seed 0]
"""

from timing import REAL_DATA  # isort: skip

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from retinaflow.demo.angiogram import generate_background
from retinaflow.demo.fa import generate_visits, write_study
from retinaflow.io.images import read_grey
from retinaflow.measure.fa.quadratic import IDENTITY, lattice, move
from workflow import print_costs


def backgrounds(count, drawn):
    if drawn:
        return (generate_background(drawn, np.random.default_rng(n)) for n in range(count))
    paths = sorted((REAL_DATA / "fa-frames" / "images").iterdir())
    return [read_grey(paths[number % len(paths)]) for number in range(count)]


def registration_errors(table, visits):
    """Each frame's mean error in px over the field. A frame that failed has NaN."""
    for visit in visits:
        field = visit.angiogram.mask.shape
        points = lattice(field, 25)
        points = points[np.hypot(*(points / field - 0.5).T) < 0.47]
        found = table.loc[visit.sample, "x0":"y5"].to_numpy().reshape(-1, 2, 6)
        reference = (found == IDENTITY).all(axis=(1, 2)).argmax()
        on_the_eye = move(visit.angiogram.transforms[reference], points)
        for ours, truth in zip(found, visit.angiogram.transforms, strict=True):
            yield np.hypot(*(move(truth, move(ours, points)) - on_the_eye).T).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--eyes", type=int, default=41, help="every fifth has no lesion")
    parser.add_argument("--scars", action="store_true", help="add a staining scar to each eye")
    parser.add_argument("--growth", action="store_true", help="use the late growth feature")
    parser.add_argument("--drawn", type=int, help="draw the backgrounds too, at this width")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    folder = options.folder

    def visits():
        treated = 0 if options.scars else 10
        return generate_visits(
            backgrounds(options.eyes, options.drawn), treated, int(options.scars), options.seed
        )

    if not (folder / "samples.csv").exists():
        sheet = pd.read_csv(write_study(folder, visits()))
        # Eyes drawn over frames of one real patient must stay on one side of a split.
        real = pd.read_csv(REAL_DATA / "fa-frames" / "samples.csv").sort_values("path")["patient"]
        if not options.drawn:
            sheet["patient"] = real.to_numpy()[pd.factorize(sheet["patient"])[0] % len(real)]
        sheet.to_csv(folder / "samples.csv", index=False)
    features = ["paper", "extended"] if options.growth else ["paper"]
    study = {"method": "fa_leakage", "samples": "samples.csv", "features": features}
    (folder / "config.yaml").write_text(yaml.safe_dump({"studies": {"fa": study}}))
    print_costs(folder / "config.yaml", cores=1)

    results = folder / "results" / "fa"
    table = pd.read_csv(results / "registration.csv", index_col="sample")
    errors = pd.Series(registration_errors(table, visits()))
    print(f"{errors.count()} of {len(errors)} frames registered")
    print(f"error: mean {errors.mean():.2f} px, worst frame {errors.max():.2f} px")
    print(pd.read_csv(results / "lesion" / "metrics.csv").round(3).to_string(index=False))
    if not options.scars:
        falls = pd.read_csv(folder / "samples.csv").groupby("sample")["true_fall"].first()
        found = pd.read_csv(results / "follow_up.csv", index_col="sample").join(falls)
        print(found.filter(regex="follow_up|reduction|true").round(3).to_string())


if __name__ == "__main__":
    main()
