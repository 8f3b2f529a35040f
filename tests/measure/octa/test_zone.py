import numpy as np
import pandas as pd
import pytest
from scipy.special import ellipe
from skimage.draw import polygon2mask

from retinaflow.demo.octa import generate_eye, spoil, traced_eye
from retinaflow.io.images import read_grey
from retinaflow.measure.octa.vessels import resample, trace, trace_layers
from retinaflow.measure.octa.zone import ONTO_WALL, zone_mask

Y, X = np.indices((300, 300))


def zone_of(image):
    return trace(resample(image, (300, 300))).zone


def dice(zone, truth):
    found = zone_mask((zone.outline + 0.5) * len(truth) / 300 - 0.5, truth.shape)
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


@pytest.mark.parametrize(("wide", "tall"), [(30, 30), (60, 25)])
def test_area_and_circularity_of_an_ellipse(wide, tall):
    outside = np.hypot((X - 150) / wide, (Y - 150) / tall) > 1
    zone = zone_of(20 + outside * np.random.default_rng(0).gamma(4, 25, X.shape))
    wide, tall = wide + ONTO_WALL, tall + ONTO_WALL
    area, perimeter = np.pi * wide * tall, 4 * wide * ellipe(1 - (tall / wide) ** 2)
    assert zone.area == pytest.approx(area, rel=0.04)
    assert zone.circularity == pytest.approx(4 * np.pi * area / perimeter**2, abs=0.04)


@pytest.mark.parametrize(("bays", "depth"), [(5, 0.25), (9, 0.15)])
def test_perimeter_and_acircularity_of_a_zone_with_bays(bays, depth):
    def edge(angle):
        return 35 * (1 + depth * np.cos(bays * angle))

    outside = np.hypot(X - 150, Y - 150) > edge(np.arctan2(Y - 150, X - 150))
    zone = zone_of(20 + outside * np.random.default_rng(0).gamma(4, 25, X.shape))
    angles = np.linspace(0, 2 * np.pi, 1000)
    perimeter = abs(np.diff(edge(angles) * np.exp(1j * angles))).sum()
    acircularity = perimeter / np.sqrt(4 * np.pi * (~outside).sum())
    assert zone.perimeter == pytest.approx(perimeter, rel=0.07)
    assert zone.circularity**-0.5 == pytest.approx(acircularity, rel=0.08)


@pytest.mark.parametrize("seed", range(4))
def test_the_zone_does_not_leak_through_a_break_in_its_arcade(seed):
    image, truth = traced_eye("normal", seed, broken_arcade=True)
    assert dice(zone_of(image), truth) > 0.9


@pytest.mark.parametrize("seed", range(4))
def test_the_zone_of_a_diseased_eye_holds_under_a_mirror_and_a_noisy_fovea(seed):
    image, truth = traced_eye("moderate", seed)
    zone = zone_of(image)
    assert dice(zone, truth) > 0.93
    for other in (image[:, ::-1], spoil(image, "noisy fovea")):
        assert zone_of(other).area == pytest.approx(zone.area, rel=0.03)


def test_there_is_no_zone_without_a_fovea_or_where_much_of_its_edge_is_hidden():
    image, _ = traced_eye("normal")
    assert trace(image[:100].astype(np.float32)).zone is None
    for layer in generate_eye("healthy", layers=["outer", "choriocapillaris"]).values():
        assert zone_of(layer) is None
    assert trace(np.where(Y > 150, np.float32(np.nan), image)).zone is None


@pytest.mark.parametrize("seed", range(4))
def test_the_retinal_layers_have_the_zone_whatever_the_others_show(seed):
    def have_zones(condition):
        layers = generate_eye(condition, seed=seed).values()
        networks = trace_layers([resample(layer, (300, 300)) for layer in layers])
        return [network.zone is not None for network in networks]

    assert have_zones("healthy") == [True, True, False, False]
    assert have_zones("wet")[:3] == [True, True, False]


def test_an_outline_is_filled_as_scikit_image_fills_it_even_past_the_edge():
    angles = np.linspace(0, 2 * np.pi, 50, endpoint=False)
    outline = np.column_stack([10.3 + 25 * np.cos(angles), 30.6 + 14 * np.sin(angles)])
    expected = polygon2mask((40, 60), outline[:, ::-1])
    assert (zone_mask(outline, (40, 60)) ^ expected).sum() <= 0.01 * expected.sum()


def test_real_zones_agree_with_their_tracings(real_data):
    folder = real_data / "octa-faz"
    sheet = pd.read_csv(folder / "samples.csv")
    sheet["dice"] = [
        dice(zone_of(read_grey(folder / row.path)), read_grey(folder / row.traced) > 127)
        for row in sheet.itertuples()
    ]
    means = sheet.groupby("slab")["dice"].mean()
    assert means["superficial"] > 0.94
    assert means["deep"] > 0.86
