import numpy as np
import pytest
import tifffile

import retinaflow
from retinaflow.demo.oct import generate_eye
from retinaflow.methods.oct_layers.maps import map_figure

SPACING = {"axial_um": 3.9, "lateral_um": 6000 / 128, "bscan_um": 6000 / 9}


@pytest.mark.parametrize(("eye", "right"), [("OD", "nasal"), ("OS", "temporal")])
def test_each_number_is_the_mean_of_the_sector_that_it_is_drawn_in(tmp_path, eye, right):
    bscans = generate_eye(np.random.default_rng(0), shape=(9, 256, 128)).bscans
    tifffile.imwrite(tmp_path / "eye.tif", bscans[:, :, 16:])  # so that the fovea is off centre
    found = retinaflow.measure_image(tmp_path / "eye.tif", "oct_layers", eye=eye, **SPACING)
    found = found["layers"]
    maps, values = found["maps"].astype(float), found["measurements"].iloc[0]
    axes = map_figure(maps, found["map_edges_mm"], found["nasal"].item(), values).axes[0]
    assert axes.get_xlabel().endswith(f"{right} →")

    left, end, bottom, top = axes.images[0].get_extent()
    assert (end - left, top - bottom) == pytest.approx((5.25, 6))
    y, x = np.mgrid[top:bottom:900j, left:end:1120j]
    fine, radius = np.kron(maps[0], np.ones((100, 10))), np.hypot(x, y)
    ring = (radius > 0.5) & (radius < 1.5)
    sectors = {(0, 0): radius < 0.5, (1, 0): ring & (x > abs(y)), (0, 1): ring & (y > abs(x))}
    sectors |= {(-1, 0): ring & (-x > abs(y)), (0, -1): ring & (-y > abs(x))}
    written = {text.get_position(): text.get_text() for text in axes.texts}
    for place, inside in sectors.items():
        assert float(written[place]) == pytest.approx(np.nanmean(fine[inside]), abs=2)
