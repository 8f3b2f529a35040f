from functools import cache, partial

import cv2
import numpy as np
import pytest
from matplotlib import colormaps

from retinaflow.demo import angiogram, exports, fundus, oct, octa
from retinaflow.demo.export_forms import traits
from retinaflow.measure.exports.choices import Box, Overrides
from retinaflow.measure.exports.colour_scales import SCALES
from retinaflow.measure.exports.correction import Correction
from retinaflow.measure.exports.examine import examine
from retinaflow.measure.exports.panels import find_panel

KINDS = ["bscan", "octa", "angiogram"]

# Pixels: a small label, letters on a saturated vessel, and a spoke that runs along one.
INK_LEFT = {"scale bar": 110, "scale bar, JPEG": 110, "scale bar, inverted, panel, caption": 110}
INK_LEFT |= {"writing": 110, "smoothed grid": 200}


@cache
def clean(kind):
    """The pictures of one generated scan."""
    rng = np.random.default_rng(1)
    if kind == "bscan":
        return list(oct.generate_eye(rng, "DME", (3, 400, 512)).bscans)
    if kind == "octa":
        return [octa.generate_eye("dry", seed=1)["superficial"]]
    if kind == "fundus":
        return [fundus.generate_eye(1).colour]
    eye = angiogram.generate_eye(angiogram.generate_background(320, rng), rng)
    return angiogram.film(eye, rng).frames[::3]


def checks(correction):
    return [finding.check for finding in correction.findings]


@pytest.mark.parametrize(
    ("kind", "check", "form"), [(kind, *key) for kind in KINDS for key in traits(kind)]
)
def test_each_trait_is_undone(kind, check, form):
    exported = [traits(kind)[check, form](picture) for picture in clean(kind)]
    correction = examine(exported, kind)
    if form == "jet, JPEG" and kind != "angiogram":  # compression has mixed the speckle's colours
        assert correction.left_out and checks(correction) == ["false_colour"]
        return
    for number, original in enumerate(clean(kind)):
        picture, missing = correction.apply(exported[number], number)
        grey = picture if picture.ndim == 2 else picture.mean(axis=2)
        if kind == "angiogram" and grey.shape != original.shape:
            # A strip of the surround's own shade may pass for it, but adds nothing to the width.
            assert grey.shape[1] == original.shape[1]
            misfit = cv2.matchTemplate(grey.astype(np.uint8), original, cv2.TM_SQDIFF)
            x, y = cv2.minMaxLoc(misfit)[2]
            scan = Box(x, y, x + 320, y + 320)
            assert grey.sum() - scan.of(grey).sum() < 5 * (grey.size - original.size)
            grey, missing, check = scan.of(grey), scan.of(missing), "several"
        assert grey.shape == original.shape
        error = np.abs(grey.astype(float) - original)[~missing]
        assert error.mean() < (9 if "JPEG" in form else 2)
        assert np.count_nonzero(error > 100) < INK_LEFT.get(form, 60)
        assert missing.mean() < 0.08
    assert check == "several" or check in checks(correction)


@pytest.mark.parametrize("seed", range(4))
def test_generated_eyes_pass_untouched(seed):
    rng = np.random.default_rng(seed)
    scans = [("fundus", [fundus.generate_eye(seed).colour])]
    for label in ("normal", "AMD", "DME"):
        bscans = oct.generate_eye(rng, label, (5, 224, 256), 4.5).bscans
        scans += [("bscan", [bscan]) for bscan in bscans]
    for condition in ("healthy", "wet"):
        layers = octa.generate_eye(condition, (320, 200, 128, 64)[seed], seed=rng)
        scans += [("octa", [layer]) for layer in layers.values()]
    eye = angiogram.generate_eye(angiogram.generate_background(160, rng), rng)
    frames = angiogram.film(eye, rng).frames
    scans += [("angiogram", frames), *(("angiogram", [frame]) for frame in frames)]
    for kind, pictures in scans:
        correction = examine(pictures, kind)
        assert not correction.findings and not correction.changes_pixels, kind


@pytest.mark.parametrize(("level", "noise"), [(22, 9), (22, 2), (0, 0)])
def test_the_columns_that_a_blink_spoils_are_no_panel_or_margin(level, noise):
    bscan = clean("bscan")[0].copy()
    bscan[:, 140:] = np.random.default_rng(0).normal(level, noise, bscan[:, 140:].shape).clip(0)
    assert find_panel(bscan, "bscan") == {}


def test_a_slab_with_dark_corners_is_no_angiogram():
    slab = clean("octa")[0]
    radius = np.hypot(*(np.indices(slab.shape) / len(slab) - 0.5))
    shaded = (slab * np.clip(1 - 8 * (radius - 0.45), 0.25, 1)).astype(np.uint8)
    assert not examine([shaded], "octa").findings


def test_new_vessels_in_an_empty_slab_are_not_taken_for_writing():
    for seed in range(24):
        slab = octa.generate_eye("wet", 192, ["outer"], seed)["outer"]
        assert not examine([slab], "octa").findings, seed


