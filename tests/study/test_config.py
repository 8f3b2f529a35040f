from pathlib import Path

import pytest
from PIL import Image

from retinaflow.errors import InputError
from retinaflow.pipeline.plan.project import read_project, usable_project
from retinaflow.study.cohort import read_new_sheet
from retinaflow.study.samples import SheetRules
from retinaflow.study.settings import ApplySettings

STUDY = "studies:\n  s:\n    method: octa_texture\n    samples: s.csv\n"
TASK = "    tasks:\n      t: {classes: [no, 007], positive: 007%s}\n"


@pytest.fixture(autouse=True)
def cohort(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = ["sample,patient,eye,label,path,Age,fov_mm"]
    for n in range(12):
        Image.new("L", (32, 32), n).save(f"{n}.png")
        eye, label = ("OD", "OS")[n % 2], ("NO", "007")[n >= 5]
        rows.append(f"e{n},p{n // 2},{eye},{label},{n}.png,{30 + n},3")
    Path("s.csv").write_text("\n".join(rows))


def project(text):
    Path("c.yaml").write_text(text)
    return read_project(["c.yaml"])


def problems(text):
    return [str(problem) for problem in project(text).problems]


def edit_sheet(old, new):
    Path("s.csv").write_text(Path("s.csv").read_text().replace(old, new))


def test_labels_stay_text_and_filters_apply():
    read = project(STUDY + TASK % ", where: {AGE: {max: 40}, fov_mm: 3.0, eye: [right, L]}")
    assert read.problems == []
    (task,) = read.studies[0].tasks
    assert list(task.classes) == ["no", "007"]
    assert (len(task.samples), task.dropped) == (11, {"outside the task's filter": 1})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "holds no settings"),
        ("studies: {}", "line 1 (studies)"),
        ("studies:\n  s: [", "is not valid YAML"),
        ("studies:\n\ts: 1", "c.yaml, line 2"),
        ("a: &a [*a]", "contains itself"),
        (STUDY + "    samples: t.csv", "line 5: 'samples' is given twice"),
        (STUDY + "sead: 1", "line 5 (sead): unknown key. Write 'seed'"),
        (STUDY + "    validation: {fold: 5}", "unknown key. Write 'folds'"),
        (STUDY + "    validation: {folds: two}", "'two' cannot be used"),
        (STUDY + "    validation: {leave_out: site}", "no column 'site'"),
        (STUDY + "    covariates: [aeg]", "Write 'age'"),
        (STUDY + "    exclude: {e99: blurred}", "no sample 'e99'"),
        (STUDY + "    apply: {b: s.csv}", "no model to apply"),
        (STUDY.replace("octa_texture", "texture"), "Write 'octa_texture'"),
        (STUDY.replace("  s:", "  ../s:"), "names a folder"),
        (STUDY.replace("    samples: s.csv\n", ""), "(studies.s.samples): this is missing"),
        (STUDY + "    tasks: {features: {}}", "is taken"),
        (STUDY + "    tasks: {masks: {}}", "is taken"),
        (STUDY + "    tasks: {t: {classes: [NO]}}", "needs classes to tell apart"),
        (STUDY + "    tasks: {t: {classes: [NO, 007]}}", "must name its `positive`"),
        (STUDY + "    tasks: {t: {classes: [NO, 8], positive: 8}}", "has the label '8'"),
        (STUDY + TASK % ", threshold: best", "it is youden"),
        (STUDY + TASK % ", where: {age: {min: 33}}", "class no has 2 patients"),
        (STUDY + TASK % ", where: {age: {mni: 33}}", "Write 'min'"),
        (STUDY + TASK % ", where: {eye: {min: 1}}", "a range needs a number"),
        (STUDY + TASK % ", unit: patient", "row 7: patient p2 has two classes"),
        (STUDY + TASK % "" + "    apply: {b: s.csv}", "same_patients"),
        (STUDY + TASK % "" + "    validation: {test: {age: 99}}", "no sample passes"),
        (STUDY + TASK % "" + "compare: [[s/t, s/u]]", "'s/u' is no STUDY/TASK"),
    ],
)
def test_a_fault_is_named(text, expected):
    assert expected in "\n".join(problems(text))


def test_faults_of_config_sheet_and_files_come_together():
    edit_sheet("e3,p1", "e3,")
    Path("4.png").unlink()
    Path("6.png").write_bytes(Path("6.png").read_bytes()[:45])
    Path("c.yaml").write_text(STUDY + TASK % "" + "sead: 1")
    with pytest.raises(InputError) as raised:
        usable_project(["c.yaml"])
    places = sorted(problem.where.split(":")[0] for problem in raised.value.problems)
    assert places == ["c.yaml, line 7 (sead)", "s.csv, row 5", "s.csv, row 6", "s.csv, row 8"]


def test_a_sheet_to_predict_must_have_every_layer():
    Path("new.csv").write_text("sample,layer,path\na,deep,1.png\na,outer,2.png\nb,deep,3.png")
    with pytest.raises(InputError, match="row 4: sample b lacks outer"):
        read_new_sheet(
            ApplySettings(samples="new.csv"), SheetRules("layer"), ["deep", "outer"], None
        )


def test_an_excluded_sample_may_lack_its_file():
    Path("9.png").unlink()
    assert problems(STUDY + TASK % "" + "    exclude: {e9: lost}") == []


def test_mixed_fields_of_view_are_refused_unless_allowed():
    edit_sheet("41,3", "41,6")
    assert "mixes fields of view (3, 6 mm)" in problems(STUDY + TASK % "")[0]
    assert problems(STUDY + TASK % "" + "    mixed_scale: allow") == []


def test_one_field_at_two_sizes_of_pixel_is_refused(tmp_path, run_workflow):
    for n in range(12):
        Image.effect_noise((32 + 8 * (n == 3),) * 2, 30).save(f"{n}.png")
    printed = run_workflow(tmp_path, STUDY + TASK % "", "--until", "split", fails=True)
    assert "from 75.0 to 93.8 µm a pixel" in printed
