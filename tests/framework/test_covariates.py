"""Table 1 and the subgroups: the right summaries, and none of fewer than five patients."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from retinaflow.framework.cohort_table import cohort_table
from retinaflow.framework.covariates import as_numbers, subgroup_metrics


def cohort(eyes=1, **cells_by_class):
    """Rows and covariates, with `eyes` samples for each cell."""
    people = [(label, str(cell)) for label, cells in cells_by_class.items() for cell in cells]
    rows = pd.DataFrame(
        [
            (f"{n}{eye}", f"p{n}", n, "", *each)
            for n, each in enumerate(people)
            for eye in "RL"[:eyes]
        ],
        columns=["sample", "patient", "group", "eye", "label", "x"],
    )
    return rows.drop(columns="x"), list(cells_by_class), rows.set_index("sample")[["x"]]


def table_one(**cells):
    table = cohort_table(*cohort(**cells)).filter(regex="x_(?!counted_by)").astype(object)
    return table.where(table.notna(), None).to_dict("list")


def subgroups(**cells):
    rows, classes, covariates = cohort(**cells)
    ill = (rows["label"] == "b").astype(float)
    scored = rows.assign(predicted=rows["label"], p_a=1 - ill, p_b=ill, fold=0, repeat=0)
    table = subgroup_metrics(scored, classes, covariates).dropna(subset="value")
    return {key: list(part["metric"]) for key, part in table.groupby(["subgroup", "patients"])}


def test_ages_stay_numbers_however_many_are_missing():
    ages = as_numbers(pd.Series([*map(str, range(20, 81)), *["NA"] * 8], name="age"))
    assert (ages.mean(), ages.isna().sum()) == (50, 8)
    assert as_numbers(pd.Series(["0", "1", "2", "none", "NA"] * 9, name="grade")) is None
    assert as_numbers(pd.Series([*map(str, range(9))], name="Site")) is None


def test_large_groups_are_shown_whole():
    assert table_one(a=[*"F" * 5, *"M" * 6, ""], b="F" * 7) == {
        "x_F": [5, 7, 12],
        "x_M": [6, 0, 6],
        "x_missing": [1, 0, 1],
    }
    found = table_one(a=range(10, 15), b=range(20, 25))
    assert found["x_mean"] == [12, 22, 17]
    assert found["x_sd"][0] == pytest.approx(2.5**0.5)


def test_a_mean_of_few_patients_is_hidden_with_one_that_would_give_it_away():
    found = table_one(eyes=2, a=range(4), b=range(10, 16), c=range(20, 29))
    assert found["x_mean"] == [None, None, 24, pytest.approx(297 / 19)]
    assert found["x_sd"][:2] == [None, None]
    assert table_one(a=[1, 2, *[""] * 9], b=range(10, 19))["x_mean"][:2] == [None, None]


def test_a_rare_level_is_not_named():
    assert table_one(a="L" * 9 + "Y" * 5 + "X", b="L" * 8 + "Y" * 6) == {
        "x_(other)": [6, 6, 12],
        "x_L": [9, 8, 17],
    }
    assert table_one(eyes=2, a="F" * 9 + "MM", b="F" * 9 + "MM") == {}


def test_a_small_count_is_hidden_with_those_that_would_give_it_away():
    assert table_one(a="F" * 2 + "M" * 9, b="F" * 6 + "M" * 6, c="F" * 8 + "M" * 7) == {
        "x_F": [None, None, 8, 16],
        "x_M": [None, None, 7, 22],
    }


@pytest.mark.parametrize("seed", range(60))
def test_no_small_count_follows_from_the_table(seed):
    rng = np.random.default_rng(seed)
    true = rng.choice([0, 1, 3, 5, 6, 9, 14], (rng.integers(2, 5), rng.integers(2, 5)))
    true[0] += 5 * (true.sum(axis=0) < 5)  # so that no level is pooled
    true[:, 0] += true.sum(axis=1) == 0
    cells = {f"c{n}": np.repeat([*"ABCD"[: len(row)]], row) for n, row in enumerate(true)}
    shown = pd.DataFrame(table_one(**cells)).to_numpy(float)[:-1]
    assert ((shown == true) | np.isnan(shown)).all()
    height, width = true.shape
    sums = np.vstack([np.kron(np.eye(height), np.ones(width)), np.tile(np.eye(width), height)])
    bounds = [(0, None) if np.isnan(count) else (count, count) for count in shown.flat]
    for place in np.flatnonzero((true > 0) & (true < 5)):
        aims = (sign * np.eye(true.size)[place] for sign in (1, -1))
        least, most = (
            linprog(aim, A_eq=sums, b_eq=sums @ true.ravel(), bounds=bounds).fun for aim in aims
        )
        assert -most - least >= 1


def test_a_fact_is_counted_by_the_patient_eye_or_sample_that_it_is_of():
    rows, classes, _ = cohort(eyes=2, a=range(10), b=range(10))
    rows = rows.assign(eye=rows["sample"].str[-1])[(rows["group"] < 5) | (rows.index % 2 == 0)]
    rows = pd.concat([rows, rows[:1].assign(sample="later")]).set_index("sample", drop=False)
    covariates = pd.DataFrame(
        {
            "sex": rows["group"]
            .map(lambda n: "F" if n % 10 < 5 else "M")
            .mask(rows.eye == "L", ""),
            "age": rows["group"].astype(str),
            "side": rows["eye"],
            "signal": [str(n) for n in range(len(rows))],
        }
    )
    table = cohort_table(rows.reset_index(drop=True), classes, covariates)
    assert table.filter(like="counted_by").iloc[0].tolist() == [*["patient"] * 2, "eye", "sample"]
    assert table["samples"].tolist() == [16, 10, 26]
    assert table["sex_F"].tolist() == table["sex_M"].tolist() == [5, 5, 10]
    assert "sex_missing" not in table
    assert table["age_mean"].tolist() == [4.5, 14.5, 9.5]
    assert table["side_R"].tolist() == [10, 10, 20]
    assert table["signal_mean"].iloc[-1] == 12.5


@pytest.mark.parametrize(("in_both", "is_shown"), [(1, False), (10, True)])
def test_the_total_does_not_give_away_a_few_patients_who_are_in_both_classes(in_both, is_shown):
    rows, classes, ages = cohort(eyes=2, a=range(20), b=range(20, 40))
    rows.loc[: 2 * in_both - 1 : 2, "label"] = "b"
    covariates = ages.assign(sex=["FM"[n % 2] for n in rows["group"]])
    table = cohort_table(rows, classes, covariates)[["x_mean", "sex_F", "sex_M"]]
    assert table.notna().to_numpy().tolist() == [[True] * 3, [True] * 3, [is_shown] * 3]
    scored = rows.assign(predicted="a", p_a=0.5, p_b=0.5, fold=0, repeat=0)
    patients = subgroup_metrics(scored, classes, covariates[["sex"]])["patients"]
    assert set(patients.notna()) == {is_shown}


def test_regions_share_their_samples_covariates():
    rows, _, covariates = cohort(a=range(8))
    regions = pd.concat([rows.assign(region=0), rows[1:].assign(region=1, label="b")])
    means = cohort_table(regions, ["a", "b"], covariates)["x_mean"]
    assert (means.isna().tolist(), means.iloc[-1]) == ([True, True, False], 3.5)


def test_subgroups_have_five_patients_and_match_table_one():
    every = ["auc", "sensitivity", "specificity"]
    assert subgroups(a="L" * 9 + "Y" * 5 + "X", b="L" * 8 + "Y" * 6) == {
        ("(other)", 12): every,
        ("L", 17): every,
    }
    assert subgroups(a="F" * 2 + "M" * 9, b="F" * 6 + "M" * 6) == {
        ("F", 8): ["auc"],
        ("M", 15): ["auc"],
    }


def test_subgroups_give_their_cases_once_unless_they_are_few():
    rows, classes, covariates = cohort(
        eyes=2, a="F" * 2 + "M" * 9 + "X" * 12, b="FMX" * 6 + "X" * 4
    )
    twice = pd.concat([rows.assign(repeat=0), rows.assign(repeat=1)], ignore_index=True)
    scored = twice.assign(predicted="a", p_a=0.5, p_b=0.5, fold=0)
    table = subgroup_metrics(scored, classes, covariates).drop_duplicates("subgroup")
    assert table[["n_a", "n_b"]].fillna(-1).to_numpy().tolist() == [[-1, -1], [-1, -1], [24, 20]]


def test_a_cut_off_is_round_and_has_five_patients_on_each_side():
    ages = [50.25 + age + age / 100 for age in range(21)]  # the median is 60.35
    assert set(subgroups(a=ages[::2], b=ages[1::2])) == {("≤ 61", 11), ("> 61", 10)}
    assert subgroups(eyes=2, a=range(0, 8, 2), b=range(1, 9, 2)) == {}
    assert subgroups(a=[*range(6), *[9] * 9], b=[*[9] * 9, 10, 11]) == {}
