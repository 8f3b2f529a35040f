"""What diseases do to the bands of a section. Lengths are in µm."""

import numpy as np

from retinaflow.demo.bscan.anatomy import (
    BRUCH,
    ELM,
    EZ,
    GCL,
    HENLE,
    INL,
    IPL,
    IZ,
    MZ,
    ONL,
    OPL,
    OS,
    RNFL,
    RPE,
    SUBRETINAL_FLUID,
    SUBRETINAL_MATERIAL,
    UNDER_RPE,
    Section,
)

PHOTORECEPTORS = [EZ, OS, IZ]


def add_drusen(section: Section) -> None:
    """From one druse to a carpet of them: small or soft, and dim or as bright as the RPE."""
    rng = section.rng
    centre, spread = section.somewhere(), rng.uniform(300, 2500)
    usual_radius = np.exp(rng.uniform(np.log(55), np.log(300)))
    lift = np.zeros(len(section.x))
    for _ in range(1 + int(rng.random() ** 1.5 * 5 * spread / usual_radius)):
        radius = usual_radius * rng.lognormal(0, 0.35)
        height = min(radius**0.6 * rng.uniform(0.7, 3.2), 140)
        dome = section.dome(rng.normal(centre, spread), radius, rng.uniform(0.6, 1.8))
        lift = np.maximum(lift, height * dome)
    if rng.random() < 0.35:  # they merge over a shallow deposit
        lift += rng.uniform(3, 18) * section.bell(centre, spread)
    _lift_rpe(section, lift, rng.uniform(0.35, 0.95))
    if rng.random() < 0.5:
        _blur_photoreceptors(section, rng.uniform(0.3, 1) * section.patch(centre, 2 * spread))


def add_detachment(section: Section) -> None:
    """A serous or fibrovascular detachment of the RPE, from a low plateau to a high dome."""
    rng = section.rng
    centre, radius = section.somewhere(), rng.uniform(300, 0.42 * np.ptp(section.x) + 300)
    height = min(radius * rng.uniform(0.03, 0.55), rng.uniform(100, 480))
    lift = height * section.dome(centre, radius, rng.uniform(0.5, 1.5))
    serous = rng.random() < 0.25
    if not serous:
        lift *= np.clip(1 + rng.uniform(0.1, 0.4) * section.waves(rng.uniform(180, 600)), 0.1, 2)
    _lift_rpe(section, lift, rng.uniform(0, 0.2) if serous else rng.uniform(0.3, 0.85))
    section.choroid_light *= 1 - rng.uniform(-0.1, 0.8) * np.minimum(lift / 150, 1)
    section.brightness[BRUCH] *= 1 - rng.uniform(0, 0.6) * np.minimum(lift / 250, 1)
    if not serous and rng.random() < 0.3:  # the RPE over a scar is thin and broken
        broken = np.clip(section.waves(300) + 0.5, 0, 1) * np.minimum(lift / 60, 1)
        section.fade([RPE], rng.uniform(0.5, 0.8), broken)
        section.choroid_light *= 1 + 0.5 * broken
    _blur_photoreceptors(section, rng.uniform(0.3, 1) * section.patch(centre, radius + 200))


def add_subretinal_fluid(section: Section) -> None:
    """A dark space between the photoreceptors and the RPE, or on the flanks of a detachment."""
    rng, thickness = section.rng, section.thickness
    radius = rng.uniform(180, 700) if rng.random() < 0.6 else rng.uniform(700, 1900)
    centre = section.somewhere()
    if thickness[UNDER_RPE].any():
        centre = section.x[thickness[UNDER_RPE].argmax()] + rng.normal(0, 500)
    roof = min(radius * rng.uniform(0.06, 0.35), 300) * section.dome(
        centre, radius, rng.uniform(0.8, 2)
    )
    space = np.maximum(roof - thickness[UNDER_RPE] - thickness[SUBRETINAL_MATERIAL], 0)
    thickness[SUBRETINAL_FLUID] = space
    section.brightness[SUBRETINAL_FLUID] = section.brightness[ONL] * rng.uniform(0, 0.9)
    _make_room(section, space)
    detached = np.minimum(space / 25, 1)
    thickness[OS] += detached * np.maximum(rng.uniform(0, 25) + 6 * section.waves(70), 0)
    section.fade(PHOTORECEPTORS, rng.uniform(0.4, 0.8), detached * rng.uniform(0.5, 1))


