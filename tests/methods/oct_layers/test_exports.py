"""An exported B-scan gives the clean one's values, with its boundaries in its own pixels."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from retinaflow import measure_image
from retinaflow.demo import exports
from retinaflow.demo.oct import generate_eye

EYE = generate_eye(np.random.default_rng(3), "DME", (3, 256, 300))
MARGIN = partial(exports.margin, widths=(30, 11, 7, 20))
# Each trait, and where it moves a point of the clean B-scan.
MOVES = {
    "margin": (MARGIN, lambda x, y: (x + 30, y + 11)),
    "upside down": (exports.together(np.flipud, MARGIN), lambda x, y: (x + 30, 266 - y)),
    "panel": (exports.together(np.invert, exports.panel), lambda x, y: (x + 256, y)),
    "on its side": (np.rot90, lambda x, y: (y, 299 - x)),
}


def measured(folder, trait=np.array, bscans=EYE.bscans[1:2], **cells):
    (volume := folder / str(len(list(folder.iterdir())))).mkdir()
    for number, bscan in enumerate(bscans):
        Image.fromarray(trait(bscan)).save(volume / f"{number}.png")
    [tables] = measure_image(volume, "oct_layers", axial_um=3.9, fov_mm=6, **cells).values()
    return tables


@pytest.mark.parametrize("name", MOVES)
def test_values_are_the_clean_ones_and_coordinates_the_inputs(name, tmp_path):
    trait, move = MOVES[name]
    clean, exported = measured(tmp_path), measured(tmp_path, trait)
    pd.testing.assert_frame_equal(exported["measurements"], clean["measurements"])
    expected = np.column_stack(move(clean["boundaries"]["x"], clean["boundaries"]["y"]))
    slack = 0.5 if name == "on its side" else 1e-3  # x is a whole number
    np.testing.assert_allclose(exported["boundaries"][["x", "y"]], expected, atol=slack)


@pytest.mark.parametrize("name", MOVES)
def test_boundaries_are_supplied_in_the_inputs_pixels(name, tmp_path):
    trait, move = MOVES[name]
    x, y = move(np.arange(300), np.rint(EYE.lines[1, 0]) - 9)
    ilm = pd.DataFrame({"bscan": 0, "boundary": "ILM", "x": x, "y": y})
    ilm.to_csv(file := tmp_path / "ilm.csv", index=False)
    used = measured(tmp_path, trait, boundaries=file)["boundaries"].query("boundary == 'ILM'")
    np.testing.assert_allclose(used[["x", "y"]], ilm[["x", "y"]], atol=0.01)


def test_a_coloured_volume_is_turned_back_to_grey(tmp_path):
    clean, exported = (
        measured(tmp_path, trait, EYE.bscans, bscan_um=500)
        for trait in (np.array, exports.together(exports.false_colour, exports.caption))
    )
    thickness = [each["measurements"]["retina_mean_um"][0] for each in (clean, exported)]
    assert thickness[1] == pytest.approx(thickness[0], rel=0.003)
    assert {"frame", "false_colour"} <= set(exported["flags"]["check"])


def test_columns_in_which_a_wedge_cuts_the_retina_are_not_measured(tmp_path):
    ilm = EYE.lines[1, 0]
    cut = np.flatnonzero(0.5 * 256 * np.arange(300) / 300 > ilm + 3)
    tables = measured(tmp_path, partial(exports.white_wedge, depth=0.5))
    assert len(cut) > 20 and not tables["boundaries"]["x"].isin(cut).any()


def test_columns_under_a_thick_overlay_are_not_measured(tmp_path):
    block = partial(exports.lines, ends=[((0.2, 0.6), (0.26, 0.6))], width=24, colour=exports.CYAN)
    tables = measured(tmp_path, block)
    assert set(range(40, 100)) - set(tables["boundaries"]["x"]) == set(range(60, 79))
    assert "hidden_columns" in set(tables["flags"]["check"])
