import numpy as np
import pandas as pd
import pytest
from support.chance import both_protocols, with_near_copies

from retinaflow.demo.octa import generate_eye
from retinaflow.measure.octa.texture import Lbp

ROWS = np.arange(56)


@pytest.fixture(scope="module")
def healthy():
    return [generate_eye("healthy", 96, ["superficial"], seed)["superficial"] for seed in range(56)]


def histograms(images):
    return [np.array([Lbp(8, 2, riu2).histogram(i) for i in images]) for riu2 in (False, True)]


@pytest.mark.parametrize("eyes_a_patient", [1, 2])
def test_made_up_labels_flatter_published_but_not_nested(healthy, eyes_a_patient):
    features = histograms(healthy if eyes_a_patient == 1 else with_near_copies(healthy[:28]))
    areas = pd.DataFrame(both_protocols(features, ROWS // eyes_a_patient, n, 4) for n in range(20))
    excess = (areas.mean() - 0.5) / areas.sem()
    assert abs(excess["nested"]) < 3 < excess["published"]


def test_near_copies_do_leak_when_patients_are_ignored(healthy):
    features = histograms(with_near_copies(healthy[:28]))
    assert both_protocols(features, ROWS // 2, 0, grouped=False)["nested"] > 0.85
