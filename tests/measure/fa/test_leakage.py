import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from retinaflow.learn import stumps
from retinaflow.measure.fa import leakage
from retinaflow.measure.fa.follow_up import Visit, treatment_effect
from retinaflow.measure.fa.lesion import compare, outline, overlap_scores, seed_level

TIMES = np.array([10.0, 30, 40, 60, 100, 140, 200, 300, 400, 600])
NAN = np.nan


def disc(row, column, radius, size=96):
    y, x = np.ogrid[:size, :size]
    return np.hypot(y - row, x - column) < radius


def one_pixel(curve, times=TIMES):
    return leakage.features(np.float32(curve).reshape(-1, 1, 1), times).ravel()


def test_the_twelve_features_match_those_worked_by_hand():
    curve = np.array([0, 20, 50, 70, 80, 80, 100, 90, 90, 60])
    # Beside a black and a white pixel, which set the range.
    frames = np.full((10, 1, 5), [0, 0, 0, 100, 100], np.float32)
    frames[:, 0, 0] = curve
    found = leakage.features(frames + 7, TIMES)[:, 0, 0]
    np.testing.assert_allclose(found[:5], [0.1, 0.6, 0.8, 0.95, 0.75], rtol=1e-5)
    rates = np.array([0.2 / 20, 0.2 / 20, 0, -0.1 / 100, -0.3 / 200])
    np.testing.assert_allclose(found[5:10], 0.5 + rates * [30, 30, 90, 150, 300] / 2, rtol=1e-5)
    np.testing.assert_allclose(found[10:], np.polyfit(TIMES, curve / 100, 1), rtol=1e-4)
    assert len(leakage.feature_names()) == 12


@given(st.lists(st.booleans(), min_size=10, max_size=10).filter(any))
def test_an_uncovered_pixel_is_as_if_the_frame_had_not_been_taken(seen):
    curve = np.random.default_rng(0).uniform(0, 255, 10)
    expected = one_pixel(curve[seen], TIMES[seen])
    np.testing.assert_allclose(one_pixel(np.where(seen, curve, NAN)), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("kept", "missing"),
    [
        ([0, 1, 2, 3, 6, 7, 8, 9], [2, 7]),
        ([0, 1, 2, 4, 5, 6, 7, 8, 9], [6]),
        ([0, 1, 2, 3, 4, 5], list(range(12))),
        ([2, 3, 4, 5, 6, 7, 8, 9], [0, 5, 10, 11]),
        ([0, 1, 8, 9], list(range(12))),
    ],
    ids=["empty phase", "one frame in a phase", "nothing late", "nothing early", "two phases"],
)
def test_missing_frames_give_missing_features(kept, missing):
    assert np.flatnonzero(np.isnan(one_pixel(TIMES[kept], TIMES[kept]))).tolist() == missing


def test_a_few_bright_pixels_do_not_move_the_features_of_the_others():
    frames = np.random.default_rng(0).uniform(20, 120, (10, 96, 96)).astype(np.float32)
    marked = frames.copy()
    marked[:, 90:92, 40:56] = 255
    plain, found = (leakage.features(x, TIMES)[:, :90] for x in (frames, marked))
    np.testing.assert_allclose(found, plain, atol=0.01)


def test_growth_tells_a_spreading_leak_from_a_brightening_stain():
    earlier = 0.1 + 0.4 * (disc(60, 60, 10, 256) | disc(180, 180, 10, 256))
    later = 0.1 + 0.8 * (disc(60, 60, 13, 256) | disc(180, 180, 10, 256))
    growth = leakage.late_growth(earlier, later)
    assert growth[60, 60] == pytest.approx(np.pi * (13**2 - 10**2) / 33**2, abs=0.02)
    assert growth[180, 180] == 0


def test_training_takes_the_whole_lesion_and_about_as_much_background():
    maps, lesion = np.ones((12, 96, 96)), disc(50, 50, 12)
    maps[:, :10] = NAN
    chosen = leakage.training_pixels(maps, lesion)
    assert chosen[lesion].all()
    assert not chosen[:10].any()
    assert (chosen & ~lesion).sum() == pytest.approx(lesion.sum(), rel=0.25)


