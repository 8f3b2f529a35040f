"""Whole runs on plain pictures: what is written, that nothing leaks, and the saved model."""

import shutil
from zipfile import ZipFile

import cv2
import numpy as np
import pandas as pd
import pytest
from support.dictionary import undescribed
from support.lesions import dice, mask_in, spotted, true_mask, write_spotted

import retinaflow
from retinaflow.errors import InputError
from retinaflow.io.tables import read_csv

STUDY = {"method": "lesion_finder", "modality": "plain", "samples": "s.csv", "fov_mm": 9.6}
STUDY["validation"] = {"folds": 3}
TRACED = [f"t{patient}-{eye}" for patient in range(6) for eye in "ab"]
# Untraced, but t0's all the same: by its patient, and as another's copy of that picture.
OF_T0 = ["t0-a", "t0-b", "t0-c", "copy-a"]
OTHERS = [f"u{patient}-a" for patient in range(12)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, run_workflow):
    """The study `random` has the same pictures, each with another's mask."""
    folder = tmp_path_factory.mktemp("spots")
    rows = [write_spotted(folder, name, n, 3 * (n != 11)) for n, name in enumerate(TRACED)]
    shuffled = pd.DataFrame(rows)
    shuffled.assign(mask=np.roll(shuffled["mask"], 3)).to_csv(folder / "r.csv", index=False)
    rows += [write_spotted(folder, name, 50, traced=False) for name in OF_T0[2:]]
    rows += [
        write_spotted(folder, name, 100 + n, 5 * (n % 2), traced=False) | {"label": "AB"[n % 2]}
        for n, name in enumerate(OTHERS)
    ]
    pd.DataFrame(rows).to_csv(folder / "s.csv", index=False)
    new = [write_spotted(folder, f"n{n}-a", 200 + n, traced=n < 3) for n in range(4)]
    pd.DataFrame(new).assign(fov_mm=9.6, age=60).to_csv(folder / "new.csv", index=False)
    compared = {"tasks": {"ab": {"classes": ["A", "B"]}}, "apply": {"new": "new.csv"}}
    studies = {"s": STUDY | compared, "random": STUDY | {"samples": "r.csv"}}
    labels = {name: "AB"[n % 2] for n, name in enumerate([*OTHERS, *TRACED[::2], "copy-a"])}
    clinic = pd.DataFrame({"sample": list(labels), "label": list(labels.values())})
    clinic = clinic.assign(patient=clinic["sample"].str[:-2], age=60 + clinic.index // 2)
    clinic.to_csv(folder / "clinic.csv", index=False)
    studies["clinic"] = {"method": "table", "samples": "clinic.csv", "inputs": ["age"]}
    studies["both"] = {"method": "fusion", "sources": ["s", "clinic"], "validation": {"folds": 3}}
    studies["both"]["tasks"] = {"ab": {"classes": ["A", "B"], "positive": "B"}}
    studies["both"]["apply"] = {"new": {"samples": "new.csv"}}
    run_workflow(folder, {"studies": studies})
    return folder


def metrics(task):
    return read_csv(task / "metrics.csv").set_index("metric")["value"]


def masks(folder):
    return pd.read_parquet(folder / "results/s/masks")


def test_the_metrics_are_those_of_the_masks(folder):
    runs, found = masks(folder), metrics(folder / "results/s/lesion")
    outlined = np.stack([mask_in(runs, name) for name in TRACED])
    traced = np.stack([true_mask(folder, name) for name in TRACED])
    assert found["dice"] == pytest.approx(dice(outlined, traced))
    assert found["dice"] > 0.9
    assert found["sensitivity"] == pytest.approx(outlined[traced].mean())
    assert found["precision"] == pytest.approx(traced[outlined].mean())
    assert found["area_bias_mm2"] == pytest.approx((outlined.sum() - traced.sum()) / 12 / 100)
    assert found[["lesions_found", "clear_scans_left_clear"]].tolist() == [1, 1]


def test_untraced_samples_are_measured_and_compared(folder):
    table = read_csv(folder / "results/s/measurements.csv").set_index("sample")
    assert table.loc[OTHERS, "lesion_count"].tolist() == [0, 5] * 6
    true_mm2 = np.array([true_mask(folder, name).sum() / 100 for name in OTHERS])
    assert table.loc[OTHERS, "lesion_area_mm2"].to_numpy() == pytest.approx(true_mm2, rel=0.15)
    assert undescribed("lesion_finder", table.loc[:, "lesion_count":]) == []
    differences = read_csv(folder / "results/s/ab/differences.csv").set_index("measurement")
    assert differences.at["lesion_area_mm2", "difference"] == pytest.approx(
        2 * true_mm2.mean(), rel=0.1
    )


def test_masks_at_random_places_score_no_better_than_chance_and_measure_nothing(folder):
    share = np.mean([true_mask(folder, name) for name in TRACED])
    assert metrics(folder / "results/random/lesion")["dice"] < 3 * 2 * share / (1 + share)
    assert read_csv(folder / "results/random/measurements.csv")["lesion_count"].isna().all()
    assert (read_csv(folder / "results/random/qc.csv")["check"] == "poor_model").sum() == 12
    assert "counts and sizes are empty" in (folder / "results/random/report.html").read_text()


def test_no_tracing_sways_its_own_patient_and_nor_do_cores_batches_or_order(
    folder, run_workflow, tmp_path
):
    shutil.copytree(folder, tmp_path, ignore=shutil.ignore_patterns("results"), dirs_exist_ok=True)
    for name in OF_T0[:2]:
        wide = cv2.dilate(255 * true_mask(folder, name).astype(np.uint8), np.ones((9, 9)))
        cv2.imwrite(str(tmp_path / f"{name}_mask.png"), wide)
    pd.read_csv(folder / "s.csv")[::-1].to_csv(tmp_path / "s.csv", index=False)
    run_workflow(tmp_path, {"studies": {"s": STUDY | {"batch_size": 7}}}, "--cores", "1")
    before, after = (
        read_csv(each / "results/s/pictures.csv").set_index("sample")[["found_px", "uncertainty"]]
        for each in (folder, tmp_path)
    )
    assert before.loc[OF_T0].equals(after.loc[OF_T0])
    assert (before != after).loc[OTHERS[1::2], "uncertainty"].all()


def test_the_model_outlines_alike_in_all_three_ways(folder, tmp_path):
    from retinaflow.cli.predict import predict_into

    task = folder / "results/s/lesion"
    in_python = retinaflow.load_model(task / "model.zip").predict(folder / "new.csv", cores=1)
    predict_into(tmp_path, task / "model.zip", [folder / "new.csv"], {}, 1)
    for saved in (tmp_path, task / "applied/new"):
        assert pd.read_parquet(saved / "masks").equals(in_python.masks)
        areas = read_csv(saved / "predictions.csv")["lesion_area_mm2"]
        assert areas.tolist() == pytest.approx(in_python.predictions["lesion_area_mm2"].tolist())
        outlined = np.stack([mask_in(in_python.masks, f"n{n}-a") for n in range(3)])
        traced = np.stack([true_mask(folder, f"n{n}-a") for n in range(3)])
        assert metrics(saved)["dice"] == pytest.approx(dice(outlined, traced))
    assert dice(mask_in(in_python.masks, "n3-a"), true_mask(folder, "n3-a")) > 0.9
    assert "frozen: Dice 0.9" in (folder / "results/s/report.html").read_text()


def test_the_model_is_the_final_one_and_holds_arrays_and_no_ids(folder):
    model = retinaflow.load_model(path := folder / "results/s/lesion/model.zip")
    applied = model.predict(folder / "u1-a.png", cores=1)
    assert applied.metrics is None
    assert (mask_in(applied.masks, "u1-a") == mask_in(masks(folder), "u1-a")).all()
    with ZipFile(path) as archive:
        assert {name.rpartition(".")[2] for name in archive.namelist()} == {"npy", "json"}
        assert not any(b"t0-" in archive.read(name) for name in archive.namelist())


def test_a_grey_model_takes_grey_saved_as_colour_and_refuses_colour(folder, tmp_path):
    model, grey = retinaflow.load_model(folder / "results/s/lesion/model.zip"), spotted(7)[0]
    cv2.imwrite(str(tmp_path / "grey.png"), np.dstack([grey] * 3))
    cv2.imwrite(str(tmp_path / "colour.png"), np.dstack([grey, grey, grey // 2]))
    assert model.predict(tmp_path / "grey.png", cores=1).predictions.at[0, "lesion_count"] == 3
    with pytest.raises(InputError, match="number of bands"):
        model.predict(tmp_path / "colour.png", cores=1)


def test_a_fusion_leaves_out_everyone_whose_tracings_trained_its_areas(folder):
    results = folder / "results/both"
    assert set(read_csv(results / "ab/folds.csv")["sample"]) == set(OTHERS)
    flags = read_csv(results / "qc.csv").query("check == 'traced'")
    assert set(flags["sample"]) == {*TRACED[::2], "copy-a"}  # the others have no row in the clinic
    auc = read_csv(results / "ab/metrics.csv").query("metric == 'auc'").set_index("protocol")
    assert auc.at["nested", "value"] == auc.at["source_s", "value"] == 1


def test_a_fused_model_outlines_new_pictures_itself_and_knows_the_traced_ones(folder, tmp_path):
    assert set(read_csv(folder / "results/both/ab/applied/new/predictions.csv")["predicted"]) == {
        "B"
    }
    rows = [
        write_spotted(tmp_path, f"m{n}-a", 300 + n, 5 * (n % 2), traced=False) for n in range(4)
    ]
    rows.append(write_spotted(tmp_path, "again-a", 0, traced=False))
    pd.DataFrame(rows).assign(fov_mm=9.6, age=60).to_csv(tmp_path / "m.csv", index=False)
    model = retinaflow.load_model(folder / "results/both/ab/model.zip")
    found = model.predict(tmp_path / "m.csv", cores=1).predictions.set_index("sample")
    assert found["predicted"].drop("again-a").tolist() == list("ABAB")
    assert "in_training" in found.at["again-a", "flags"]
