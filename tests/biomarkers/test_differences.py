import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.multitest import multipletests
from support.biomarkers import GRADES, eyes_sheet, published

from retinaflow.errors import InputError

ESTIMATES = ["difference", "low", "high", "p"]
CLASS = "C(label, Treatment('none'))"


@pytest.fixture
def sheet():
    return eyes_sheet()


@pytest.fixture
def table(tmp_path):
    """differences.csv of a sheet."""
    return lambda *arguments, **keys: published(tmp_path, *arguments, **keys)["t/differences"]


def test_classes_and_their_trend_match_statsmodels(tmp_path, sheet):
    sheet = sheet[sheet["eye"] == "OD"].assign(grade=lambda rows: rows["label"].map(GRADES.index))
    found = published(tmp_path, sheet, ordered=True)
    table = found["t/differences"]
    assert list(table) == [
        *("measurement", "class", "reference", "samples", "patients", *ESTIMATES, "q")
    ]
    assert list(table["class"]) == ["mild", "severe", "trend"] * 2
    assert list(table["reference"].fillna("")) == ["none", "none", ""] * 2
    assert table["q"].to_numpy() == pytest.approx(multipletests(table["p"], method="fdr_bh")[1])
    terms = {"mild": f"{CLASS}[T.mild]", "severe": f"{CLASS}[T.severe]", "trend": "grade"}
    for name, term in terms.items():
        formula = f"density ~ {'grade' if name == 'trend' else CLASS} + age + sex"
        fit, row = ols(formula, sheet).fit(cov_type="HC2"), found.row("density", name)
        assert (row["difference"], row["samples"]) == pytest.approx((fit.params[term], 30))
        # The interval is as many standard errors as some 10 to 26 degrees of freedom give.
        errors = (row["high"] - row["difference"]) / fit.bse[term]
        assert stats.t.ppf(0.975, 26) < errors < stats.t.ppf(0.975, 10)


@pytest.mark.parametrize("keys", [{}, {"unit": "patient"}])
def test_two_eyes_count_as_one_patient(tmp_path, sheet, keys):
    task = {"classes": ["severe", "none"], "positive": "severe", "adjust_for": []}
    row = published(tmp_path, sheet, **task, **keys).row("area", "severe")
    means = sheet.groupby(["label", "patient"])["area"].mean()
    test = stats.ttest_ind(means["severe"], means["none"])
    assert (row["reference"], row["samples"], row["patients"]) == ("none", 40, 20)
    assert [*row[ESTIMATES[1:]]] == pytest.approx([*test.confidence_interval(), test.pvalue])


def test_a_numeric_column_in_place_of_classes(tmp_path, sheet):
    sheet.loc[:2, "acuity"] = np.nan
    keys = {"covariates": ["age", "Acuity"], "inputs": ["density", "age", "acuity"]}
    found = published(tmp_path, sheet.drop(columns="label"), keys=keys, against="acuity")
    [row] = found["t/differences"].itertuples()
    assert (row.measurement, row.samples, row.patients) == ("density", 57, 29)
    assert row.difference == pytest.approx(
        ols("density ~ acuity + age", sheet).fit().params.iloc[1]
    )
    assert list(found["measurements"])[5:] == ["acuity", "age", "density"]


def test_the_sheet_stands_beside_the_measurements(tmp_path, sheet):
    sheet = sheet.assign(date="31.01.2024", name="Roe", age=sheet["age"].astype(str) + ",5")
    found = published(tmp_path, sheet)
    row = found["measurements"].iloc[0]
    assert list(row[:5]) == ["P000OD", "P000", "OD", "2024-01-31", "none"]
    assert list(row.index[5:]) == ["age", "sex", "area", "density"]
    assert row["age"] % 1 == 0.5
    assert sorted(found["dictionary"]["column"]) == sorted(row.index)


def test_the_order_of_rows_does_not_matter(table, sheet):
    assert table(sheet).equals(table(sheet.sample(frac=1, random_state=0)))


def test_an_empty_value_is_left_out_for_its_measurement_alone(tmp_path, table, sheet):
    whole, shorter = table(sheet), table(sheet[3:])
    sheet.loc[:2, "area"] = np.nan
    expected = pd.concat([shorter[:2], whole[2:]]).drop(columns="q")
    pd.testing.assert_frame_equal(table(sheet).drop(columns="q"), expected)


def test_excluded_samples_and_those_without_a_covariate_are_left_out(tmp_path, table, sheet):
    expected = table(sheet[4:])
    sheet.loc[2:3, "age"] = np.nan
    sheet.loc[5, "sex"] = ""  # it is written for the fellow eye
    found = published(tmp_path, sheet, excluded=["P000OD"], keys={"exclude": {"P000OS": "moved"}})
    pd.testing.assert_frame_equal(found["t/differences"], expected)
    causes = {"P000OD": "blank", "P001OD": "no_covariate", "P001OS": "no_covariate"}
    assert found.answer.left_out == causes


def test_a_copy_counts_once_and_its_patients_as_one(tmp_path, table, sheet):
    expected = table(sheet.drop(index=6).replace({"patient": {"P003": "P000"}}).drop(index=7))
    found = published(tmp_path, sheet.drop(index=7), twins=[("P003OD", "P000OD", False)])
    pd.testing.assert_frame_equal(found["t/differences"], expected)
    assert found.answer.left_out == {"P003OD": "copy"}
    with_fellow = table(sheet, twins=[("P003OD", "P000OD", True)])
    assert list(with_fellow.loc[0, ["samples", "patients"]]) == [59, 29]