@pytest.mark.parametrize("layer", octa.LAYERS[:3])
def test_an_inverted_slab_is_known_even_if_nearly_empty(layer):
    slab = octa.generate_eye("healthy", seed=2)[layer]
    assert (examine([~slab], "octa").apply(~slab).picture == slab).all()


@pytest.mark.parametrize(
    ("real", "expected"),
    [
        (real, expected)
        for real in [*KINDS, "fundus"]
        for expected in [*KINDS, "fundus"]
        if real != expected and (real, expected) != ("angiogram", "fundus")
    ],
)
def test_a_picture_of_another_kind_is_left_out(real, expected):
    correction = examine(clean(real), expected)
    assert correction.left_out and checks(correction) == ["wrong_kind"]
    assert not examine(clean(real), expected, Overrides(kind="right")).left_out


@pytest.mark.parametrize("scale", [scale for scale in SCALES if scale in colormaps])
def test_each_of_matplotlibs_scales_is_turned_back(scale):
    bscan = clean("bscan")[0]
    exported = exports.false_colour(bscan, scale)
    grey = examine([exported], "bscan").apply(exported).picture
    assert np.quantile(np.abs(grey.astype(int) - bscan), 0.98) < 8


def test_an_angiogram_without_its_round_field_is_no_octa():
    for frame in clean("angiogram")[1:-1]:
        assert checks(examine([frame[50:-50, 50:-50] // 2], "octa")) == ["wrong_kind"]


@pytest.mark.parametrize("share", [0.1, 0.2, 0.3, 0.4])
def test_a_choriocapillaris_with_many_flow_deficits_is_no_negative(share):
    rng = np.random.default_rng(0)
    gaps = cv2.GaussianBlur(rng.normal(size=(300, 300)), (0, 0), 3)
    flow = np.where(gaps < np.quantile(gaps, share), 35, 140)
    slab = (flow * rng.normal(1, 0.25, flow.shape)).clip(0, 255).astype(np.uint8)
    assert not examine([slab], "octa").findings


def test_a_line_along_the_retina_is_no_edge_of_a_panel():
    bscan = cv2.add(clean("bscan")[0], 25)
    for y in np.linspace(0.35, 0.7, 15):
        crossed = exports.lines(bscan, [((0, y), (1, y)), ((y, 0), (y, 1))], 2, 200)
        assert examine([crossed], "bscan").box is None, y


def test_a_watermark_over_the_fovea_is_not_measured():
    word = partial(exports.writing, text="DRAFT", at=(0.2, 0.5), size=144, font="DejaVu Sans:bold")
    correction = examine([exports.smoothed(clean("octa")[0], word, opacity=0.35)], "octa")
    assert correction.left_out and checks(correction) == ["overlay"]


def test_a_panel_above_a_steep_bscan_is_cut_off():
    steep = cv2.warpAffine(clean("bscan")[0], np.array([[1, 0, 0], [0.6, 1, -150]]), (512, 400))
    assert examine([exports.panel(steep, "top")], "bscan").box.top == 400


def test_unknown_colours_and_a_covered_scan_are_left_out():
    bscan = clean("bscan")[0]
    coloured = exports.false_colour(bscan, "terrain")
    covered = exports.lines(bscan, [((0.2, 0.6), (0.7, 0.6))], 30, exports.CYAN)
    for picture, cause in ((coloured, "false_colour"), (covered, "overlay")):
        correction = examine([picture], "bscan")
        assert correction.left_out and checks(correction) == [cause]


def test_a_strip_over_a_square_scan_is_missing_and_not_cut_off():
    slab = clean("octa")[0]
    exported = exports.caption(slab[:-30])
    missing = examine([exported], "octa").apply(exported).missing
    assert missing.shape == slab.shape and missing[-30:].all() and not missing[:-30].any()


def test_a_bscan_under_an_octa_picture_is_cut_off():
    slab = clean("octa")[0]
    exported = np.vstack([slab, clean("bscan")[0][120:340, :320]])
    assert examine([exported], "octa").box == Box(0, 0, 320, 320)


def test_twelve_bits_are_inverted_from_their_own_white():
    bscan = clean("bscan")[0].astype(np.uint16) * 16
    exported = exports.margin(clean("bscan")[0], (9, 9, 9, 9)).astype(np.uint16) * 16
    assert (examine([4095 - exported], "bscan").apply(4095 - exported).picture == bscan).all()


def test_each_decision_can_be_overruled():
    bscan = clean("bscan")[0]
    trait = exports.together(exports.cross_hair, np.invert, np.flipud, exports.false_colour)
    exported = exports.caption(trait(bscan))
    untouched = Overrides("whole", "luminance", "normal", "keep", "upright", "right")
    assert not examine([exported], "bscan", untouched).changes_pixels

    forced = Overrides(Box(0, 0, 300, 400), polarity="inverted", orientation="upside_down")
    forced = forced._replace(kind="right", overlays="keep")
    assert (examine([bscan], "bscan", forced).apply(bscan).picture == ~bscan[::-1, :300]).all()


@pytest.mark.parametrize("kind", [*KINDS, "fundus"])
@pytest.mark.parametrize("shape", [(1, 1), (48, 48), (50, 900), (900, 50), (64, 64, 3)])
def test_odd_pictures_raise_nothing(kind, shape):
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 256, shape).astype(np.uint8)
    for picture in (noise, noise * 0, noise | 255, noise // 128 * 255, noise / 255 - 0.5):
        correction = examine([picture], kind)
        assert correction.apply(picture).missing.shape in (correction.inner_shape, shape[1::-1])


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("gap", [0, 8])
def test_two_octa_slabs_side_by_side_are_left_out_until_one_is_chosen(turned, gap):
    slabs = octa.generate_eye("healthy", layers=("superficial", "deep"), seed=2)
    first = exports.margin(slabs["superficial"], (0, 0, gap, 0))
    both = np.hstack([first, slabs["deep"]])
    both = np.ascontiguousarray(both.T) if turned else both
    correction = examine([both], "octa")
    assert correction.left_out and checks(correction) == ["frame"]
    assert not examine([both], "octa", Overrides(box=Box(0, 0, 320, 320))).left_out


def test_a_grey_vitreous_over_a_bright_choroid_is_no_panel():
    depth, rpe = np.arange(448)[:, None], np.linspace(345, 333, 320)
    levels = np.select([depth < 290, depth < rpe, depth < rpe + 8], [75, 130, 230], 180)
    bscan = np.random.default_rng(0).normal(levels, 8).clip(0, 255).astype(np.uint8)
    assert examine([bscan], "bscan").box is None


@pytest.mark.parametrize("font", ["DejaVu Sans", "DejaVu Sans:bold", "DejaVu Serif"])
@pytest.mark.parametrize("level", [0, 140, 180])
def test_grey_and_black_letters_at_the_edge_of_the_zone_are_missing(font, level):
    word = partial(exports.writing, text="Superficial", at=(0.37, 0.39), size=15, font=font)
    slab = clean("octa")[0]
    written, ink = word(slab, colour=level), word(0 * slab) > 127
    missing = examine([written], "octa").apply(written).missing
    assert missing[ink].mean() > 0.75
    assert missing.sum() < 8 * ink.sum()


def test_even_stems_that_clipping_or_enlarging_leaves_are_no_letters():
    slab = clean("octa")[0]
    for picture in (
        cv2.convertScaleAbs(cv2.convertScaleAbs(slab, alpha=1.5), alpha=0.8),
        cv2.resize(slab, None, fx=1.5, fy=1.5, interpolation=cv2.INTER_NEAREST),
        slab // 16 * 16,
    ):
        assert not examine([picture], "octa").findings


@pytest.mark.parametrize("scale", ["jet", "hot", "viridis"])
@pytest.mark.parametrize("power", [0.75, 1.25])
def test_a_scale_with_its_colours_at_other_levels_gives_the_same_greys(scale, power):
    slab = clean("octa")[0]
    colours = colormaps[scale](np.linspace(0, 1, 256))[:, :3]
    places = 255 * np.linspace(0, 1, 256) ** power
    table = np.column_stack([np.interp(places, np.arange(256), each) for each in colours.T])
    exported = np.rint(255 * table).astype(np.uint8)[slab]
    correction = Correction.from_json(examine([exported], "octa").to_json())
    as_named = examine([exported], "octa", Overrides(colours=scale))
    error, named_error = (
        np.abs(each.apply(exported).picture.astype(int) - slab).mean()
        for each in (correction, as_named)
    )
    assert error < named_error / 2 and named_error > 15


@pytest.mark.parametrize("kind", ["angiogram", "fundus"])
@pytest.mark.parametrize("widths", [(40, 40, 40, 40), (60, 8, 25, 90), (50, 0, 50, 0)])
def test_a_black_margin_is_told_from_a_noisy_surround(kind, widths):
    framed = [exports.margin(picture, widths, exports.BLACK) for picture in clean(kind)]
    left, top = widths[:2]
    assert examine(framed, kind).box == Box(left, top, left + 320, top + 320)


@pytest.mark.parametrize("compress", [np.array, exports.jpeg])
@pytest.mark.parametrize(("cut", "beside"), [(0, 0), (30, 70)])
def test_a_black_margin_all_round_a_field_is_cut_off_and_its_surround_is_not(compress, cut, beside):
    inside = np.hypot(*(np.indices((320, 320)) - 159.5)) < 160
    field = (np.maximum(clean("angiogram")[2], 30) * inside)[cut : 320 - cut]
    picture = exports.margin(field, (beside, 0, beside, 0), exports.BLACK)
    assert examine([compress(picture)], "angiogram").box is None
    framed = compress(exports.margin(picture, (45,) * 4, exports.BLACK))
    expected = 45, 45, 45 + picture.shape[1], 45 + len(picture)
    np.testing.assert_allclose(examine([framed], "angiogram").box, expected, atol=2)


def test_writing_on_a_stretched_picture_does_not_move_its_scales_levels():
    stretched = cv2.convertScaleAbs(clean("octa")[0] // 2, alpha=2.3)
    assert not examine([exports.writing(exports.false_colour(stretched))], "octa").levels
