import cv2
import numpy as np
import pytest
from skimage import measure, morphology

from retinaflow.measure.octa.morphometry import fractal_dimension
from retinaflow.measure.octa.skeleton import skeleton_of

Y, X = np.indices((300, 300))
EVERYWHERE = np.ones((300, 300), bool)


@pytest.mark.parametrize("seed", range(5))
def test_the_lines_keep_the_maps_loops_and_lie_on_scikit_images(seed):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(120, 150)), (0, 0), 2)
    vessels = abs(noise) < noise.std() / 2
    skeleton = skeleton_of(vessels, spur=0)
    lines, theirs = skeleton.length > 0, morphology.thin(vessels)
    holes = [measure.label(~np.pad(mask, 1), connectivity=1).max() for mask in (lines, vessels)]
    assert holes[0] == holes[1]
    assert morphology.dilation(theirs, np.ones((3, 3)))[lines].mean() > 0.98
    assert lines.sum() == pytest.approx(theirs.sum(), rel=0.04)
    assert skeleton.length.sum() == pytest.approx(skeleton.arcs.sum(), rel=1e-4)
    assert np.array_equal(skeleton_of(vessels[:, ::-1], spur=0).length[:, ::-1], skeleton.length)


@pytest.mark.parametrize("degrees", [0, 10, 22.5, 45, 70, 112])
def test_a_straight_vessel_has_its_length_at_any_angle(degrees):
    turned = (X - 150 + 1j * (Y - 150)) * np.exp(-1j * np.radians(degrees))
    skeleton = skeleton_of((abs(turned.imag) < 1.6) & (abs(turned.real) < 121))
    assert skeleton.arcs == pytest.approx([240], rel=0.015)
    assert skeleton.chords == pytest.approx(skeleton.arcs, rel=0.01)


def test_a_ring_a_cross_and_a_bump():
    ring = skeleton_of(abs(np.hypot(X - 150, Y - 150) - 50) < 2)
    assert (ring.arcs, ring.chords) == (pytest.approx([100 * np.pi], rel=0.01), [0])
    bump = (abs(X - 40) < 2) & (Y > 100) & (Y < 104)
    cross = skeleton_of((abs(X - 200) < 2) | (abs(Y - 100) < 2) | bump)
    assert abs(cross.branch_points - (200, 100)).max() <= 1
    assert len(cross.branch_points) == 1


def test_fractal_dimensions_that_are_known():
    everywhere = np.ones((1024, 1024), bool)
    down, across = np.indices(everywhere.shape)
    assert fractal_dimension(down == 500, everywhere) == pytest.approx(1)
    assert fractal_dimension(everywhere, everywhere) == pytest.approx(2)
    sierpinski = down & across == 0
    assert fractal_dimension(sierpinski, everywhere) == pytest.approx(np.log2(3), abs=0.04)
    assert np.isnan(fractal_dimension(~EVERYWHERE, EVERYWHERE))
