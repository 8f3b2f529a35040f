import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from support.biomarkers import eyes_sheet, published

from retinaflow.framework import dictionary
from retinaflow.framework.dictionary import Dictionary, Entry
from retinaflow.report.biomarkers.numbers import interval_text, measure_words, p_text
from retinaflow.report.biomarkers.sections import Differences
from retinaflow.report.biomarkers.visits import visit_sections
from retinaflow.report.blocks import Plot, Table
from retinaflow.report.curves import roc_figure
from retinaflow.report.results import StudyResults

TWO = {"classes": ["none", "severe"]}


def report(folder, sheet, has_scans=True, **task):
    """What the report says of the task, and its tables and figures by name."""
    made = published(folder, sheet, **task)
    told = Differences(StudyResults(made.study, None, {}, [], None), made.found, "t", has_scans)
    sections = [*told.sections(), *visit_sections(made.found)]
    blocks = [block for section in sections for block in section.blocks]
    tables = {b.name: b.frame.set_index(b.frame.columns[0]) for b in blocks if isinstance(b, Table)}
    return told, tables | {b.name: b.figure for b in blocks if isinstance(b, Plot)}


def dots(axes):
    return [line.get_ydata() for line in axes.lines if line.get_marker() == "o"]


def test_numbers_have_the_digits_that_their_spread_warrants():
    assert interval_text(-4.2345, -5.3, -0.0001) == "−4.2 (−5.3 to 0.0)"
    assert interval_text(0.01234, 0.0011, 0.0236) == "0.012 (0.001 to 0.024)"
    assert list(map(p_text, [1e-9, 0.0491, 0.5, np.nan])) == ["<0.001", "0.049", "0.50", "–"]


def test_the_measures_of_one_layer_stand_together():
    titles = ["Density (deep)", "Density (outer)", "Area (deep)"]
    entries = pd.DataFrame(
        {"column": [*"abc"], "title": titles, "unit": ["%", "%", ""], "role": ""}
    )
    expected = ["Density (deep), %", "Area (deep)", "Density (outer), %"]
    assert list(measure_words(entries)["heading"]) == expected


def test_table_two_the_figures_and_the_words_tell_what_the_file_does(tmp_path):
    sheet = eyes_sheet()
    sheet.loc[0, "area"] = np.nan
    told, shown = report(tmp_path, sheet, **TWO)
    row = told.answer.groups.differences.set_index("measurement").loc["density"]
    ill = sheet.loc[sheet["label"] == "severe", "density"]
    table = shown["differences"]
    assert table.columns[1] == "severe (20 eyes of 10 patients)"
    difference = "{:.1f} ({:.1f} to {:.1f})".format(*row[["difference", "low", "high"]])
    expected = [f"{ill.mean():.1f} ({ill.std():.1f})", difference.replace("-", "−"), "<0.001"]
    assert list(table.loc["density"])[1:4] == expected
    assert table.loc["area"].iloc[0].endswith(", n = 19")

    assert list(dots(shown["dots"].axes[1])[1]) == sorted(ill)
    pooled = np.sqrt(sheet[sheet["label"] != "mild"].groupby("label")["density"].var().mean())
    filled = next(line for line in shown["forest"].axes[0].lines if line.get_marker() == "o")
    assert filled.get_xdata() == pytest.approx([row["difference"] / pooled])

    headline = told.headline()
    assert (headline.tally, headline.counts) == ("1 of 2", "40 samples, 40 eyes, 20 patients")
    assert headline.sentences[1] == f"density, severe minus none: {expected[1]}, q < 0.001."
    assert "none as the reference, adjusted for age and sex" in told.methods_text()


def test_many_samples_of_a_patient_are_not_called_eyes(tmp_path):
    sheet = eyes_sheet().drop(columns="eye")
    again = sheet.assign(sample=sheet["sample"] + "b", density=sheet["density"] + 1)
    told, shown = report(tmp_path, pd.concat([sheet, again]), **TWO)
    assert told.counts == "80 samples, 20 patients"
    assert shown["differences"].columns[1] == "severe (40 samples of 10 patients)"
    assert list(shown["cohort"].index[:2]) == ["Patients, n", "Samples, n"]


def test_a_class_has_one_colour_in_the_roc_curve_the_forest_plot_and_the_dots(tmp_path):
    told, shown = report(tmp_path, eyes_sheet(), classes=["none", "severe", "mild"])
    classes = list(told.task.classes)
    scored = pd.DataFrame({"label": classes * 2, "group": range(6), "fold": 0, "repeat": 0})
    scored = scored.assign(predicted=scored["label"], **{f"p_{name}": 1 / 3 for name in classes})
    handles, labels = roc_figure(scored, classes).axes[0].get_legend_handles_labels()
    of_curve = {
        b.split(":")[0]: to_hex(a.get_color()) for a, b in zip(handles, labels, strict=True)
    }
    assert len(set(of_curve.values())) == 3

    strips = [line for line in shown["dots"].axes[0].lines if line.get_marker() == "o"]
    assert [to_hex(line.get_color()) for line in strips] == [
        of_curve[name] for name in ("none", "severe", "mild")
    ]
    handles, labels = shown["forest"].axes[0].get_legend_handles_labels()
    assert labels == ["severe minus none", "mild minus none"]
    assert [to_hex(bar.get_color()[0]) for bar in handles] == [of_curve["severe"], of_curve["mild"]]


