import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import _sigmoid_calibration
from sklearn.metrics import roc_curve
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier

from retinaflow.learn.candidates import Scored
from retinaflow.learn.ensemble import Ensemble, OperatingPoint, find_threshold
from retinaflow.learn.nested import evaluate_fold
from retinaflow.learn.search import ScoredCandidate, SearchResult, best, best_tenth, merge, search
from retinaflow.learn.splits import TEST, nested_design

NEIGHBOURS = [1, 3, 7, 15]
Y = np.arange(60) % 2
X = np.random.default_rng(0).normal(size=(60, 3)) + 0.6 * Y[:, None]
DESIGN = nested_design(Y, np.arange(60), folds=5)


def knn_search(y, spoil=lambda k, number: False):
    def score(splits):
        for k in NEIGHBOURS:
            scores = [
                KNeighborsClassifier(k).fit(X[train], y[train]).predict_proba(X[test])[None]
                * (np.nan if spoil(k, number) else 1)
                for number, (train, test) in enumerate(splits)
            ]
            yield Scored([{"id": f"{k:02}"}], scores)

    return search(score, y, DESIGN)


def test_selection_is_that_of_grid_search_inside_each_fold():
    standings = knn_search(Y)
    for role, entries in zip(DESIGN.roles, standings.shortlists, strict=True):
        train, folds = role >= 0, PredefinedSplit(role[role >= 0])
        grid = {"n_neighbors": NEIGHBOURS}
        plain = GridSearchCV(KNeighborsClassifier(), grid, scoring="roc_auc", cv=folds)
        plain.fit(X[train], Y[train])
        assert entries[0].auc == pytest.approx(plain.best_score_)
        assert entries[0].scores[~train] == pytest.approx(plain.predict_proba(X)[~train])
    for column, key in (("auc", "mean_test_score"), ("auc_sd", "std_test_score")):
        assert [row[column] for row in standings.leaderboard] == pytest.approx(
            plain.cv_results_[key]
        )


def test_test_labels_cannot_change_their_own_predictions():
    role = DESIGN.roles[0]
    trials = [
        evaluate_fold(best(knn_search(y).shortlists[0], 2), y, role, np.arange(60))
        for y in (Y, np.where(role == TEST, 1 - Y, Y))
    ]
    assert (trials[0].probabilities == trials[1].probabilities).all()
    assert (trials[0].predicted == trials[1].predicted).all()


def test_a_failed_fit_is_counted_and_never_chosen():
    standings = knn_search(Y, spoil=lambda k, number: k == 7 and number == 0)
    assert [row["failed_fits"] for row in standings.leaderboard] == [0, 0, 1, 0]
    assert [len(entries) for entries in standings.shortlists] == [3, 4, 4, 4, 4, 3]


def test_a_shortlist_keeps_the_best_of_each_seat():
    seats = zip("aaabb", (0.9, 0.8, 0.7, 0.5, 0.6), strict=True)
    entries = [
        ScoredCandidate({"id": auc, "vote_group": seat}, auc, np.zeros(1)) for seat, auc in seats
    ]
    (kept,) = merge([SearchResult([], [entries])], keep=2).shortlists
    assert [entry.auc for entry in kept] == [0.9, 0.8, 0.6]


def test_the_best_tenth_is_between_1_and_200():
    assert [best_tenth(count) for count in (8, 1470, 37_800)] == [1, 147, 200]


@given(st.integers(0, 1000), st.sampled_from([1e-6, 1, 1e6]), st.sampled_from([1, 3, 20]))
def test_calibration_is_platts_at_any_scale(seed, scale, signal):
    y = (np.arange(80) < 14).astype(int)
    score = np.random.default_rng(seed).normal(size=80) + signal * y
    slope, offset = _sigmoid_calibration(score, y)
    scores = np.c_[-score, score][None] * scale - 1
    found = Ensemble.learn(scores, y).predict(scores)[0][:, 1]
    assert found == pytest.approx(1 / (1 + np.exp(slope * score + offset)), abs=1e-3)


@given(st.integers(0, 1000))
def test_thresholds_are_the_best_points_of_the_roc_curve(seed):
    positive = np.arange(70) < 12
    p = (0.1 + 0.6 * np.random.default_rng(seed).random(70) + 0.2 * positive).round(2)
    false, true, _ = roc_curve(positive, p, drop_intermediate=False)

    def rates(*aim):
        called = p > find_threshold(p, positive, OperatingPoint(*aim))
        return called[positive].mean(), called[~positive].mean()

    assert np.subtract(*rates()) == pytest.approx((true - false).max())
    assert rates("sensitivity", 0.9)[0] >= 0.9
    assert rates("sensitivity", 0.9)[1] == pytest.approx(false[true >= 0.9].min())
    assert rates("specificity", 0.9)[0] == pytest.approx(true[false <= 0.1].max())


def identity(members, cutoff_rows):
    return Ensemble(np.ones((members, 2)), np.zeros((members, 2)), np.full((cutoff_rows, 2), 0.5))


def as_scores(p):
    logits = np.log(np.divide(p, np.subtract(1, p)))
    return np.stack([-logits, logits], axis=2)


def test_a_vote_outweighs_a_confident_member_and_a_tie_goes_to_the_more_probable():
    scores = as_scores([[0.6, 0.6], [0.6, 0.7], [0.55, 0.4], [0.01, 0.1]])
    assert identity(4, 4).predict(scores)[1].tolist() == [1, 0]
    assert identity(4, 1).predict(scores)[1].tolist() == [0, 0]


def test_units_share_their_mean_probability():
    probabilities, _ = identity(1, 1).predict(as_scores([[0.2, 0.9, 0.6]]), np.array([5, 1, 5]))
    assert probabilities[:, 1] == pytest.approx([0.4, 0.9, 0.4])