def add_subretinal_material(section: Section) -> None:
    """A neovascular membrane, blood or a scar on top of the RPE."""
    rng, thickness = section.rng, section.thickness
    centre, radius = section.somewhere(), rng.uniform(200, 1300)
    if thickness[UNDER_RPE].any():
        centre = section.x[thickness[UNDER_RPE].argmax()] + rng.normal(0, 300)
    mound = rng.uniform(25, 190) * section.dome(centre, radius, rng.uniform(0.7, 2))
    mound *= np.clip(1 + 0.25 * section.waves(250), 0.2, 2)
    thickness[SUBRETINAL_MATERIAL] = mound
    level = rng.uniform(0.45, 0.95)
    section.brightness[SUBRETINAL_MATERIAL] = level + 0.08 * section.waves(200)
    _make_room(section, mound)
    covered = np.minimum(mound / 40, 1)
    section.fade(PHOTORECEPTORS, level * rng.uniform(0.5, 1), covered)
    section.fade([RPE], level * rng.uniform(0.6, 1), covered * rng.uniform(0, 0.9))
    section.choroid_light *= 1 - rng.uniform(0, 0.6) * covered


def add_pseudodrusen(section: Section) -> None:
    """Small deposits above the RPE, which ripple the ellipsoid zone and are not drusen."""
    rng = section.rng
    bumps = np.maximum(section.waves(rng.uniform(70, 160)) - rng.uniform(0, 0.8), 0)
    bumps *= rng.uniform(6, 18) * section.patch(section.somewhere(), rng.uniform(600, 3000))
    section.thickness[IZ] += bumps
    _make_room(section, bumps)


def add_atrophy(section: Section) -> None:
    """The outer retina and the RPE are lost, and the choroid lights up."""
    rng, thickness = section.rng, section.thickness
    centre, radius = section.somewhere(), rng.uniform(150, 1600)
    lost, around = section.patch(centre, radius), section.patch(centre, radius + 250)
    thickness[ONL:SUBRETINAL_FLUID] *= 1 - rng.uniform(0.6, 0.97) * around
    thickness[RPE] *= 1 - rng.uniform(0.3, 0.8) * lost
    section.fade([ELM, MZ, *PHOTORECEPTORS], rng.uniform(0.25, 0.5), around)
    section.fade([RPE, BRUCH], rng.uniform(0.55, 0.9), lost)
    section.choroid_light += rng.uniform(0.3, 1) * lost * (1 + 0.25 * section.waves(90))


def add_swelling(section: Section) -> None:
    """Oedema of the INL and of Henle's layer, which the picture then fills with cysts."""
    rng, thickness = section.rng, section.thickness
    centre, radius = section.somewhere(), np.exp(rng.uniform(np.log(250), np.log(2200)))
    profile = np.exp(-((np.abs(section.x - centre) / radius) ** rng.uniform(1.3, 3)))
    swelling = min(rng.uniform(30, 460), radius * rng.uniform(0.15, 0.55)) * profile
    swelling *= np.clip(1 + 0.12 * section.waves(600), 0.3, 2)
    inner_share = rng.beta(1, 2) * np.clip(1 + 0.3 * section.waves(700), 0, 1.2)
    thickness[INL] += swelling * np.minimum(inner_share, 1)
    thickness[HENLE] += swelling * np.maximum(1 - inner_share, 0)
    thickness[[RNFL, GCL, IPL, OPL]] *= 1 + rng.uniform(0, 0.35) * profile
    thickness[ONL] *= 1 - rng.uniform(0, 0.6) * np.minimum(swelling / 300, 1)
    jagged = rng.uniform(0, 7) * profile * section.waves(110)
    thickness[INL] = np.maximum(thickness[INL] + jagged, 0)
    thickness[HENLE] = np.maximum(thickness[HENLE] - jagged, 0)
    level = section.brightness[IPL].mean() * rng.uniform(0.75, 1)
    section.fade([RNFL, GCL, IPL, INL, OPL], level, rng.uniform(0, 0.8) * profile)
    _blur_photoreceptors(section, rng.uniform(0, 1) * profile)
    shade = 1 - rng.uniform(0, 0.55) * profile
    section.brightness[ELM:] *= shade
    section.choroid_light *= shade


