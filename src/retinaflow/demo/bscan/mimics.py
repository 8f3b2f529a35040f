"""What passes for a lesion in real eyes, and is none. Lengths are in µm."""

import numpy as np

from retinaflow.demo.bscan.anatomy import BANDS, ELM, GCL, HENLE, INL, IPL, ONL, OPL, RNFL, Section
from retinaflow.demo.bscan.canvas import Canvas
from retinaflow.measure.oct.filters import blur

DISPLAY_POWER = 4  # a Spectralis shows the fourth root of the signal
ASCANS_PER_COLUMN = 2


def add_solid_swelling(section: Section) -> None:
    """An outer nuclear layer that is thick and dark, but holds no space."""
    between = section.rng.uniform
    distance = np.abs(section.x - section.somewhere()) / between(600, 3000)
    profile = np.exp(-(distance ** between(1.5, 4))) * (1 + 0.12 * section.waves(600)).clip(0.3)
    section.thickness[ONL] += between(25, 130) * profile
    section.thickness[[RNFL, GCL, IPL, INL, OPL]] *= 1 + between(0, 0.45) * profile
    section.brightness[[HENLE, ONL]] *= 1 - between(0, 0.45) * profile.clip(0, 1)
    section.brightness[ELM:] *= 1 - between(0, 0.3) * profile.clip(0, 1)


def paint_henle_fibres(canvas: Canvas) -> None:
    """A fringe that hangs from the OPL into a thick ONL, like the walls of cysts."""
    section, between = canvas.section, canvas.section.rng.uniform
    depth = canvas.depth_under(ONL)
    fringe = np.clip(1 + between(0, 0.7) * canvas.texture(between(40, 200), between(30, 120)), 0, 2)
    fringe *= np.exp(-depth.clip(0) / between(10, 45)) * (depth > 0)
    fringe *= np.clip(section.thickness[ONL] / 60 - 1, 0, 1) * (section.thickness[HENLE] < 10)
    canvas.image += between(0, 0.2) * fringe


def add_arcade(section: Section) -> None:
    """A thick bundle of nerve fibres, as above or below the disc, which dims what lies under it."""
    rng, thickness = section.rng, section.thickness
    centre = rng.choice(section.x[[0, -1]]) + rng.normal(0, 400)
    bundle = section.bell(centre, rng.uniform(400, 1200))
    thickness[RNFL] += rng.uniform(40, 190) * bundle * (1 + 0.12 * section.waves(250))
    thickness[GCL:ELM] *= 1 - rng.uniform(0.1, 0.7) * bundle
    shade = 1 - rng.uniform(0, 0.5) * bundle
    section.brightness[GCL:] *= shade
    section.choroid_light *= shade


def paint_great_vessels(canvas: Canvas) -> None:
    """Vessels side by side in the thickest nerve fibres, each over a long and deep shadow."""
    rng, fibres = canvas.section.rng, canvas.section.thickness[RNFL]
    for column in rng.choice(len(fibres), rng.integers(2, 8), p=fibres**4 / np.sum(fibres**4)):
        radius = rng.uniform(20, 65)
        top, bottom = canvas.lines[[RNFL, GCL], column]
        row = top + (bottom - top) * rng.uniform(0.15, 0.7) + 20 / canvas.axial_um
        canvas.blob(row, column, min(radius, 35), radius, rng.uniform(0.6, 1))
        for _ in range(2):  # the shadow deepens on its way down
            row += rng.uniform(5, 50) / canvas.axial_um
            canvas.shadow(row, column, radius, rng.uniform(0.15, 0.65))


def paint_thick_membrane(canvas: Canvas) -> None:
    """A fibrous plate that is tethered to the retina, with dark vitreous between them."""
    section, rng = canvas.section, canvas.section.rng
    between, surface = rng.uniform, canvas.lines[RNFL]
    tether = section.somewhere()
    gap = between(0, 0.3) * np.abs(section.x - tether) ** between(0.85, 1.1)
    gap += between(8, 45) * (1 + 0.7 * section.waves(between(200, 700)))
    underside = np.minimum(
        section.smooth(surface, between(100, 600)) - gap / canvas.axial_um, surface - 1
    )
    extent = np.sqrt(section.patch(tether + rng.normal(0, 600), between(500, 2500)))
    thickness = between(20, 110) * extent * (1 + 0.3 * section.waves(600)).clip(0.2)
    height = (underside - canvas.rows) * canvas.axial_um
    plate = np.clip(np.minimum(height, thickness - height) / 6, 0, 1)
    level = between(0.5, 1.05) * (1 + 0.1 * canvas.texture(20, 200))
    canvas.image *= 1 - between(0, 0.4) * np.minimum(thickness / 100, 1) * (height < 0)
    canvas.image += plate * (level - canvas.image)


def paint_thin_choroid(canvas: Canvas) -> None:
    """The choroid of a long eye: a thin band over a bright sclera, like a shallow druse over BM."""
    section, between = canvas.section, canvas.section.rng.uniform
    depth = canvas.depth_under(BANDS)
    thickness = between(20, 90) * (1 + 0.3 * section.waves(between(300, 900))).clip(0.3)
    vessels = np.clip(canvas.texture(between(15, 40), between(50, 150)) + between(0, 1), 0, 1)
    choroid = between(0.5, 0.85) * (1 - between(0.1, 0.6) * vessels * np.clip(depth / 15, 0, 1))
    sclera = between(0.55, 0.95) * np.exp(-(depth - thickness).clip(0) / between(60, 350))
    level = choroid + (sclera - choroid) * np.clip((depth - thickness) / 12 + 0.5, 0, 1)
    level = np.minimum(level * section.choroid_light, 1)
    canvas.image += np.clip(depth / canvas.axial_um - 0.5, 0, 1) * (level - canvas.image)


def with_dropouts(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    """A weak signal less its noise floor: where noise takes it under zero, a pixel is black."""
    floor = rng.uniform(0.15, 0.45)
    signal = (floor + image.clip(0) * (1 - floor)) ** DISPLAY_POWER - floor**DISPLAY_POWER
    spread, grain = floor**DISPLAY_POWER * rng.uniform(0.4, 4), rng.uniform(0.3, 1)
    shown = np.zeros_like(image)
    for _ in range(ASCANS_PER_COLUMN):
        noise = blur(rng.standard_normal(image.shape, np.float32), grain, 0)
        shown += np.maximum(signal + spread * noise / noise.std(), 0) ** (1 / DISPLAY_POWER)
    return shown / ASCANS_PER_COLUMN
