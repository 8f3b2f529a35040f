"""What a frozen model of format 2 says of sequences with the faults of real ones."""

import numpy as np
import pytest
from support.places import MODELS

from retinaflow import load_model
from retinaflow.demo.angiogram import (
    film,
    generate_background,
    generate_eye,
    with_automatic_gain,
    with_clock,
    with_scar_beside_lesion,
)
from retinaflow.demo.fa import GeneratedVisit, write_study


def angiogram(lesions=1, scars=0, leakage=1.0, change=lambda eye: eye):
    rng = np.random.default_rng(3)
    eye = generate_eye(generate_background(192, rng), rng, lesions, scars)
    return film(change(eye), rng, leakage)


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    plain = angiogram()
    bright = [np.clip(1.9 * frame, 0, 255).astype(np.uint8) for frame in plain.frames]
    few = np.append(plain.times[:7], plain.times[-1])
    angiograms = {
        "plain": plain,
        "clock": with_clock(plain),
        "levelled": with_automatic_gain(angiogram(lesions=0)),
        "scarred": angiogram(scars=1),
        "faint": angiogram(leakage=0.42),
        "fainter": angiogram(leakage=0.15),
        "clear": (clear := angiogram(lesions=0)),
        "clear_with_clock": with_clock(clear),
        "scar_alone": angiogram(lesions=0, scars=1),
        "adjoining": angiogram(change=lambda eye: with_scar_beside_lesion(eye, angle=1)),
        "bright_disc": angiogram(lesions=0, change=lambda eye: eye._replace(disc=2.6 * eye.disc)),
        "one_late": plain._replace(frames=plain.frames[:7] + plain.frames[-1:], times=few),
        "clipped": plain._replace(frames=bright),
    }
    visits = [GeneratedVisit(name, each, {"patient": name}) for name, each in angiograms.items()]
    visits.append(GeneratedVisit("wide", plain, {"patient": "wide", "fov_mm": 35}))
    after = {"patient": "adjoining", "baseline": "adjoining"}
    visits.append(GeneratedVisit("treated", angiograms["adjoining"], after))
    sheet = write_study(tmp_path_factory.mktemp("faults"), visits)
    return load_model(MODELS / "fa_leakage-2.zip").predict(sheet).predictions.set_index("sample")


def test_it_outlines_as_it_did_and_a_clock_changes_nothing(found):
    assert found.loc["plain", "area_px"] == pytest.approx(found.loc["plain", "traced_px"], rel=0.15)
    assert found.loc["plain", "mean_severity"] == pytest.approx(0.912, abs=0.01)
    assert found.loc["clock", "area_px"] == pytest.approx(found.loc["plain", "area_px"], rel=0.05)
    assert found.loc[["plain", "clock"], "doubt"].tolist() == ["", ""]


@pytest.mark.parametrize(
    ("sample", "doubt", "withheld"),
    [
        ("levelled", "automatic gain", "area_px"),
        ("scarred", "staining", "area_px"),
        ("faint", "faint leak", "area_px"),
        ("fainter", "faint leak", "area_px"),
        ("scar_alone", "staining", "area_px"),
        ("adjoining", "staining", "area_px"),
        ("adjoining", "staining", "leakage_speed"),
        ("bright_disc", "staining", "area_px"),
        ("one_late", "few late frames", "area_px"),
        ("clipped", "saturated", "leakage_speed"),
    ],
)
def test_a_doubted_value_is_empty_and_its_cause_is_named(found, sample, doubt, withheld):
    assert found.loc[sample, "doubt"] == doubt
    assert np.isnan(found.loc[sample, withheld])
    assert doubt.replace(" ", "_") in found.loc[sample, "flags"]


def test_a_clear_eye_has_an_area_of_zero_though_its_disc_stains(found):
    for sample in ("clear", "clear_with_clock"):
        assert found.loc[sample, ["status", "area_px", "doubt"]].tolist() == ["no lesion", 0, ""]


def test_no_effect_of_treatment_is_taken_from_an_outline_with_a_stain(found):
    assert found.loc["treated", "follow_up"] == "baseline: staining"


def test_the_camera_is_flagged(found):
    assert "automatic_gain" in found.loc["levelled", "flags"]
    assert found.loc["levelled", "status"] == "not assessable"
    assert "wide_field" in found.loc["wide", "flags"]
    assert np.isnan(found.loc["wide", "area_mm2"])
