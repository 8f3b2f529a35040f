"""A section as a device shows it: with vessels, a choroid, shadows, speckle and a grey curve."""

from collections.abc import Collection
from typing import NamedTuple

import cv2
import numpy as np

from retinaflow.demo.bscan import anatomy, diseases, mimics
from retinaflow.demo.bscan.canvas import Canvas
from retinaflow.demo.bscan.cysts import paint_cysts
from retinaflow.measure.oct.filters import blur
from retinaflow.measure.oct.tissues import Tissue

# The traits that change the anatomy, in the order in which they build on each other.
CHANGES = {
    "drusen": diseases.add_drusen,
    "pseudodrusen": diseases.add_pseudodrusen,
    "detachment": diseases.add_detachment,
    "atrophy": diseases.add_atrophy,
    "subretinal_material": diseases.add_subretinal_material,
    "subretinal_fluid": diseases.add_subretinal_fluid,
    "oedema": diseases.add_swelling,
    "solid_swelling": mimics.add_solid_swelling,
    "traction": diseases.add_traction,
    "steep": anatomy.add_steep_slope,
    "arcade": mimics.add_arcade,
    "disc": anatomy.add_disc,
}
# The traits that are painted on those bands.
DETAILS = {
    "thin_choroid": mimics.paint_thin_choroid,
    "solid_swelling": mimics.paint_henle_fibres,
    "thick_membrane": mimics.paint_thick_membrane,
}
TRAITS = (*CHANGES | DETAILS, "exudates", "hyaloid", "weak_signal", "dropouts", "padding")
# The tissue of the vitreous, of each band, and of what lies under BM.
TISSUE_OF_BAND = np.array(
    [
        *(Tissue.VITREOUS, Tissue.RNFL, Tissue.GCL_AND_IPL, Tissue.GCL_AND_IPL),
        *(Tissue.INL, Tissue.OPL, *[Tissue.ONL] * 4, *[Tissue.PHOTORECEPTORS] * 3),
        *(Tissue.SUBRETINAL_FLUID, Tissue.SUBRETINAL_MATERIAL, Tissue.RPE, Tissue.UNDER_RPE),
        Tissue.CHOROID,
    ],
    np.uint8,
)


class GeneratedScan(NamedTuple):
    bscan: np.ndarray  # (row, column) of uint8
    tissue: np.ndarray  # (row, column): each pixel's `Tissue`
    fluid: np.ndarray  # (row, column) of bool: intraretinal fluid


def generate_bscan(
    rng: np.random.Generator,
    traits: Collection[str] = (),
    shape: tuple[int, int] = (320, 256),
    axial_um: float = 3.9,
    lateral_um: float = 24.0,
) -> GeneratedScan:
    """One B-scan of a random eye on a random device, with some of `TRAITS`."""
    section = anatomy.healthy_section(rng, shape[1], lateral_um)
    for trait, change in CHANGES.items():
        if trait in traits:
            change(section)
    canvas = Canvas(section, shape[0], axial_um)
    _paint_choroid(canvas)
    _paint_vitreous(canvas, "hyaloid" in traits, "traction" in traits)
    for trait, paint in DETAILS.items():
        if trait in traits:
            paint(canvas)
    fluid = paint_cysts(canvas) if "oedema" in traits else np.zeros(shape, bool)
    _paint_vessels(canvas)
    if "arcade" in traits:
        mimics.paint_great_vessels(canvas)
    if "exudates" in traits:
        fluid &= ~_paint_exudates(canvas)

    # Bruch's membrane is the floor of the RPE, and of the space under a lifted one.
    lines = np.delete(canvas.lines, anatomy.BRUCH, axis=0)
    lines[-2] = lines[-1] - section.thickness[anatomy.UNDER_RPE] / axial_um
    tissue = TISSUE_OF_BAND[canvas.count_above(lines)]
    tissue[section.disc & (tissue != Tissue.VITREOUS)] = Tissue.OTHER
    signal = _signal(section, "weak_signal" in traits)
    bscan = _display(canvas, signal, "dropouts" in traits)
    blank = np.broadcast_to(signal < 0.1, shape)
    if "padding" in traits:
        blank = blank | _pad(rng, bscan)
    tissue[blank & (blank.all(axis=0) | (tissue != Tissue.CHOROID))] = Tissue.VITREOUS
    return GeneratedScan(bscan, tissue, fluid & ~blank & ~section.disc)


