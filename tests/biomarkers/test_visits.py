import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols
from support.biomarkers import GRADES, eyes_sheet, published

FIRST = pd.Timestamp("2020-01-01")


def visit(sheet, days, name, **cells):
    """The sheet's eyes so many days after the first visit."""
    date = pd.to_timedelta(pd.Series(days, sheet.index), "D") + FIRST
    return sheet.assign(sample=sheet["sample"] + name, date=date.dt.strftime("%Y-%m-%d"), **cells)


@pytest.fixture
def sheet():
    return eyes_sheet()


def test_changes_by_hand(tmp_path, sheet):
    eye, other = sheet[:1], sheet[1:]
    rows = [
        visit(eye, 0, "z", density=50, area=np.nan),
        visit(eye, 0, "y", density=52, area=np.nan),
        visit(eye, 1461, "a", density=43, label="mild"),
        visit(eye, 731, "b", density=48),
        visit(other, 0, ""),
    ]
    changes = published(tmp_path, pd.concat(rows))["changes"]
    assert list(changes["sample"]) == ["P000ODb", "P000ODa"]
    assert list(changes.iloc[1, 1:8]) == [
        "P000",
        "OD",
        "mild",
        "P000ODy",
        "2020-01-01",
        "2024-01-01",
        4,
    ]
    assert list(changes["density_change"]) == [-3, -8]
    assert list(changes["density_per_year"]) == pytest.approx([-3 * 365.25 / 731, -2])
    assert changes["area_change"].isna().all()


def test_the_difference_in_change_matches_statsmodels(tmp_path, sheet):
    rng, grade = np.random.default_rng(0), sheet["label"].map(GRADES.index)
    baseline = published(tmp_path, sheet)["t/differences"]
    rows = [visit(sheet, 0, "", years=0.0)]
    for name, label in (("b", ""), ("c", "severe")):  # an eye stays in the class that it began in
        days = rng.integers(300, 900, len(sheet))
        density = sheet["density"] - grade * days / 365.25 + rng.normal(0, 0.5, len(sheet))
        rows.append(visit(sheet, days, name, density=density, label=label, years=days / 365.25))
    rows = pd.concat(rows)
    found = published(tmp_path, rows)
    eyes = rows.groupby(["patient", "eye"])
    sheet["rate"] = [np.polyfit(own["years"], own["density"], 1)[0] for _, own in eyes]
    fit = ols("rate ~ C(label, Treatment('none')) + age + sex", sheet).fit()
    row = found.row("density", "severe", "change_differences")
    assert (row["difference"], row["samples"]) == pytest.approx((fit.params.iloc[2], 60))
    assert row["low"] < -2 < row["high"]
    assert found.found.mean_rates["per_year"].tolist() == pytest.approx([0, sheet["rate"].mean()])

    later = published(tmp_path, rows[rows["sample"].str[-1] != "c"].fillna({"label": ""}))
    pd.testing.assert_frame_equal(later["t/differences"], baseline)


def test_follow_ups_and_repeats_add_no_weight_to_an_eye(tmp_path, sheet):
    expected = published(tmp_path, sheet)["t/differences"].drop(columns="samples")
    some = sheet[:9]
    rows = [visit(sheet, 0, ""), visit(some, 0, "r"), visit(some, 99, "f", density=0)]
    found = published(tmp_path, pd.concat(rows))
    pd.testing.assert_frame_equal(found["t/differences"].drop(columns="samples"), expected)
    assert list(found.answer.left_out.values()) == ["later_visit"] * 9


def test_before_and_after_compare_an_eye_with_itself(tmp_path, sheet):
    fall = np.random.default_rng(1).normal(0.3, 0.1, len(sheet))
    after = visit(sheet, 90, "b", label="after", density=sheet["density"] - fall)
    rows = pd.concat([visit(sheet, 0, "a", label="before"), after])
    found = published(tmp_path, rows, classes=["before", "after"])
    row = found.row("density", "after")
    assert row["difference"] == pytest.approx(-fall.mean())
    assert row["high"] - row["low"] < 0.07
    assert found.answer.changes is None  # every eye began as `before`


def test_a_brief_follow_up_gives_a_change_but_enters_no_comparison(tmp_path, sheet):
    days = np.where(sheet.index == 0, 2, 400)
    rows = pd.concat([visit(sheet, 0, ""), visit(sheet, days, "b", density=sheet["area"])])
    found = published(tmp_path, rows)
    assert len(found["changes"]) == 60
    assert found.row("density", "mild", "change_differences")["samples"] == 59


def test_repeatability_by_hand(tmp_path, sheet):
    again = visit(sheet, 0, "b", density=sheet["density"] + np.resize([1, -1], 60))
    twins = [("P000ODb", "P000OD", True), ("P001ODb", "P001OD", False)]
    found = published(tmp_path, pd.concat([visit(sheet, 0, ""), again]), twins=twins)
    row = found["repeatability"].set_index("measurement").loc["density"]
    assert list(row[["samples", "visits", "patients"]]) == [118, 59, 30]  # less the exact copy
    assert row["repeatability"] == pytest.approx(1.96, abs=0.001)
    assert not (found.folder / "changes.csv").exists()


@pytest.mark.parametrize(
    ("cells", "caution"),
    [
        ({"date": "01/02/2021"}, "No date can be read"),
        ({"fov_mm": 6}, "different fields of view"),
        ({"eye": ""}, "no `eye`"),
    ],
)
def test_visits_that_cannot_be_paired_give_no_change(tmp_path, sheet, cells, caution):
    first = visit(sheet, 0, "").assign(**{"eye": ""} if "eye" in cells else {})
    found = published(tmp_path, pd.concat([first, visit(sheet, 400, "b").assign(**cells)]))
    assert not (found.folder / "changes.csv").exists()
    assert caution in found.found.cautions[0]
