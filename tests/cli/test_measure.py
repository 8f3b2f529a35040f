"""Scans that come with no sheet: `measure`, `predict` and `measure_image`."""

from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support.places import MODELS

import retinaflow
from retinaflow import parallel
from retinaflow.cli.measure import measure_into
from retinaflow.demo.octa import generate_eye
from retinaflow.errors import InputError
from retinaflow.study.bare import scans_among
from retinaflow.study.config import read_settings

EYES = [generate_eye("healthy", 160, ("superficial",), seed)["superficial"] for seed in range(3)]
BSCAN = MODELS.parent / "recipes/oct_layers.png"


@pytest.fixture(autouse=True)
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scans").mkdir()
    Path("scans/notes.txt").write_text("not a scan")
    for number, eye in enumerate(EYES):
        Image.fromarray(eye).save(f"scans/{number}.png")


def measure(*paths, method="octa_rings", out="out", cores=1, **given):
    measure_into(Path(out), [Path(path) for path in paths], method, given, cores)
    return retinaflow.load_results(out)


def touch(*names):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def test_a_folder_gives_what_python_gives_for_each_file_and_for_its_array():
    found = measure("scans", fov_mm="3", eye="left")
    table = found["measurements"].set_index("sample")
    assert table.filter(like="mm2").notna().any(axis=None)
    assert table.pop("eye").tolist() == ["OS"] * 3
    assert found["dictionary"]["column"].isin(found["measurements"]).all()
    for number, eye in enumerate(EYES):
        for scan in (f"scans/{number}.png", eye, eye.astype(int)):
            [tables] = retinaflow.measure_image(scan, "octa_rings", fov_mm=3, eye="OS").values()
            numbers = tables["measurements"].select_dtypes("number").iloc[0]
            assert table.loc[str(number), numbers.index].tolist() == pytest.approx(
                numbers.tolist(), nan_ok=True
            )


def test_the_overlay_draws_the_zone_where_it_was_measured():
    measured = retinaflow.measure_image("scans/0.png", "octa_rings", fov_mm=3)
    measure("scans/0.png", fov_mm="3")
    assert Path("out/overlays/0.png").read_bytes() == measured._repr_png_()
    drawn = np.array(Image.open(BytesIO(measured._repr_png_())))[:640, :640].astype(int)
    yellow = np.argwhere((drawn[..., 0] > 200) & (drawn[..., 1] > 170) & (drawn[..., 2] < 60))
    runs = next(iter(measured.values()))["masks"].query("structure == 'zone'")
    box = [[runs["top"].min(), runs["x"].min()], [runs["bottom"].max(), runs["x"].max() + 1]]
    assert np.array([yellow.min(0), yellow.max(0)]) * 160 / 640 == pytest.approx(
        np.array(box), abs=1.5
    )


def test_results_do_not_depend_on_the_cores(monkeypatch):
    monkeypatch.setattr(parallel, "WORKER_SECONDS", 1e-6)
    settings = read_settings(["descriptors.lbp_riu2=[[8, 2]]"])
    for cores in (1, 2):
        measure("scans", method="octa_texture", out=str(cores), cores=cores, **settings)
    one, two = ({p.name: p.read_bytes() for p in Path(n).rglob("*.*") if p.is_file()} for n in "12")
    assert one == two
    counts = pd.read_parquet("1/features/lbp_riu2-8-2.parquet").set_index("sample")["counts"]
    assert len(counts["2"]) == 10


def test_a_folder_of_bscans_is_one_volume_and_so_is_a_stack():
    bscan = np.array(Image.open(BSCAN))
    Path("eye.1").mkdir()
    for number in range(3):
        Image.fromarray(bscan).save(f"eye.1/{number}.png")
    found = measure("eye.1", method="oct_layers", axial_um="3,9")
    stack = retinaflow.measure_image(np.stack([bscan] * 3), "oct_layers", axial_um=3.9)["layers"]
    assert found["bscans"]["sample"].tolist() == ["eye.1"] * 3
    assert found["measurements"]["retina_mean_um"][0] == pytest.approx(
        stack["measurements"]["retina_mean_um"][0]
    )