def test_look_alikes_are_bright_late_and_scaled_as_if_there_were_no_lesion():
    retina = 0.1 + 0.1 * disc(80, 80, 14)  # a brighter part, wide enough to set the range
    frames = np.multiply.outer(TIMES > 100, retina + disc(50, 50, 13) + 0.3 * disc(20, 20, 3))
    found = leakage.look_alikes(frames, TIMES, disc(50, 50, 12.5), leakage.BOUNDS_S, growth=False)
    assert found[:, 4] == pytest.approx([0.4 / 0.2] * disc(20, 20, 3).sum())


def test_two_boosting_rounds_match_those_worked_by_hand():
    x = np.array([[1, 5], [2, 1], [3, 1], [4, 1], [5, 1], [6, 5], [7, 1], [8, 5.0]])
    y = np.array([1, 0, 0, 0, 0, 1, 1, 1], bool)
    model = stumps.fit(x, y, rounds=8, smoothing=1 / 8)
    # Round 1 cuts at 5.5 and errs on row 0 alone: lesion to background is 1:4 below and 3:0 above,
    # or 2:5 and 4:1 once smoothed. Weights, in eighths, become r = √2.5, 1/r four times, then 1/2.
    # Round 2 has only the other feature left, and cuts it at 3.
    r = np.sqrt(2.5)
    assert model["feature"].tolist() == [0, 1]
    assert model["threshold"].tolist() == [5.5, 3]
    np.testing.assert_allclose(model["below"], np.log([2 / 5, (1 / 2 + 1) / (4 / r + 1)]) / 2)
    np.testing.assert_allclose(model["above"], np.log([4 / 1, r + 2 / 2 + 1]) / 2)


@given(st.integers(0, 1000))
def test_the_first_round_errs_no_more_than_scikit_learn_s_stump(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(120, 4))
    signal = x @ [1, -2, 0, 0] + rng.normal(size=120)
    y = signal > np.median(signal)
    ours = stumps.severity(stumps.fit(x, y, 1, 0.01), x) > 0.5
    assert (ours == y).mean() >= DecisionTreeClassifier(max_depth=1).fit(x, y).score(x, y)


def test_severity_is_scaled_by_those_who_vote_and_needs_a_quorum():
    model = {
        "feature": np.array([0, 1, 2]),
        "threshold": np.zeros(3),
        "below": np.array([-2, 1, -0.5]),
        "above": np.array([2, -2, 0.5]),
    }
    x = np.array([[1, -1, 1], [-1, 1, -1], [1, 1, 1], [1, 1, NAN], [NAN, NAN, 1]])
    np.testing.assert_allclose(stumps.severity(model, x), [1, 0, 5 / 8, 4 / 7, NAN])


def test_a_feature_that_is_mostly_missing_is_not_picked_first_and_an_absent_one_never():
    y = np.arange(40) % 2 == 0
    x = np.column_stack([np.where(np.arange(40) < 4, y, NAN), y ^ (np.arange(40) < 3), y * NAN])
    assert stumps.fit(x, y, 8, 0.1)["feature"].tolist() == [1, 0]


def scene(*lesions):
    """A severity map that is sure only well inside and well outside, over one sharp frame."""
    shapes = [np.any([disc(y, x, r + d) for y, x, r in lesions], axis=0) for d in (-4, 0, 9)]
    frame = 50 + 100 * shapes[1] + np.random.default_rng(0).normal(0, 3, (96, 96))
    frames = np.stack([np.full((96, 96), 50.0), frame])
    return (shapes[0] * 1.0 + shapes[2]) / 2, frames, shapes[1]


def test_the_walker_finds_the_edges_of_several_lesions_in_the_clearest_frame():
    severity, frames, truth = scene((25, 25, 10), (65, 70, 14), (90, 4, 12))
    assert compare(outline(severity, frames), truth)["dice"] > 0.99


def test_no_seed_or_only_a_speck_means_no_lesion():
    severity, frames, _ = scene((40, 40, 10))
    severity = severity.clip(0, 0.8)
    assert not outline(severity, frames).any()
    severity[40:43, 40:43] = 1
    assert not outline(severity, frames).any()