def _paint_choroid(canvas: Canvas) -> None:
    """Capillaries, then dark vessels that widen with depth, then the sclera."""
    section, between = canvas.section, canvas.section.rng.uniform
    depth = canvas.depth_under(anatomy.BANDS)
    thickness = np.exp(between(np.log(45), np.log(420))) * (1 + 0.2 * section.waves(800))
    share = np.clip(depth / thickness.clip(25).astype(np.float32), 0, 2)
    small, large = canvas.texture(between(12, 25), 45), canvas.texture(between(30, 80), 130)
    vessels = np.clip(small * (1 - share).clip(0.2) + large * share + between(0, 1), -0.4, 1)
    capillaries = (between(8, 45) * (1 + 0.25 * section.waves(350))).astype(np.float32)
    vessels *= np.clip((depth - capillaries) / between(8, 40), 0, 1)
    vessels *= np.clip(4 - 3.3 * share, 0, 1)
    choroid = between(0.35, 0.88) * (1 - between(0, 0.8) * vessels)
    choroid *= 1 - between(-0.15, 0.35) * np.exp(-np.square(depth / 18))
    choroid *= np.exp(-((depth.clip(0) / between(130, 520)) ** between(1, 2)))
    choroid *= section.choroid_light.astype(np.float32)
    canvas.image += np.minimum(choroid, 1) * np.clip(depth / canvas.axial_um + 0.5, 0, 1)

    if section.thickness[anatomy.UNDER_RPE].any():  # what a lifted RPE covers is uneven and shaded
        under = canvas.depth_under(anatomy.UNDER_RPE)
        content = np.exp(-under.clip(0) / np.exp(between(np.log(150), np.log(2500))))
        content *= 1 + between(0, 0.2) * canvas.texture(between(10, 30), between(50, 300))
        clefts = np.clip(canvas.texture(between(40, 120), 500) - between(0, 2), 0, 1)
        content *= 1 - clefts * np.clip(under / 40 - 1, 0, 1)
        canvas.image *= np.where((under > 0) & (depth < -4), content, 1)


def _paint_vitreous(canvas: Canvas, hyaloid: bool, membrane: bool) -> None:
    section, rng = canvas.section, canvas.section.rng
    between, surface = rng.uniform, canvas.lines[anatomy.RNFL]
    vitreous = canvas.rows < surface
    if rng.random() < 0.45:  # the gel scatters a little, except in its pockets
        haze = canvas.texture(between(80, 500), 1500) * between(0.2, 4) + between(0, 1)
        canvas.image += between(0, 0.27) * np.clip(haze, 0, 1) * vitreous
    if rng.random() < 0.4:  # the reflex of the surface
        canvas.stroke(surface + 1, 8, between(0, 0.35) * (1 + 0.5 * section.waves(400)))
    if rng.random() < 0.08:  # a line that the device leaves along the top
        canvas.stroke(np.full_like(surface, between(0, 8)), between(8, 35), between(0.3, 1))
    if membrane:
        taut = section.smooth(surface, 200) - between(0, 14) / canvas.axial_um
        canvas.stroke(np.minimum(taut, surface), between(6, 13), between(0.3, 0.9))
    for _ in range(rng.integers(1, 3) if hyaloid else 0):
        gap = np.exp(between(np.log(25), np.log(500))) / canvas.axial_um
        gap *= 0.6 * section.waves(between(1000, 3000)) + between(0, 1.5)
        line = np.minimum(section.smooth(surface, between(200, 900)) - gap, surface)
        level = between(0.12, 0.9) * np.clip(1 + 0.4 * section.waves(400), 0, 1.3)
        canvas.stroke(line, 6 + rng.exponential(10), level * (line < surface - 1))
    if hyaloid and rng.random() < 0.3:  # floaters, cells or blood
        cloud = canvas.texture(250, 700) + canvas.texture(between(12, 40), 60) - between(1.5, 3.5)
        canvas.image += between(0.3, 0.9) * np.clip(cloud, 0, 1) * vitreous


def _paint_vessels(canvas: Canvas) -> None:
    section, rng = canvas.section, canvas.section.rng
    for column in rng.integers(len(section.x), size=rng.integers(9)):
        if section.pit[column] < 0.2:
            radius = 12 + rng.exponential(9 + 0.2 * section.thickness[anatomy.RNFL, column])
            row = canvas.lines[anatomy.GCL, column] + rng.uniform(0, 20) / canvas.axial_um
            canvas.blob(row, column, min(0.7 * radius, 30), radius, rng.uniform(0.55, 1))
            canvas.shadow(row + radius / canvas.axial_um, column, radius, rng.uniform(0.15, 0.8))