def add_traction(section: Section) -> None:
    """An epiretinal membrane thickens and wrinkles the retina, which stays dry."""
    rng, thickness = section.rng, section.thickness
    pulled = section.bell(section.somewhere(), rng.uniform(700, 2500))
    thickness[GCL:HENLE] += rng.uniform(0, 22) * pulled * (1 + section.pit)
    thickness[ONL] += rng.uniform(0, 55) * pulled
    thickness[RNFL] += rng.uniform(0, 14) * pulled * np.abs(section.waves(rng.uniform(70, 250)))


def _lift_rpe(section: Section, lift: np.ndarray, content: float) -> None:
    rng, thickness = section.rng, section.thickness
    added = np.maximum(lift - thickness[UNDER_RPE], 0)
    thickness[UNDER_RPE] += added
    lifted = np.minimum(added / 15, 1)
    content_level = content + rng.uniform(0, 0.1) * section.waves(200)
    section.brightness[UNDER_RPE] = np.where(
        added > 0, content_level, section.brightness[UNDER_RPE]
    )
    section.fade([BRUCH], min(max(content, 0.4) + max(rng.uniform(-0.15, 0.3), 0), 0.95), lifted)
    thickness[[OS, IZ]] *= 1 - rng.uniform(0, 0.9) * np.minimum(added / 40, 1)
    thickness[RPE] *= 1 + rng.uniform(0, 0.25) * lifted * section.waves(110).clip(-2, 2)
    # A band that slopes away from the beam reflects less of it.
    slope = np.minimum(np.abs(np.gradient(added, section.x)), 1)
    section.fade([ELM, *PHOTORECEPTORS], 0.3, rng.uniform(0, 1) * np.sqrt(slope))
    section.brightness[RPE] *= 1 - rng.uniform(0, 0.3) * slope
    section.choroid_light *= 1 + rng.uniform(0, 0.25) * lifted * section.waves(90)
    _make_room(section, added)


def _make_room(section: Section, bulge: np.ndarray) -> None:
    """The ONL takes up a bulge beneath it, so that the inner layers rise less and more evenly."""
    rng, onl = section.rng, section.thickness[ONL]
    rise = section.smooth(bulge, rng.uniform(40, 350)) * rng.uniform(0.3, 1)
    rise += section.smooth(np.maximum(bulge - rise - 0.75 * onl, 0), 70)
    onl[:] = np.clip(onl + rise - bulge, 0.1 * onl, onl + 35)


def _blur_photoreceptors(section: Section, share: np.ndarray) -> None:
    """Damage breaks the ellipsoid zone up, and merges it with the bands around it."""
    rng = section.rng
    broken = np.clip(share * (1 + rng.uniform(0, 0.6) * section.waves(140)), 0, 1)
    section.fade(PHOTORECEPTORS, rng.uniform(0.25, 0.8), broken)
    section.fade([ELM, MZ], rng.uniform(0.2, 0.45), broken)
    section.thickness[[OS, IZ]] *= 1 - rng.uniform(0, 0.6) * share
