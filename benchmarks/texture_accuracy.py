"""octa_texture's default matrix on real eyes: python benchmarks/texture_accuracy.py real|random

`real` is NORMAL against DR through Snakemake, with three seeds, and from the authors' workbook.
`random` deals made-up labels to healthy eyes, where an honest AUC is 0.5.
"""

from timing import REAL_DATA  # isort: skip

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml
from texture_descriptors import SETTINGS, ours
from texture_search import real_eyes

from workflow import run_costs

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.chance import both_protocols, with_near_copies

EYES = REAL_DATA / "octa500-3mm"
SHEET = {"samples": str(EYES / "samples.csv")}
WORKBOOK = {
    "samples": str(EYES / "Text labels.xlsx"),
    "columns": {"sample": "ID", "patient": "ID", "label": "Disease", "eye": "OS/OD"},
    "layers": ["ILM_OPL"],
    "path": "{layer}/{sample}.png",
}
DRAWS = 20


def run(folder, seed, source):
    tasks = {"dr": {"classes": ["NORMAL", "DR"], "positive": "DR"}}
    config = {"seed": seed, "studies": {"s": {"method": "octa_texture", "tasks": tasks, **source}}}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    costs, _ = run_costs(folder / "config.yaml")
    results = folder / "results" / "s"
    metric = pd.read_csv(results / "dr/metrics.csv").set_index(["protocol", "metric"])["value"]
    twins = pd.read_csv(results / "qc.csv").query("check == 'duplicate'")["sample"]
    folds = pd.read_csv(results / "dr/predictions.csv").set_index("sample").loc[twins, "fold"]
    print(
        f"seed {seed}, {Path(source['samples']).name}: {costs['cpu_s'].sum():.0f} CPU s;", end=" "
    )
    print(f"folds of duplicates {folds.to_dict()}")
    return {
        "nested AUC": metric["nested", "auc"],
        "balanced accuracy": metric["nested", "balanced_accuracy"],
        "published AUC": metric["published", "auc"],
    }


def real():
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        table = pd.DataFrame({seed: run(Path(first), seed, SHEET) for seed in (1, 2, 3)})
        table["mean"] = table.mean(axis=1)
        table["1, workbook"] = run(Path(second), 1, WORKBOOK)
    print(table.round(3))


def random():
    healthy = real_eyes(["NORMAL"])[0][:56]
    paired = with_near_copies(healthy[:28])
    for name, images, patients in [
        ("56 patients", healthy, np.arange(56)),
        ("28 patients, each with two near-identical eyes", paired, np.arange(56) // 2),
    ]:
        descriptors = [ours(family, *each) for family in SETTINGS for each in SETTINGS[family]]
        histograms = [np.array(list(map(histogram, images))) for histogram in descriptors]
        areas = pd.DataFrame(both_protocols(histograms, patients, draw) for draw in range(DRAWS))
        print(f"{name}, {DRAWS} draws\n{areas.agg(['mean', 'sem', 'min', 'max']).round(3)}")


if __name__ == "__main__":
    {"real": real, "random": random}[sys.argv[1]]()
