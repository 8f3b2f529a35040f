"""octa_texture through Snakemake on generated eyes: python benchmarks/paper_scale.py FOLDER [PART]

`paper` runs 326 eyes, four layers and three tasks of 37,800 candidates each, and estimates the
same work in plain scikit-image and scikit-learn. `tenfold` runs one layer of 326 and of 3,260 eyes.
FOLDER must be new, and gets up to 1 GB.
"""

from timing import cpu_seconds  # isort: skip

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_validate
from texture_descriptors import SETTINGS, seconds_per_image, theirs
from texture_search import frequencies, pipeline

from retinaflow.demo.octa import LAYERS, generate_eye, write_cohort
from retinaflow.learn.kernel.grid import KernelGrid
from workflow import print_costs, run_costs

# The paper's tasks hold 56, 245 and 270 eyes of two hospitals.
CLINICS = {"A": {"healthy": 33, "wet": 23}, "B": {"dry": 79, "wet": 191}}
SECONDARY_CNV = 25
TASKS = {
    "healthy_vs_wet": {"classes": ["healthy", "wet"], "positive": "wet", "where": {"site": "A"}},
    "dry_vs_wet": {"classes": ["dry", "wet"], "positive": "wet", "where": {"site": "B"}},
    "cnv": {
        "classes": {"no_cnv": "dry", "cnv": ["wet", "secondary"]},
        "positive": "cnv",
        "where": {"site": "B"},
    },
}
SPLITS = 55  # without each of ten folds, and without each pair of them


def write_study(folder, **settings):
    study = {"method": "octa_texture", "samples": "samples.csv", **settings}
    (folder / "config.yaml").write_text(yaml.safe_dump({"studies": {"amd": study}}))
    return folder / "config.yaml"


def write_clinics(folder, clinics, secondary, size=320):
    sheets = []
    for seed, (site, counts) in enumerate(clinics.items()):
        sheet = pd.read_csv(write_cohort(folder / site, counts, size, seed=seed), dtype=str)
        sheet[["sample", "patient", "path"]] = f"{site}/" + sheet[["sample", "patient", "path"]]
        sheets.append(sheet.assign(site=site))
    sheet = pd.concat(sheets)
    wet = sheet.query("label == 'wet'")["sample"].unique()
    sheet.loc[sheet["sample"].isin(wet[-secondary:]), "label"] = "secondary"
    sheet.to_csv(folder / "samples.csv", index=False)


def start_up_seconds(folder):
    """An upper bound: all that the same jobs cost with almost nothing to measure or to fit."""
    write_clinics(folder, {"A": {"healthy": 5, "wet": 5}, "B": {"dry": 5, "wet": 7}}, 1, size=64)
    least = {"k": [1], "metrics": ["euclidean"], "C": [1], "kernels": ["linear"]}
    one = {"lbp": [[4, 1]]}
    run_costs(write_study(folder, tasks=TASKS, descriptors=one))  # numba compiles, once for good
    (folder / "results").rename(folder / "warm-up")
    costs, _ = run_costs(write_study(folder, tasks=TASKS, classifiers=least, batch_size=15))
    return costs["cpu_s"].sum(), len(costs)


def plain_search_seconds(study, task, recipe, rng):
    """From a sample of fits on two layers; the mean combination has 2.13."""
    labels = pd.read_csv(study / task / "predictions.csv").set_index("sample")
    histograms = {}
    for layer in LAYERS[1:3]:
        table = pd.read_parquet(study / "features" / recipe / layer).set_index("sample")
        histograms[layer] = np.stack(table.loc[labels.index, "counts"])
    x, test = frequencies(histograms, histograms), labels["fold"].to_numpy() < 2
    split = [(np.flatnonzero(~test), np.flatnonzero(test))]
    sample = rng.choice(KernelGrid().classifiers(), 4 if x.shape[1] > 10_000 else 12)
    models = [
        pipeline(each | {"variant": ("whole", "pca")[n % 2]}, max_iter=10**6)
        for n, each in enumerate(sample)
    ]
    seconds = cpu_seconds(
        lambda: [cross_validate(m, x, labels["label"], cv=split, scoring="roc_auc") for m in models]
    )
    return seconds / len(models) * SPLITS * 15 * 2 * KernelGrid().size


def paper(folder):
    start_up, idle_jobs = start_up_seconds(folder / "idle")
    write_clinics(folder, CLINICS, SECONDARY_CNV)
    config = write_study(folder, tasks=TASKS)
    costs = print_costs(config)
    costs.to_csv(folder / "costs.csv", index=False)
    ours, study = costs["cpu_s"].sum(), folder / "results" / "amd"
    scheduling = costs.query("stage == 'snakemake'")["cpu_s"].sum()
    print(f"scheduling: {scheduling:.0f} CPU s, or {scheduling / ours:.0%}")
    print(f"start-up: under {start_up:.0f} CPU s, or {start_up / ours:.0%}", end=" ")
    print(f"({idle_jobs} idle processes for {len(costs)} real ones)")
    print(f"with nothing to do: {run_costs(config)[0]['cpu_s'].sum():.1f} CPU s")
    for task in TASKS:
        board = pd.read_parquet(study / task / "leaderboard.parquet")
        print(f"{task}: {len(board):,} candidates, {board['failed_fits'].sum()} failed fits")

    warnings.simplefilter("ignore", ConvergenceWarning)
    rng, images = np.random.default_rng(0), list(generate_eye("wet").values())
    plain = 0
    for family, settings in SETTINGS.items():
        for a, b in settings:
            plain += 326 * len(LAYERS) * seconds_per_image(theirs(family, a, b), images, 1)
            plain += sum(plain_search_seconds(study, t, f"{family}-{a}-{b}", rng) for t in TASKS)
    print(f"plain libraries, estimated from samples: {plain:,.0f} CPU s, {plain / ours:,.0f} times")


def tenfold(folder):
    few = {"k": [1, 9], "C": [0.1, 10], "kernels": ["linear", "rbf"], "gamma": [0.01]}
    for eyes in (326, 3260):
        part = folder / str(eyes)
        write_cohort(part, {"dry": eyes // 2, "wet": eyes // 2}, layers=["outer"])
        print(f"\n{eyes} eyes: extraction of 65,536 bins")
        print_costs(write_study(part, descriptors={"lbp": [[16, 4]]}))
        print(f"\n{eyes} eyes: a search of 4,096 bins")
        config = write_study(
            part,
            tasks={"amd": {"classes": ["dry", "wet"], "positive": "wet"}},
            descriptors={"lbp": [[12, 3]]},
            classifiers=few,
            validation={"folds": 3},
        )
        print_costs(config)
        print(f"with nothing to do: {run_costs(config)[0]['cpu_s'].sum():.1f} CPU s")
        print(f"report: {(part / 'results/amd/report.html').stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    target.mkdir(parents=True)
    {"paper": paper, "tenfold": tenfold}[sys.argv[2] if sys.argv[2:] else "paper"](target)
