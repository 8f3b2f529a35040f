"""An extractor of real values, added in one file, in one task with LBP's counts."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

import retinaflow

# Brightness alone tells `dim` from `bright`, and texture alone tells `smooth` from both.
CLASSES = {"dim": (100, 0), "bright": (150, 0), "smooth": (None, 1.5)}
STUDY = {
    "method": "brightness",
    "samples": "s.csv",
    "with_texture": True,
    "tasks": {"t": {"classes": list(CLASSES)}},
    "validation": {"folds": 3},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, run_workflow, sixth_method):
    folder, rng, rows = tmp_path_factory.mktemp("both"), np.random.default_rng(0), []
    for n in range(54):
        label, (level, blur) = list(CLASSES.items())[n % 3]
        noise = gaussian_filter(rng.normal(size=(48, 48)), blur)
        pixels = (level or (100, 150)[n % 2]) + rng.normal(0, 3) + 15 * noise / noise.std()
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{n}.png")
        rows.append({"sample": n, "patient": n, "label": label, "path": f"{n}.png"})
    pd.DataFrame(rows).to_csv(folder / "s.csv", index=False)
    run_workflow(folder, {"studies": {"s": STUDY}}, source=sixth_method)
    return folder


def test_only_both_tables_together_tell_all_classes_apart(folder):
    results = retinaflow.load_results(folder / "results/s/t")
    best = results["leaderboard"].groupby("layers")["balanced_accuracy"].max()
    assert best["levels + lbp_riu2-8-1"] > 0.95
    assert max(best["levels"], best["lbp_riu2-8-1"]) < 0.85
    assert results["leaderboard"].query("search == 'plain'")["balanced_accuracy"].max() > 0.95
    nested = results["metrics"].query("protocol == 'nested'").set_index("metric")["value"]
    assert nested["balanced_accuracy"] > 0.9


def test_negative_values_reach_the_shards_as_they_were_measured(folder):
    offsets = pd.read_parquet(folder / "results/s/features/levels").set_index("sample")["offset"]
    assert offsets["0"] == np.mean(Image.open(folder / "0.png")) - 128 < 0


def test_the_saved_model_measures_both_again(folder, registered):
    found = retinaflow.load_model(folder / "results/s/t/model.zip").predict(folder / "s.csv")
    assert np.mean(found.predictions["predicted"] == found.predictions["label"]) > 0.95
