import numpy as np
import pandas as pd
import pytest
from support.pictures import described, jpeg, resized

from retinaflow.demo.octa import generate_eye
from retinaflow.framework.acquisition import acquisition_aucs, picture_factors
from retinaflow.io.images import read_image


@pytest.fixture(scope="module", params=["generated", "real"])
def healthy(request):
    if request.param == "generated":
        return [generate_eye("healthy", 96, ("deep",), seed)["deep"] for seed in range(24)]
    folder = request.getfixturevalue("real_data") / "octa500-3mm"
    paths = pd.read_csv(folder / "samples.csv").query("label == 'NORMAL'")["path"]
    return [read_image(folder / path) for path in paths[:40]]


def warned(factors, y, patient=None):
    """The AUC of each factor that would be warned of."""
    patient = np.arange(len(y)) if patient is None else patient
    rows = pd.DataFrame({"sample": factors.index, "group": patient, "y": y})
    table = acquisition_aucs(rows, patient // 2 % 5, factors)
    return table[table["confounds"]].set_index("factor")["auc"].to_dict()


def warned_of_pictures(pictures, save):
    """With made-up labels, each picture saved as its label says and cropped by a few pixels."""
    y, rng = np.arange(len(pictures)) % 2, np.random.default_rng(0)
    cuts = rng.integers(8, size=(len(y), 2))
    saved = [save(p, label)[a:, b:] for p, label, (a, b) in zip(pictures, y, cuts, strict=True)]
    return warned(picture_factors(described(dict(enumerate(saved)))), y)


def test_sizes_that_differ_by_class_are_warned_of_though_no_two_are_equal(healthy):
    found = warned_of_pictures(healthy, lambda p, label: resized(p, 400 / 304) if label else p)
    assert found == {"image size": 1}


def test_so_is_compression_even_in_a_picture_that_is_now_a_png(healthy):
    found = warned_of_pictures(healthy, lambda p, label: jpeg(p, 60 if label else 95))
    assert found == {"JPEG compression": 1}


def test_so_is_shape_at_one_size(healthy):
    found = warned_of_pictures(healthy, lambda p, label: p[:-20] if label else p[:, :-20])
    assert found == {"image shape": 1}


def test_pictures_saved_alike_are_not(healthy):
    assert warned_of_pictures(healthy, lambda p, _: jpeg(p, 75)) == {}


def test_a_class_on_both_sides_of_another_or_a_rare_one_is_found():
    number, noise = np.arange(60), np.random.default_rng(0).normal(0, 0.01, 60)
    around = pd.DataFrame({"size": np.array([0, 1, 0, -1])[number % 4] + noise})
    assert warned(around, number % 2) == {"size": 1}
    rare = (number < 6).astype(int)
    assert warned(pd.DataFrame({"size": rare + noise}), rare) == {"size": 1}


def test_false_alarms_are_rare_over_all_factors_and_fellow_eyes():
    rng, patient, alarms = np.random.default_rng(0), np.arange(60) // 2, 0
    for _ in range(300):
        factors = {
            "size": rng.normal(size=30),
            "shape": rng.lognormal(size=30),
            "compression": rng.choice([0.0, 1.0, 2.3], 30),
            "site": rng.choice(list("abc"), 30),
            "device": rng.choice(list("ab"), 30),
        }
        table = pd.DataFrame(factors).iloc[patient].reset_index(drop=True)
        alarms += bool(warned(table, patient % 2, patient))
    assert alarms / 300 < 0.035  # 2% is promised; this allows two standard errors
