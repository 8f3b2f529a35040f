import subprocess
import sys
from typing import get_args

import pytest
from pydantic import ValidationError

from retinaflow.learn.classifiers.catalogue import HYPERPARAMETERS, TITLES, Classifier, Kind


def test_planning_can_read_it_without_numerical_libraries():
    code = "import sys, retinaflow.learn.classifiers.catalogue; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_kind_is_described():
    assert get_args(Kind) == tuple(TITLES) == tuple(HYPERPARAMETERS)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("knn", {"k": 3, "grid": {"k": [3, 7]}}),
        ("decision_tree", {"grid": {"criterion": ["gini", "entropy"]}, "tune_folds": 3}),
        ("random_forest", {"trees": 20, "tune_features": []}),
        ("rbf_svm", {"C": 1.0, "scale": 1.0, "bayes": 20}),
    ],
)
def test_the_settings_in_models_of_format_1_are_kept_whole(kind, settings):
    stored = Classifier(kind=kind, **settings).model_dump(mode="json", exclude_none=True)
    assert stored == {"kind": kind} | settings


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"trees": 3}, "knn has no trees; it takes k"),
        ({"grid": {"C": [1]}}, "knn has no C"),
        ({"grid": {"k": [3, 0]}}, "greater than or equal to 1"),
    ],
)
def test_wrong_hyperparameters_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        Classifier(kind="knn", **settings)