def test_roles_say_what_is_tested_shown_and_drawn(tmp_path, monkeypatch):
    roles = {"density": "main", "area": "standard", "none": "main", "acuity": "further"}
    entries = [Entry(name, f"The {name} (deep)", "%", "", role) for name, role in roles.items()]
    entries.append(Entry("age", "Age", "", "", "technical"))
    monkeypatch.setattr(dictionary, "dictionary_of", lambda method: Dictionary(entries))
    sheet = eyes_sheet().assign(none=lambda rows: rows["area"].where(rows["label"] == "mild"))
    keys = {"inputs": [*roles, "age"], "covariates": []}
    told, shown = report(tmp_path, sheet, keys=keys, **TWO)
    table = told.answer.groups.differences.set_index("measurement")
    assert list(table.index) == list(roles)
    assert table[["p", "q"]].count(axis=1).tolist() == [2, 2, 0, 1]
    assert list(shown["differences"].index) == ["The density, %", "The area, %"]
    assert told.headline().sentences[1].endswith(") %, q < 0.001.")
    assert [axes.get_title() for axes in shown["dots"].axes] == ["The density, %"]


def test_a_skewed_measure_gets_its_median_too(tmp_path):
    sheet = eyes_sheet()[::2].assign(area=np.repeat([0, 0, 0, 1, 2, 4, 5, 8, 30, 90], 3))
    _, shown = report(tmp_path, sheet, **TWO)
    assert shown["medians"].to_dict("list") == {"none": ["3 (0 to 7)"], "severe": ["3 (0 to 7)"]}


def test_nothing_is_shown_of_fewer_than_five_patients(tmp_path):
    sheet = eyes_sheet()
    sheet = sheet[(sheet["label"] != "severe") | (sheet["patient"] < "P012")]
    told, shown = report(tmp_path, sheet, ordered=True)
    assert told.answer.groups.differences["p"].notna().all()
    assert set(shown["differences_means"].iloc[:, 2]) == {"–"}
    assert (shown["differences"] == "–").all().tolist() == [False] * 2 + [True] * 4
    assert [len(strip) for strip in dots(shown["dots"].axes[0])] == [20, 20]
    assert sum(map(len, dots(shown["forest"].axes[0]))) == 2
    headline = told.headline()
    assert "so none of severe" in headline.warnings[0]
    assert not any("severe" in text or "grade" in text for text in headline.sentences)


def test_a_sheets_own_cells_are_neither_drawn_nor_counted_out(tmp_path):
    sheet = eyes_sheet().assign(area=lambda rows: (rows["patient"] == "P000").astype(int))
    _, shown = report(tmp_path, sheet, has_scans=False, **TWO)
    assert "dots" not in shown
    assert list(shown["differences"].loc["area"]) == ["–", "0 (0)", "–", "–", "–"]


def test_a_numeric_column_is_drawn_in_parts_of_five_patients_or_more(tmp_path):
    sheet = eyes_sheet(17)[::2].assign(acuity=np.arange(17) / 10)
    told, shown = report(tmp_path, sheet, against="acuity")
    axes = shown["dots"].axes[0]
    assert [len(strip) for strip in dots(axes)] == [5, 6, 6]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["0.20", "0.75", "1.35"]
    assert told.headline().metric == "measures go with acuity"


@pytest.mark.parametrize("cells", [{"age": ""}, {"density": "", "area": 1}, {"sex": "F"}])
def test_a_task_with_little_to_tell_still_has_a_report(tmp_path, cells):
    told, shown = report(tmp_path, eyes_sheet(12).assign(**cells), ordered=True)
    assert told.headline().tally == ("1 of 2" if "sex" in cells else "0 of 0")
    assert "forest" not in shown


def test_changes_and_repeats_of_few_patients_stay_in_their_files(tmp_path):
    first = eyes_sheet().assign(date="2020-01-01")
    for eyes, rows in ((8, 0), (10, 2)):
        again = first[:eyes].assign(sample=first["sample"] + "b", density=first["area"], area=0.3)
        later = again.assign(sample=first["sample"] + "c", date="2021-01-01")
        _, shown = report(tmp_path, pd.concat([first, again, later]), **TWO)
        assert len(shown["mean_changes"]) == len(shown["repeatability"]) == rows
        assert "change_differences" not in shown
