"""A cut through a healthy retina: the thickness and brightness of each band in each column.

Lengths are in µm. Brightness runs from 0 for the vitreous to about 1 for the RPE. Every number is
drawn from a range that is wider than that of real eyes and devices.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from retinaflow.measure.oct.filters import smooth

RNFL, GCL, IPL, INL, OPL, HENLE, ONL, ELM, MZ, EZ, OS, IZ = range(12)
SUBRETINAL_FLUID, SUBRETINAL_MATERIAL, RPE, UNDER_RPE, BRUCH = range(12, 17)
BANDS = 17


@dataclass
class Section:
    """One B-scan's anatomy, which the diseases then change in place."""

    rng: np.random.Generator
    x: np.ndarray  # (columns,): the distance from the fovea along the scan
    pit: np.ndarray  # (columns,): 1 at the centre of the fovea, 0 away from it
    bm: np.ndarray  # (columns,): the depth of Bruch's membrane, from any origin
    thickness: np.ndarray  # (band, column)
    brightness: np.ndarray  # (band, column)
    choroid_light: np.ndarray  # (columns,): the share of the usual light that reaches the choroid
    disc: np.ndarray  # (columns,) of bool: inside the opening of Bruch's membrane

    def tops(self) -> np.ndarray:
        """The depth of each band's top and then of BM: (band + 1, column)."""
        heights = np.cumsum(self.thickness[::-1], axis=0)[::-1]
        return np.vstack([self.bm - heights, self.bm])

    def waves(self, length: float) -> np.ndarray:
        """A smooth random line of about unit variance that turns every `length`."""
        knots = self.rng.standard_normal((1, int(np.ptp(self.x) / length) + 3))
        return cv2.resize(knots, (len(self.x), 1), interpolation=cv2.INTER_CUBIC)[0]

    def somewhere(self) -> float:
        """A place in the scan, as often as not near the fovea."""
        if self.rng.random() < 0.5:
            return float(self.rng.normal(0, 300))
        return float(self.rng.uniform(self.x[0], self.x[-1]))

    def bell(self, centre: float, radius: float) -> np.ndarray:
        return np.exp(-(((self.x - centre) / radius) ** 2))

    def dome(self, centre: float, radius: float, power: float) -> np.ndarray:
        """1 at the centre and 0 beyond the radius. A `power` under 1 gives steep flanks."""
        return np.maximum(1 - ((self.x - centre) / radius) ** 2, 0) ** power

    def patch(self, centre: float, radius: float) -> np.ndarray:
        """1 within the radius, with a soft rim."""
        return np.clip((radius - np.abs(self.x - centre)) / self.rng.uniform(40, 250), 0, 1)

    def smooth(self, line: np.ndarray, length: float) -> np.ndarray:
        return smooth(line, length / (self.x[1] - self.x[0]))

    def fade(self, bands: list[int], towards: float | np.ndarray, share: np.ndarray) -> None:
        """Move the brightness of some bands a share of the way towards another."""
        self.brightness[bands] += (towards - self.brightness[bands]) * share


def healthy_section(rng: np.random.Generator, columns: int, lateral_um: float) -> Section:
    """A scan through the fovea, or up to 3 mm above or below it."""
    x = (np.arange(columns) - columns * rng.uniform(0.1, 0.9)) * lateral_um
    offset = 0 if rng.random() < 0.55 else rng.uniform(0, 1) ** 1.5 * 3000
    radius = np.hypot(x, offset)
    pit = np.exp(-((radius / rng.uniform(330, 720)) ** rng.uniform(1.6, 2.6)))
    section = Section(
        rng,
        x,
        pit,
        bm=np.zeros(columns),
        thickness=np.zeros((BANDS, columns)),
        brightness=np.zeros((BANDS, columns)),
        choroid_light=np.ones(columns),
        disc=np.zeros(columns, bool),
    )
    _shape_globe(section)
    _set_thickness(section, radius, offset)
    _set_brightness(section)
    if rng.random() < 0.3:  # the retina thins, and its inner layers dim, towards the periphery
        far = np.minimum((x / rng.uniform(2500, 5000)) ** 2, 1)
        section.thickness[GCL:ELM] *= 1 - rng.uniform(0, 0.4) * far
        section.brightness[:ELM] *= 1 - rng.uniform(0, 0.55) * far
    return section


def _shape_globe(section: Section) -> None:
    rng, x = section.rng, section.x - section.x.mean()
    myopia = rng.random() ** 2.5
    section.bm += rng.normal(0, 0.03 + 0.17 * myopia) * x
    section.bm -= (rng.normal(3e-6, 6e-6) + 5e-5 * myopia) * x**2
    section.bm += rng.exponential(7) * section.waves(rng.uniform(900, 2200))
    section.bm += rng.exponential(0.8) * section.waves(300)
    if rng.random() < 0.08:  # a staphyloma, an excavation of the choroid or a dome-shaped macula
        width = rng.uniform(500, 1400)
        section.bm += width * rng.uniform(-0.06, 0.16) * section.bell(section.somewhere(), width)


