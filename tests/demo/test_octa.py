from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from retinaflow.demo.octa import LAYERS, generate_eye, write_cohort
from retinaflow.io.images import read_image
from retinaflow.study.samples import SheetRules
from retinaflow.study.sheet import SheetSource, read_sheet


def test_a_cohort_is_a_clean_sheet_with_some_pairs_of_eyes(tmp_path):
    path = write_cohort(tmp_path, {"healthy": 9, "wet": 8}, size=48, layers=LAYERS[1:3], seed=1)
    sheet = read_sheet(SheetSource(samples=str(path)), SheetRules(slot="layer"))
    assert (sheet.problems, sheet.layers) == ([], ("deep", "outer"))
    assert Counter(sample.label for sample in sheet.samples) == {"healthy": 9, "wet": 8}
    assert set(Counter(sample.patient for sample in sheet.samples).values()) == {1, 2}
    assert {sample.values["generated"] for sample in sheet.samples} == {"yes"}
    images = [read_image(scan.path) for sample in sheet.samples for scan in sample.scans]
    assert {image.shape for image in images} == {(48, 48)}
    assert len({image.tobytes() for image in images}) == 34


def test_a_layer_depends_on_the_seed_and_not_on_the_other_layers():
    alone = generate_eye("wet", 64, ["outer"], seed=5)["outer"]
    assert np.array_equal(alone, generate_eye("wet", 64, seed=5)["outer"])
    assert not np.array_equal(alone, generate_eye("wet", 64, seed=6)["outer"])


@pytest.mark.parametrize(
    ("brighter", "darker", "layer"),
    [("healthy", "dry", "choriocapillaris"), ("wet", "dry", "outer"), ("normal", "mild", "deep")],
)
def test_conditions_differ_in_their_own_layer_and_overlap(brighter, darker, layer):
    conditions = [darker, brighter] * 50
    eyes = [generate_eye(name, 64, [layer], seed) for seed, name in enumerate(conditions)]
    flow = [eye[layer][16:48, 16:48].mean() for eye in eyes]
    assert 0.7 < roc_auc_score([0, 1] * 50, flow) < 1