def test_the_walk_does_not_cross_the_edge_of_the_field():
    severity, frames, truth = scene((48, 48, 16))
    severity[:, 50:62] = frames[:, :, 50:62] = NAN
    truth[:, 50:] = False
    assert compare(outline(severity, frames), truth)["dice"] > 0.99


def test_seeds_cut_off_from_all_background_do_not_flood_their_island():
    severity = np.where(disc(48, 48, 30), 0.3 + 0.7 * disc(48, 48, 8), NAN)
    np.testing.assert_array_equal(outline(severity, scene((48, 48, 8))[1]), disc(48, 48, 8))


@pytest.mark.filterwarnings("error")
@given(st.integers(0, 1000))
def test_an_outline_keeps_its_seeds_on_any_ragged_map(seed):
    rng = np.random.default_rng(seed)
    severity = rng.choice([0, 0.5, 1, NAN], (12, 12), p=rng.dirichlet(np.ones(4)))
    found = outline(severity, rng.random((2, 12, 12)), min_seed_px=1)
    assert found[severity == 1].all()
    assert not found[~(severity > 0)].any()


def test_the_outline_is_found_where_no_pixel_is_surely_background():
    severity, frames, truth = scene((48, 48, 16))
    assert compare(outline(0.3 + 0.7 * (severity == 1), frames), truth)["dice"] > 0.99


def test_a_flat_frame_puts_the_outline_between_the_seeds():
    found = outline(scene((48, 48, 12))[0], np.ones((1, 96, 96)))
    assert disc(48, 48, 10).sum() < found.sum() < disc(48, 48, 16).sum()


@pytest.mark.parametrize(
    ("lesion", "rival", "level"), [(0.9, 0.5, 0.8), (1, 0.8, 0.9), (0.6, 0.7, 0.9), (0.9, NAN, 0.9)]
)
def test_the_seed_level_falls_only_into_a_gap(lesion, rival, level):
    assert seed_level(np.full(5, lesion), np.full(5, rival), 0.9) == pytest.approx(level)


def test_the_scores_give_the_paper_s_table(real_data):
    table = pd.read_csv(real_data / "fa-paper-table1.csv")
    scores = pd.DataFrame([overlap_scores(row.tp, row.fp, row.fn) for row in table.itertuples()])
    assert len(scores) == 33
    for name in ("over", "under", "accuracy"):
        np.testing.assert_allclose(100 * scores[name], table[f"{name}_percent"], atol=0.0051)
    assert round(100 * scores["accuracy"].mean(), 2) == 83.26


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ((6, 2, 6), [0.25, 0.5, 1 - np.sqrt(5 / 32), 0.6]),
        ((0, 0, 9), [NAN, 1, 0, 0]),
        ((0, 9, 0), [1, NAN, 0, 0]),
        ((0, 0, 0), [NAN, NAN, 1, 1]),
    ],
)
def test_scores_by_hand(counts, expected):
    np.testing.assert_allclose(list(overlap_scores(*counts).values()), expected)


def visit(times, speed, severity, flash=1):
    lesion = disc(48, 48, 12)
    frames = flash * (60 + times[:, None, None] * (0.02 + (speed - 0.02) * lesion))
    return Visit(frames, times, severity * lesion)


def test_follow_up_gives_the_paper_s_case_30_despite_another_flash_and_schedule():
    before = visit(TIMES, 0.1088, 0.89)
    after = visit(np.array([9.0, 45, 250, 610]), 0.0194, 0.29, flash=1.3)
    effect = treatment_effect(before, after, disc(48, 48, 12))
    assert effect["speed_reduction"] == pytest.approx(0.822, abs=2e-3)
    assert effect["severity_reduction"] == pytest.approx(0.674, abs=5e-4)


def test_a_follow_up_that_misses_part_of_the_lesion_gives_no_reduction():
    after = visit(TIMES, 0.05, 0.3)
    after.frames[:, :48] = after.severity[:48] = NAN
    effect = treatment_effect(visit(TIMES, 0.1, 0.9), after, disc(48, 48, 12))
    assert np.isnan([effect["speed_reduction"], effect["severity_reduction"]]).all()