def test_a_damaged_file_is_an_error_that_costs_no_other_scan():
    Path("scans/1.png").write_bytes(b"\x89PNG and no more")
    with pytest.raises(InputError, match=r"scans/1\.png"):
        measure("scans")
    found = retinaflow.load_results("out")
    assert found["measurements"].set_index("sample").notna().any(axis=1).tolist() == [1, 0, 1]
    assert found["qc"].query("severity == 'excluded'")["sample"].tolist() == ["1"]


def test_only_its_own_files_are_replaced_and_its_overlays_are_no_scans():
    measure("scans", out="scans")
    Path("scans/2.png").unlink()
    assert len(measure("scans", out="scans")["measurements"]) == 2
    assert sorted(path.name for path in Path("scans/overlays").iterdir()) == ["0.png", "1.png"]
    Path("scans/measurements.csv").write_text("mine")
    with pytest.raises(InputError, match="did not write it"):
        measure("scans", out="scans")
    assert Path("scans/measurements.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("files", "volumes", "names"),
    [
        (["a/1.png", "a/10.png", "a/2.PNG", "a/.1.png", "a/x.csv"], False, ["1", "2", "10"]),
        (["a/ill/1.png", "a/well/1.png"], False, ["ill_1", "well_1"]),
        (["a/1.jpg", "a/1.png"], False, ["1.jpg", "1.png"]),
        (["a/cube.hdr", "a/cube.img"], False, ["cube"]),
        (["a/p1/1.png", "a/p1/2.png", "a/p2/1.png"], True, ["p1", "p2"]),
        (["a/p1.e2e", "a/p2.vol"], True, ["p1", "p2"]),
    ],
)
def test_samples_are_found_and_named(files, volumes, names):
    touch(*files)
    assert list(scans_among([Path("a"), Path("a/../a")], volumes)) == names


@pytest.mark.parametrize(
    ("path", "given", "words"),
    [
        ("scnas", {}, "no such file"),
        ("scans", {"method": "octa_ring"}, "Write 'octa_rings'"),
        ("scans", {"method": "table"}, "in a sheet"),
        ("scans", {"method": "fa_leakage"}, "time_s"),
        ("scans", {"method": "lesion_finder", "modality": "plain"}, "retinaflow predict"),
        ("scans", {"fov": "3"}, "Write 'fov_mm'"),
        ("scans", {"fov_mm": "3 mm"}, "not a number"),
        ("scans", {"eye": "both"}, "not an eye"),
        ("scans", {"method": "fundus_roi", "mask": "m.png"}, "no file 'm.png'"),
    ],
)
def test_a_fault_is_named_and_nothing_is_written(path, given, words):
    with pytest.raises(InputError, match=words):
        measure(path, **given)
    assert not Path("out").exists()


def test_settings_keep_text_as_typed():
    pairs = ["patient=007", "a.b=1", "a.c = [2, NO]", "mask=x=1: #2.png"]
    expected = {"patient": "007", "a": {"b": "1", "c": ["2", "NO"]}, "mask": "x=1: #2.png"}
    assert read_settings(pairs) == expected
    for pair in ("fov_mm", "=3", "a=[1"):
        with pytest.raises(InputError, match="KEY=VALUE"):
            read_settings([pair])


def test_a_model_predicts_bare_scans_as_it_does_their_sheet():
    model = retinaflow.load_model(MODELS / "oct_layers-2.zip")
    sheet = MODELS / "oct_layers-1.csv"
    cells = pd.read_csv(sheet).drop(columns=["sample", "age", "generated"]).iloc[0].to_dict()
    bare = model.predict(MODELS / cells.pop("path"), **cells).predictions
    assert bare.drop(columns="sample").equals(
        model.predict(sheet).predictions.drop(columns="sample")
    )
    with pytest.raises(InputError, match="one sheet alone"):
        model.predict([sheet, BSCAN])
    with pytest.raises(InputError, match="needs deep and superficial of each eye"):
        retinaflow.load_model(MODELS / "octa_rings-2.zip").predict("scans")
