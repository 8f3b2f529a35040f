import numpy as np
import pandas as pd
import pytest

from retinaflow.framework.learners import TableLearner
from retinaflow.framework.searches import ClassifierSearch, FeatureSet
from retinaflow.framework.spec import Source
from retinaflow.framework.steps import TaskSize
from retinaflow.learn.classifiers.catalogue import Classifier
from retinaflow.learn.ensemble import Ensemble
from retinaflow.learn.nested import FoldResult
from retinaflow.learn.search import ScoredCandidate, search
from retinaflow.learn.splits import TEST, nested_design
from retinaflow.methods.octa_rings.columns import ring_columns
from retinaflow.methods.octa_rings.evaluation import RingVote
from retinaflow.methods.octa_rings.explanations import explain_fold
from retinaflow.methods.octa_rings.published import majority
from retinaflow.methods.octa_rings.reporting import lime_summary
from retinaflow.methods.octa_rings.settings import PAPER_CLASSIFIERS

Y, EACH = np.arange(90) % 2, np.arange(90)


def study(count, kind):
    """A learner on rings of pure noise, and its table."""
    source = Source("s", "rings")
    sets = [
        FeatureSet(
            name=f"ring {ring}",
            sources=[source],
            columns=ring_columns(["x"], "w", ring, "paper"),
            tags={"vote_group": ring, "width": "w", "ring": ring},
        )
        for ring in range(1, count + 1)
    ]
    names = [name for each in sets for name in each.columns]
    features = pd.DataFrame(np.random.default_rng(0).normal(size=(90, len(names))), columns=names)
    rings = ClassifierSearch(name="paper", sets=sets, classifiers=[Classifier(kind=kind)])
    return TableLearner(rings, {source: features}, [], seed=0), features


def test_a_majority_beats_confidence_and_a_tie_goes_to_it():
    scores = np.array([[[0.4, 0.35, 0.25]], [[0.4, 0.35, 0.25]], [[0, 1, 0]]])
    assert majority(scores).tolist() == [0]
    assert majority(scores[1:]).tolist() == [1]


def test_the_width_and_members_are_chosen_without_the_test_rows():
    role = np.where(EACH < 70, TEST, 0)

    def entry(name, auc, right_on):
        p = np.where(right_on, Y, 1 - Y)
        candidate = {"id": name, "width": name[0], "ring": int(name[1])}
        return ScoredCandidate(candidate, auc, np.column_stack([1 - p, p]))

    entries = [entry("a1", 0.99, role == TEST)]
    entries += [entry(*each, role == 0) for each in [("b2", 0.6), ("b1x", 0.7), ("b1y", 0.8)]]
    assert [e.candidate["id"] for e in RingVote().choose(entries, 1, Y, role)] == ["b1y", "b2"]


def test_a_weak_ring_keeps_its_vote_on_a_short_shortlist():
    learner, _ = study(5, "naive_bayes")
    design = nested_design(Y, EACH, folds=3)
    result = search(lambda splits: learner.score(Y, EACH, splits), Y, design, keep=2)
    assert len(RingVote().choose(result.shortlists[0], 1, Y, design.roles[0])) == 5


@pytest.mark.parametrize(("ring", "kind"), [(1, "logistic_regression"), (4, "random_forest")])
def test_a_model_that_reads_one_ring_gives_it_the_largest_weight(ring, kind):
    learner, features = study(7, kind)
    features[ring_columns(["x"], "w", ring, "paper")] += Y[:, None]
    slopes = np.zeros((7, 2))
    slopes[ring - 1] = 4
    fold = FoldResult(
        learner.candidates(), Ensemble(slopes, -slopes / 2, np.full((7, 2), 0.5)), None, Y
    )
    split = nested_design(Y, EACH, folds=5).outer_splits()[0]
    votes, weights = explain_fold(learner, Y, EACH, fold, split, [0, 1], 5000)
    assert (weights.argmax(axis=0) == ring - 1).all()
    assert np.mean(votes[ring - 1] == Y[split.test]) > 0.8


def test_shares_of_the_weight_by_hand():
    eyes = pd.DataFrame(
        {"label": list("aabb"), "width": "w", "ring": [1, 2, 1, 2]}
        | {"seed_0": [1, 3, 3, 3], "seed_1": [1, 1, 3, 3]}
    )
    first = lime_summary(eyes, ["seed_0", "seed_1"], ["a", "b"]).iloc[0]
    found = first[["mean weight", "all eyes %", "a %", "a SD", "b %", "b SD"]].tolist()
    assert found == pytest.approx([2, 45, 37.5, 25 / 2**0.5, 50, 0])


@pytest.mark.parametrize(("rows", "folds", "jobs"), [(40, 3, 1), (189, 10, 4), (20000, 10, 70)])
def test_a_search_is_cut_to_its_size_and_keeps_each_candidate_once(rows, folds, jobs):
    sets = [FeatureSet(name=str(n), sources=(), columns=tuple("abcdefghi")) for n in range(7)]
    search = ClassifierSearch(name="rings", sets=sets, classifiers=PAPER_CLASSIFIERS)
    parts = search.parts(TaskSize(rows, 2, folds, 1, {}))
    pairs = [(each.name, one.kind) for p in parts for each in p.sets for one in p.classifiers]
    assert len({part.name for part in parts}) == jobs
    assert len(pairs) == len(set(pairs)) == 70
