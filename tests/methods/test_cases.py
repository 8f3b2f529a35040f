"""Real exports in ../shared/cases give their clean pictures' values."""

import pandas as pd
import pytest
from support.places import MODELS

from retinaflow import load_model, measure_image
from retinaflow.framework.pictures import read_corrected
from retinaflow.io.images import read_image
from retinaflow.io.levels import grey_level
from retinaflow.study.samples import Scan


def measured(path, method, **cells):
    [tables, *_] = measure_image(path, method, **cells).values()
    return tables["measurements"].iloc[0], set(tables["flags"]["check"])


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("upside-down", "orientation"),
        ("black-on-white", "inverted"),
        ("false-colour", "false_colour"),
        ("infrared-panel", "frame"),
    ],
)
def test_bscans(cases, name, check):
    path = cases / f"oct/{name}.png"
    values, checks = measured(path, "oct_layers", axial_um=3.87, lateral_um=11.5)
    assert values["retina_mean_um"] == pytest.approx(285, rel=0.02) and check in checks
    assert values[["drusen_mm2", "fluid_mm2", "spots_mm2"]].tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("name", "eye", "check"),
    [
        ("caption", 10309, "frame"),
        ("white-margin", 10301, "frame"),
        ("cross-hair", 10308, "overlay"),
        ("dark-vessels", 10305, "inverted"),
    ],
)
def test_octa_pictures(cases, real_data, name, eye, check):
    clean, _ = measured(real_data / f"octa500-3mm/ILM_OPL/{eye}.png", "octa_rings", fov_mm=3)
    values, checks = measured(cases / f"octa/{name}.png", "octa_rings", fov_mm=3)
    zone, densities = (clean.filter(regex=each).index for each in ("zone_area", "vessel_density$"))
    assert check in checks and len(zone) and len(densities)
    assert values[zone].tolist() == pytest.approx(clean[zone].tolist(), rel=0.03)
    assert values[densities].tolist() == pytest.approx(clean[densities].tolist(), abs=0.02)


def test_a_clock_leaves_the_lesion(cases, tmp_path):
    paths = sorted((cases / "fa-clock").glob("*s.png"))
    times = [int(path.stem[-4:-1]) for path in paths]
    pd.DataFrame({"sample": "eye", "time_s": times, "path": paths}).to_csv(tmp_path / "s.csv")
    applied = load_model(MODELS / "fa_leakage-2.zip").predict(tmp_path / "s.csv")
    drawn = (read_image(cases / "fa-clock/p004_mask.png") > 0).sum()
    assert applied.predictions["area_px"].item() == pytest.approx(drawn, rel=0.1)
    assert "overlay" in set(applied.qc["check"])


def test_twelve_bits_in_sixteen_have_their_own_white(cases):
    picture = read_corrected(Scan(str(cases / "dicom/twelve-bit.dcm"), "", {})).picture
    assert picture.max() / grey_level(picture) == pytest.approx(200, abs=1)
