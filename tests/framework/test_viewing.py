"""Corrections, from the input's pixels to the measurements and back, on generated eyes."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

from retinaflow.demo import fundus, oct, octa
from retinaflow.framework.viewing import view_of
from retinaflow.pipeline.plan.project import usable_project
from retinaflow.study.edits import BoundaryEdit, BrushStroke, Fovea, Outline


@pytest.fixture
def viewer(tmp_path, monkeypatch):
    """From a method, pixels and cells, a function from drawings to the view."""
    monkeypatch.chdir(tmp_path)

    def open_scan(method, pixels, **cells):
        if method == "oct_layers" and pixels.ndim == 3:
            tifffile.imwrite(path := "scan.tif", pixels, photometric="minisblack")
        else:
            Image.fromarray(pixels).save(path := "scan.png")
        row = {"sample": "a", "patient": "a", "path": path, **cells}
        pd.DataFrame([row]).to_csv("samples.csv", index=False)
        Path("c.yaml").write_text(f"studies: {{s: {{method: {method}, samples: samples.csv}}}}")
        [chosen] = usable_project(["c.yaml"]).methods
        [sample] = chosen.study.samples
        return lambda *drawings: view_of(chosen, replace(sample, drawings=drawings), tmp_path)

    return open_scan


@pytest.fixture(scope="module")
def eye():
    return oct.generate_eye(np.random.default_rng(1), "normal", (7, 224, 192), 4.5)


def rows(picture, name):
    return np.fmin(picture.lines[name][:, 1], picture.guesses[name][:, 1])


@pytest.mark.parametrize("orientation", ["upright", "upside_down", "vitreous_left"])
def test_a_boundary_lands_where_it_was_drawn_however_the_scan_was_saved(viewer, eye, orientation):
    turn = {"upright": np.array, "upside_down": np.flipud, "vitreous_left": np.rot90}[orientation]
    saved = np.pad(turn(eye.bscans[0]), ((30, 5), (17, 9)), constant_values=255)
    box = f"17 30 {saved.shape[1] - 9} {saved.shape[0] - 5}"
    view = viewer("oct_layers", saved, picture_box=box, picture_orientation=orientation)
    points = view().pictures[0].lines["ILM"][[50, 80, 110]]
    points += {"upright": (0, -6), "upside_down": (0, 6), "vitreous_left": (-6, 0)}[orientation]
    [after] = view(BoundaryEdit(picture="0", name="ILM", points=points.tolist())).pictures
    assert after.lines["ILM"][[50, 80, 110]] == pytest.approx(points, abs=0.01)
    assert after.pixels.shape == saved.shape


def test_seven_points_in_a_file_mean_what_they_do_in_the_page(viewer, eye):
    before = rows(viewer("oct_layers", eye.bscans[0])().pictures[0], "ILM")
    points = [(x + 0.3, float(before[x] - 8)) for x in range(30, 151, 20)]
    edit = BoundaryEdit(picture="0", name="ILM", points=points)
    drawn = rows(viewer("oct_layers", eye.bscans[0])(edit).pictures[0], "ILM")
    table = pd.DataFrame(points, columns=["x", "y"]).assign(bscan=0, boundary="ILM")
    table.to_csv("points.csv", index=False)
    filed = rows(viewer("oct_layers", eye.bscans[0], boundaries="points.csv")().pictures[0], "ILM")
    assert filed == pytest.approx(drawn, abs=0.01, nan_ok=True)
    assert filed[30:151] == pytest.approx(before[30:151] - 8, abs=1.5)


def test_painted_fluid_is_measured_and_erased_retina_is_not(viewer, eye):
    view = viewer("oct_layers", eye.bscans[0], axial_um=4.5, lateral_um=30)
    y = float(rows(view().pictures[0], "OPL-ONL")[96])
    stroke = {"picture": "0", "points": [(96, y)], "radius": (10, 8)}
    painted = BrushStroke(kind="paint", name="fluid", **stroke)
    assert view(painted).values["fluid_mm2"] == pytest.approx(np.pi * 0.3 * 0.036, rel=0.05)
    assert view(painted, BrushStroke(kind="erase", name="fluid", **stroke)).values["fluid_mm2"] == 0
    erased = BrushStroke(kind="erase", name="retina", **stroke)
    assert np.isnan(rows(view(erased).pictures[0], "BM")[88:105]).all()
    again = view(erased, BrushStroke(kind="paint", name="retina", **stroke))
    assert again.values["retina_mean_um"] == view().values["retina_mean_um"]


def test_the_grid_follows_the_fovea_that_was_placed(viewer):
    eye = oct.generate_eye(np.random.default_rng(1), "normal", (9, 224, 192), 4.5)
    view = viewer("oct_layers", eye.bscans, eye="OD", **eye.spacing._asdict())
    found, moved = view(), view(Fovea(picture="1", name="fovea", points=[(150, 90)]))
    assert (moved.first, moved.pictures[1].fovea[0]) == (1, 150)
    expected = [150.5 * eye.spacing.lateral_um / 1000, 1.5 * eye.spacing.bscan_um / 1000]
    assert moved.map.centre_mm == pytest.approx(expected)
    assert moved.values["etdrs_centre_um"] > found.values["etdrs_centre_um"] + 10


def test_a_zone_and_a_fovea_are_placed_in_the_pixels_of_a_framed_angiogram(viewer):
    saved = np.pad(octa.traced_eye("normal", 0, 200)[0], ((40, 0), (20, 0)))
    view = viewer("octa_rings", saved, fov_mm=3, picture_box="20 40 220 240", layer="deep")
    square = [(100, 120), (140, 120), (140, 160), (100, 160)]
    outlined = view(Outline(picture="deep", name="zone", points=square))
    assert outlined.values["deep_zone_area_mm2"] == pytest.approx(0.36)
    assert outlined.pictures[0].fovea == pytest.approx([120, 140], abs=0.5)
    [moved] = view(Fovea(picture="deep", name="fovea", points=[(110, 150)])).pictures
    assert moved.circles["rings"][0, :2] == pytest.approx([110, 150])


def test_a_crop_is_offered_only_where_it_would_be_used(viewer):
    colour = fundus.generate_eye(0).colour
    assert viewer("fundus_roi", colour)().pictures[0].can_crop
    assert not viewer("fundus_roi", colour[..., 1])().pictures[0].can_crop