def _paint_exudates(canvas: Canvas) -> np.ndarray:
    """Bright foci, single or in clumps that cast shadows. Returns their mask."""
    section, rng = canvas.section, canvas.section.rng
    before = canvas.image.copy()
    for _ in range(rng.integers(1, 6)):
        centre, spread = section.somewhere(), rng.choice([60, 150, 600])
        depth = rng.uniform(0.15, 0.95)
        for _ in range(rng.integers(1, 9)):
            column = np.abs(section.x - rng.normal(centre, spread)).argmin()
            top, bottom = canvas.lines[[anatomy.IPL, anatomy.EZ], column]
            row = top + (bottom - top) * np.clip(rng.normal(depth, 0.15), 0, 1)
            radius = 7 + rng.exponential(7)
            canvas.blob(row, column, radius, radius * rng.uniform(1, 3), rng.uniform(0.7, 1.15))
            if radius > 13:
                canvas.shadow(row + radius / canvas.axial_um, column, radius, rng.uniform(0.1, 0.7))
    for _ in range(rng.integers(3) if rng.random() < 0.4 else 0):  # plaques, which hide the RPE
        column = np.abs(section.x - section.somewhere()).argmin()
        top, bottom = canvas.lines[[anatomy.INL, anatomy.ELM], column]
        down = min(rng.uniform(20, 60), (bottom - top) * canvas.axial_um / 2 + 10)
        row, across = top + (bottom - top) * rng.uniform(0.2, 0.8), rng.uniform(50, 170)
        canvas.blob(row, column, down, across, rng.uniform(0.8, 1.15))
        canvas.shadow(row + down / canvas.axial_um / 2, column, across, rng.uniform(0.5, 0.95))
    return canvas.image > before + 0.35


def _signal(section: anatomy.Section, weak: bool) -> np.ndarray:
    """The share of the light that each column gets."""
    rng = section.rng
    signal = (
        1 + rng.uniform(0, 0.1) * section.waves(1500) + rng.uniform(0, 0.04) * section.waves(40)
    )
    if weak:  # the pupil's edge or a floater is in the way
        centre = rng.choice([section.x[0], section.x[-1], section.somewhere()])
        signal *= 1 - rng.uniform(0.3, 1.2) * section.bell(centre, rng.uniform(150, 1500))
    return signal.clip(0).astype(np.float32)


def _display(canvas: Canvas, signal: np.ndarray, dropouts: bool) -> np.ndarray:
    """Blur, speckle, the noise floor and the grey curve of a device."""
    rng = canvas.section.rng
    between = rng.uniform
    image = canvas.image * (1 + between(0, 0.09) * canvas.texture(between(8, 20), between(30, 90)))
    image = blur(image * signal, between(1.5, 5.5) / canvas.axial_um, between(0.2, 0.7))
    # The signal falls with depth, or rises with it where the device is set for the choroid.
    image *= np.exp(rng.normal(0, 0.2) * (canvas.rows * canvas.axial_um / 1000 - 0.4))
    if rng.random() < 0.4:  # the dimmest layers sink into the noise
        floor = between(0, 0.2)
        image = np.maximum(image - floor, 0.25 * image) / (1 - floor)
    speckle = blur(rng.standard_normal(image.shape, np.float32), between(0.2, 1.1), between(0, 0.5))
    speckle *= np.exp(between(np.log(0.018), np.log(0.14))) / speckle.std()
    in_the_dark = between(0.25, 1.4) * (not dropouts)
    image += speckle * (in_the_dark + (1 - in_the_dark) * np.minimum(2 * image, 1))
    background = between(-0.04, 0.3)
    if dropouts:
        image, background = mimics.with_dropouts(rng, image), 0
    grey = np.clip(background + image * (between(0.65, 1.08) - background), 0, 1)
    return (255 * grey ** float(np.clip(rng.lognormal(0.05, 0.3), 0.6, 2.3))).astype(np.uint8)


def _pad(rng: np.random.Generator, bscan: np.ndarray) -> np.ndarray:
    """Blacken the edges, as an export does after it has aligned a scan. Returns their mask."""
    rows, columns = bscan.shape
    padding = np.zeros(bscan.shape, np.uint8)
    edge = rng.choice([0, rows])
    left, right = np.abs(edge - rng.uniform(0, 0.25 * rows, 2))
    corners = [(0, edge), (0, left), (columns, right), (columns, edge)]
    cv2.fillPoly(padding, [np.array(corners, np.int32)], 1)
    side = padding[:, :: rng.choice([-1, 1])]
    side[:, : rng.integers(columns // 8) * rng.integers(2)] = 1
    bscan[padding > 0] = rng.choice([0, np.percentile(bscan, 25)])
    return padding > 0