def test_one_picture_with_two_labels_is_in_neither_class(tmp_path, sheet):
    found = published(tmp_path, sheet, twins=[("P001OD", "P000OD", True)])
    assert found.answer.left_out == dict.fromkeys(["P000OD", "P001OD"], "disputed_copy")


def test_a_covariate_that_is_the_class_in_disguise(tmp_path, sheet):
    sheet["site"] = np.where(sheet["label"] == "severe", "York", "Leeds")
    keys = {"covariates": ["age", "site"]}
    for _ in range(2):  # one patient from elsewhere is no way out
        found = published(tmp_path, sheet, keys=keys)
        assert found.row("density", "severe")[ESTIMATES].isna().all()
        assert found.row("density", "mild")[ESTIMATES].notna().all()
        [caution] = found.answer.groups.cautions
        assert "severe against none" in caution and "effect of site" in caution
        sheet.loc[sheet["patient"] == "P002", "site"] = "Leeds"
    found = published(tmp_path, sheet, keys=keys, adjust_for=["Age"])
    assert found.row("density", "severe")["p"] < 0.001
    assert found.answer.groups.cautions == []


def test_a_covariate_that_is_nearly_the_class_is_remarked_on(tmp_path, sheet):
    sheet["hba1c"] = 5 + 3 * (sheet["label"] != "none") + sheet["area"] * 4
    found = published(tmp_path, sheet, keys={"covariates": ["sex", "hba1c"]})
    assert all("Adjusting for hba1c makes" in text for text in found.answer.groups.cautions)
    assert len(found.answer.groups.cautions) == 2


def test_classes_of_very_different_ages_are_remarked_on(tmp_path, sheet):
    sheet["age"] += 8 * (sheet["label"] == "severe")
    [caution] = published(tmp_path, sheet).answer.groups.cautions
    assert caution.startswith("The classes differ in age by more than one SD")


def test_two_patients_a_class_will_do_and_one_will_not(tmp_path, sheet):
    found = published(tmp_path, sheet[:10], adjust_for=[])
    assert found.row("density", "mild")[ESTIMATES].notna().all()
    assert found.row("density", "severe")[ESTIMATES].isna().all()
    assert "two patients in each class" in found.answer.groups.cautions[0]


def test_a_few_ages_are_not_taken_for_levels(tmp_path, sheet):
    sheet = sheet[:12].assign(age=np.repeat([50, 61, 55, 61, 47, 70], 2))
    row = published(tmp_path, sheet, adjust_for=["age"]).row("density", "mild")
    fit = ols(f"density ~ {CLASS} + age", sheet).fit()
    assert row["difference"] == pytest.approx(fit.params.iloc[1])


def test_two_classes_without_any_fluid_do_not_differ(tmp_path, sheet):
    sheet["area"] = (sheet["label"] == "severe") * sheet["age"]
    found = published(tmp_path, sheet)
    assert found.row("area", "mild")[ESTIMATES].fillna(-1).tolist() == [0, -1, -1, -1]
    assert found.row("area", "severe")["p"] < 0.001


def test_a_covariate_that_nobody_has_leaves_the_table_empty(tmp_path, sheet):
    found = published(tmp_path, sheet.assign(age=""))
    assert found["t/differences"][ESTIMATES].isna().all(axis=None)
    assert set(found.answer.left_out.values()) == {"no_covariate"}


def test_mixed_devices_are_remarked_on_unless_adjusted_for(tmp_path, sheet):
    sheet["device"] = np.where(sheet.index % 4 < 2, "Cirrus", "Triton")
    assert "differ in device" in published(tmp_path, sheet).answer.groups.cautions[0]
    assert not published(tmp_path, sheet, keys={"covariates": ["Device"]}).answer.groups.cautions


def test_classes_that_were_saved_differently_are_remarked_on(tmp_path, sheet):
    pictures = sheet[["sample"]].assign(width=304, height=304, jpeg_step=1.0, bits=8, layer="")
    pictures = pictures.assign(findings="[]", format=np.where(sheet["eye"] == "OD", "bmp", "png"))
    assert published(tmp_path, sheet, pictures=pictures).answer.groups.cautions == []
    pictures.loc[sheet["label"] == "severe", ["width", "height"]] = 400
    [caution] = published(tmp_path, sheet, pictures=pictures).answer.groups.cautions
    assert caution.startswith("The image size alone tells the classes apart")


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"against": "acuity"}, "row 3: acuity is 'CF', but the task t needs a number"),
        ({"against": "acuty"}, "has no column 'acuty'"),
        ({"against": "age", "classes": GRADES}, "has no classes"),
        ({"adjust_for": ["acuity"]}, "not among the study's `covariates`"),
        ({"where": {"label": "mild"}}, "class none has 0 patient"),
    ],
)
def test_a_faulty_task_is_refused(tmp_path, sheet, task, message):
    sheet["acuity"] = sheet["acuity"].astype(str).mask(sheet.index == 1, "CF")
    with pytest.raises(InputError, match=message):
        published(tmp_path, sheet, **task)
