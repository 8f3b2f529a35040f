import pytest
from pydantic import TypeAdapter, ValidationError

from retinaflow.framework.choices import ClassifierChoice, chosen_classifiers
from retinaflow.framework.method import method_type
from retinaflow.learn.classifiers.catalogue import TITLES, Classifier

read = TypeAdapter(ClassifierChoice).validate_python


@pytest.mark.parametrize("method", ["octa_texture", "octa_rings", "oct_layers", "fundus_roi"])
def test_every_method_takes_every_classifier(method):
    settings = method_type(method).settings_type(method=method, samples="-", classifiers=[*TITLES])
    assert [each.kind for each in chosen_classifiers(settings.classifiers)] == sorted(TITLES)


def test_the_config_overrides_a_methods_defaults_one_by_one():
    defaults = Classifier(kind="knn", grid={"k": (3, 7)}), Classifier(kind="bagging", trees=50)
    knn, bagging = chosen_classifiers(
        read({"knn": {"k": 5}, "bagging": {"depth": [2, 4]}}), *defaults
    )[::-1]
    assert knn == Classifier(kind="knn", k=5)
    assert (bagging.trees, bagging.grid) == (50, {"depth": (2, 4)})
    assert chosen_classifiers(read("knn"), *defaults) == defaults[:1]


@pytest.mark.parametrize(
    ("given", "words"),
    [("forest", "Write 'random_forest'"), ({"knn": {"C": 1}}, "knn has no C"), ([], "at least 1")],
)
def test_a_fault_is_named(given, words):
    with pytest.raises(ValidationError, match=words):
        read(given)
