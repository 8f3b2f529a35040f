import json
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support.dictionary import undescribed
from support.places import MODELS

import retinaflow
from retinaflow.demo.oct import generate_eye, write_study
from retinaflow.errors import InputError
from retinaflow.methods.oct_layers.extractors import LayerFeatures
from retinaflow.methods.oct_layers.names import FEATURES, LESIONS, UNIT
from retinaflow.methods.oct_layers.supplied import read_boundaries

RECIPES = MODELS.parent / "recipes"
CONFIG = """
studies:
  oct:
    method: oct_layers
    samples: samples.csv
    batch_size: 64
    features: extended
    tasks:
      diagnosis: {classes: [normal, AMD, DME]}
    validation: {folds: 3}
    selection: {top: 8}
    trees: 10
    published: {folds: 4, repeats: 2}
    apply: {again: again.csv}
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory, run_workflow):
    folder = tmp_path_factory.mktemp("oct")
    write_study(folder, patients=4, shape=(3, 200, 128))
    sheet = pd.read_csv(folder / "samples.csv")
    Image.fromarray(np.random.default_rng(0).integers(0, 99, (200, 128), np.uint8)).save(
        folder / "noise.png"
    )
    sheet.loc[len(sheet)] = sheet.loc[0].to_dict() | {
        "sample": "noise",
        "patient": "n",
        "path": "noise.png",
    }
    sheet.to_csv(folder / "samples.csv", index=False)
    sheet[:3].assign(patient=list("abc")).to_csv(folder / "again.csv", index=False)
    run_workflow(folder, CONFIG)
    return folder


@pytest.fixture
def scan(tmp_path):
    """Measures a generated B-scan with the given cells of the sheet."""
    Image.fromarray(generate_eye(np.random.default_rng(0), shape=(1, 256, 256)).bscans[0]).save(
        tmp_path / "eye.png"
    )

    def measured(eye="", **cells):
        (path := tmp_path / "007.png").write_bytes((tmp_path / "eye.png").read_bytes())
        return retinaflow.measure_image(path, "oct_layers", eye=eye, **cells)["layers"]

    return measured


def test_outputs(study):
    results = study / "results/oct"
    boundaries = pd.read_parquet(results / "boundaries")
    assert list(boundaries) == ["sample", "bscan", "boundary", "x", "y", "confidence"]
    assert boundaries["sample"].nunique() == boundaries["boundary"].nunique() == 12
    measured = pd.read_csv(results / "measurements.csv")
    assert {UNIT.sub("", name) for name in measured} >= set(FEATURES["extended"])
    assert undescribed("oct_layers", measured.loc[:, "bscans":].columns) == []
    flags = pd.read_csv(results / "qc.csv").query("severity == 'excluded'")
    assert flags[["sample", "check"]].to_numpy().tolist() == [["noise", "no_retina"]]
    assert len(pd.read_csv(results / "bscans.csv")) == 12 * 3 + 1
    assert len(pd.read_csv(results / "diagnosis/predictions.csv")) == 12
    assert set(pd.read_csv(results / "diagnosis/metrics.csv")["protocol"]) == {
        "nested",
        "published",
    }
    page = (results / "report.html").read_text("utf-8")
    assert all(
        text in page for text in ("table 3", "2 × 4-fold", "ETDRS grid", "magenta", "a guess")
    )
    assert "eye000" not in page
    listed = pd.read_csv(results / "tables/qc.csv")["severity"]
    assert listed.iloc[0] == "excluded" and listed.iloc[-1] == "note"


def test_the_saved_model_predicts_as_apply_does_and_refuses_other_units(study):
    task = study / "results/oct/diagnosis"
    model = retinaflow.load_model(task / "model.zip")
    applied = pd.read_csv(task / "applied/again/predictions.csv").filter(like="p_")
    assert np.allclose(
        model.predict(study / "again.csv").predictions[list(applied)], applied, atol=1e-5
    )

    sheet = pd.read_csv(study / "again.csv")
    sheet.drop(columns="axial_um").to_csv(study / "pixels.csv", index=False)
    with pytest.raises(InputError, match="lesions in px2, but the model learnt from lengths in um"):
        model.predict(study / "pixels.csv")
    sheet.assign(bscan_um=[500, 500, None]).to_csv(study / "mixed.csv", index=False)
    with pytest.raises(InputError, match=r"eye002: has .* lesions in mm2, but eye000 has .* mm3"):
        model.predict(study / "mixed.csv")


def test_a_model_of_the_first_recipe_opens_and_asks_to_be_refitted():
    model = retinaflow.load_model(MODELS / "oct_layers-1.zip")
    assert sorted(model.card.classes) == ["AMD", "DME", "normal"]
    with pytest.raises(InputError, match="Refit it"):
        model.predict(MODELS / "oct_layers-1.csv")


def test_a_model_of_format_2_still_predicts_the_same():
    found = retinaflow.load_model(MODELS / "oct_layers-2.zip").predict(MODELS / "oct_layers-1.csv")
    for name, expected in json.loads((MODELS / "oct_layers-2.json").read_text()).items():
        assert found.predictions[name].tolist() == pytest.approx(expected, abs=0.02)


def test_values_do_not_change_unless_the_recipes_version_does():
    """If this fails, raise `LayerFeatures.version` and freeze the new values under its number."""
    frozen = pd.read_csv(RECIPES / f"oct_layers-{LayerFeatures.version}.csv", index_col=0)["value"]
    found = retinaflow.measure_image(
        RECIPES / "oct_layers.png", "oct_layers", axial_um=3.9, fov_mm=6
    )
    assert found["layers"]["features"].iloc[0].to_dict() == pytest.approx(
        frozen.to_dict(), rel=0.005, abs=5e-4, nan_ok=True
    )


def test_masks_add_up_to_the_measurements_and_empty_values_have_a_cause():
    found = retinaflow.measure_image(
        RECIPES / "oct_layers.png", "oct_layers", axial_um=3.9, fov_mm=6
    )
    masks, values = found["layers"]["masks"], found["layers"]["features"].iloc[0]
    pixels = (masks["bottom"] - masks["top"]).groupby(masks["structure"]).sum()
    assert set(pixels.index) == set(LESIONS) and set(masks["picture"]) == {"0"}
    for name, count in pixels.items():
        assert values[f"{name}_mm2"] == pytest.approx(count * 3.9 * 6000 / 256 / 1e6)
    causes = " ".join(found["layers"]["flags"].query("check != 'sectors'")["message"])
    assert values.isna().any()
    assert set(values.index[values.isna()]) == set(re.findall(r"\w+_\w+", causes))


def test_a_scan_past_trust_is_excluded_and_has_no_values(tmp_path):
    rng = np.random.default_rng(0)
    bscan = generate_eye(rng, shape=(1, 256, 256)).bscans[0]
    bscan[:, 70:] = rng.normal(22, 9, (256, 186)).clip(0)  # a blink
    Image.fromarray(bscan).save(tmp_path / "eye.png")
    found = retinaflow.measure_image(tmp_path / "eye.png", "oct_layers")["layers"]
    assert found["flags"].query("severity == 'excluded'")["check"].tolist() == ["past_trust"]
    assert "features" not in found and "masks" not in found


def test_our_boundaries_given_back_measure_the_same_and_corrections_count(scan, tmp_path):
    ours = scan(axial_um=3.9, fov_mm=6)
    table = ours["boundaries"].assign(sample="007")
    table.to_csv(tmp_path / "same.csv", index=False)
    same = scan(axial_um=3.9, fov_mm=6, boundaries=tmp_path / "same.csv")
    pd.testing.assert_frame_equal(
        same["boundaries"], ours["boundaries"].assign(confidence=np.float32(1))
    )
    assert "drusen_mm2" in same["features"]

    table.query("boundary == 'BM'").eval("y = y + 2").to_parquet(tmp_path / "lower.parquet")
    lower = scan(axial_um=3.9, fov_mm=6, boundaries=tmp_path / "lower.parquet")
    gain = (lower["features"] - ours["features"])["retina_mean_um"].item()
    assert gain == pytest.approx(2 * 3.9, abs=0.1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2", "is not a table"),
        ("bscan,boundary,x,y\n0,ILMM,1,2", "Write 'ILM'"),
        ("bscan,boundary,x,y\n1,ILM,1,2", "bscan outside"),
        ("bscan,boundary,x,y\n0,ILM,1,top", "row 2: y is 'top'"),
        ("bscan,boundary,x,y\n0,ILM,1,900", "y outside"),
        ("bscan,boundary,x,y\n0,ILM,1,9\n0,ILM,1,8", "twice"),
        ("bscan,boundary,x,y\n0,ILM,1,90\n0,BM,1,8", "below its BM"),
        ("sample,bscan,boundary,x,y\n7,0,ILM,1,2", "no rows of this sample"),
    ],
)
def test_bad_boundaries_are_refused(scan, tmp_path, text, message):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        scan(boundaries=tmp_path / "bad.csv")


def test_boundaries_are_read_as_a_spreadsheet_saved_them(tmp_path):
    (path := tmp_path / "b.csv").write_text(
        "Corrected\n\nBscan;Boundary;X;Y\n0;ilm;1;9,5\n0;BM;2;\n"
    )
    given = read_boundaries(str(path), "any", (1, 50, 3))
    assert (given[0, 0, 1], given[0, -1, 2], np.isnan(given).sum()) == (9.5, np.inf, 34)


def test_a_spacing_in_millimetres_is_refused(scan):
    with pytest.raises(InputError, match="micrometres"):
        scan(axial_um=0.0039)