def _set_thickness(section: Section, radius: np.ndarray, offset: float) -> None:
    rng, thickness, pit = section.rng, section.thickness, section.pit
    between = rng.uniform
    ring = np.exp(-(((radius - 1100) / 1500) ** 2))  # the inner layers are thickest here
    nasal = np.clip(section.x * rng.choice([-1, 1]) / 3000, 0, 1.3)
    thickness[RNFL] = between(10, 26) + between(10, 75) * nasal**1.4
    thickness[RNFL] += offset / 3000 * between(10, 80) * (1 + 0.3 * section.waves(900)).clip(0.2)
    thickness[GCL] = between(14, 26) + between(12, 36) * ring
    thickness[IPL] = between(22, 34) + between(4, 12) * ring
    thickness[INL] = between(20, 32) + between(5, 16) * ring
    thickness[OPL] = between(17, 32) + between(0, 8) * ring
    thickness[ONL] = between(36, 60) + between(4, 20) * ring + between(15, 55) * pit
    if rng.random() < 0.3:  # a tilted beam lights up Henle's fibres, which then pass for OPL
        lit = between(8, 28) * section.bell(rng.choice([-1, 1]) * 900, between(400, 900))
        thickness[OPL] += lit
        thickness[ONL] -= lit
    thickness[:HENLE] *= 1 - between(0.8, 1.04) * pit.clip(0, 0.96)
    thickness[RNFL] = np.maximum(thickness[RNFL], between(4, 9))
    if rng.random() < 0.12:  # glaucoma or ischaemia
        thickness[:OPL] *= 1 - between(0.2, 0.6) * section.patch(section.somewhere(), 2000)
    thickness[ELM], thickness[MZ] = between(6, 11), between(11, 18) * (1 + 0.15 * pit)
    thickness[EZ], thickness[IZ] = between(12, 19), between(7, 16)
    thickness[OS] = between(6, 14) + between(0, 4) * ring + between(3, 14) * pit**2
    thickness[RPE], thickness[BRUCH] = between(16, 25), 4
    ripple = between(0.01, 0.09)
    for band in (RNFL, GCL, INL, OPL):
        change = ripple * thickness[band] * section.waves(between(100, 350))
        thickness[band] += change
        thickness[ONL if band == OPL else band + 1] -= change * between(0.3, 1)
    thickness[RNFL] += between(0, 0.2) * thickness[RNFL] * section.waves(600).clip(-2, 2)
    thickness[RPE] += between(0, 1.5) * section.waves(120)
    np.maximum(thickness, 0, out=thickness)


def _set_brightness(section: Section) -> None:
    between = section.rng.uniform
    level = np.zeros(BANDS)
    level[IPL] = between(0.42, 0.7)
    level[RNFL] = between(level[IPL] + 0.08, 1.15)
    level[GCL] = level[IPL] * between(0.68, 0.97)
    level[INL] = level[IPL] * between(0.42, 0.78)
    level[OPL] = level[IPL] * between(0.85, 1.1)
    level[ONL] = level[HENLE] = level[INL] * between(0.45, 0.95)
    level[ELM] = level[ONL] + between(0.03, 0.38)
    level[MZ] = level[ONL] + between(0, 0.16)
    level[EZ] = between(0.65, 1.15)
    level[RPE] = level[BRUCH] = between(0.85, 1.08)
    level[OS] = min(level[EZ], level[RPE]) * between(0.45, 0.95)
    level[IZ] = between(level[OS], 1.08)
    brightness = section.brightness
    brightness[:] = level[:, None]
    for band in (RNFL, INL, OPL, ONL, EZ, IZ, RPE):
        brightness[band] *= 1 + between(0, 0.09) * section.waves(between(100, 900))
    brightness[HENLE] = brightness[ONL]
    # Where the nerve fibres are few, they are hardly brighter than the layers under them.
    section.fade([RNFL], level[IPL], between(0, 0.8) * np.exp(-section.thickness[RNFL] / 20))


def add_steep_slope(section: Section) -> None:
    """The wall of a long eye, or a beam that enters by the edge of the pupil."""
    x = section.x - section.x.mean()
    section.bm += section.rng.uniform(-0.4, 0.4) * x - section.rng.uniform(0, 9e-5) * x**2


def add_disc(section: Section) -> None:
    """Let the scan run into the optic disc, where the RPE dips and ends."""
    rng, thickness = section.rng, section.thickness
    side = rng.choice([-1, 1])
    along = side * section.x
    inside = along - (along.max() - rng.uniform(-150, min(1500, 0.35 * np.ptp(along))))
    near = np.exp(np.minimum(inside, 0) / rng.uniform(250, 700))
    section.bm += rng.uniform(-25, 110) * near**1.5
    thickness[RNFL] += rng.uniform(20, 170) * near
    thickness[GCL:ELM] *= 1 - rng.uniform(0.5, 1) * near ** rng.uniform(2, 6)
    bare = np.clip((inside + rng.exponential(130)) / 80, 0, 1)  # peripapillary atrophy
    thickness[ELM:SUBRETINAL_FLUID] *= 1 - bare
    thickness[[HENLE, SUBRETINAL_FLUID, SUBRETINAL_MATERIAL, UNDER_RPE]] *= (1 - near) ** 2
    section.choroid_light += rng.uniform(0, 0.6) * bare
    section.disc = inside > 0
    across = np.clip((inside + rng.uniform(-250, 150)) / rng.uniform(900, 1700), 0, 1)
    section.bm += rng.uniform(0, 700) * np.sin(np.pi * across) ** 2 * section.disc  # the cup
    thickness[RNFL] *= 1 - rng.uniform(0.2, 0.9) * np.sin(np.pi * across)
    section.fade(list(range(GCL, BANDS)), rng.uniform(0.25, 0.7), section.disc)
