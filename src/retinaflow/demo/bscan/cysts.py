"""Fluid in a swollen retina: rows of cysts, pools in Henle's layer and great foveal cysts."""

import numpy as np

from retinaflow.demo.bscan.anatomy import GCL, HENLE, INL, IPL, ONL, OPL
from retinaflow.demo.bscan.canvas import Canvas

USUAL_INL_UM = 42
LEAST_POOL_UM = 28  # Henle's layer may thicken by so much and stay dry
MOST_DRY_UM = 120  # and in some eyes by so much


def paint_cysts(canvas: Canvas) -> np.ndarray:
    """Fill the swollen bands with fluid, and return its mask."""
    section, rng, lines = canvas.section, canvas.section.rng, canvas.lines
    thickness = section.thickness
    onl = float(section.brightness[ONL].mean())
    level = onl * rng.uniform(0, 0.8)
    fluid = np.zeros(canvas.image.shape, bool)

    swollen = thickness[HENLE] > LEAST_POOL_UM
    top, bottom = lines[HENLE], lines[ONL] + rng.uniform(0, 0.35) * (lines[ONL + 1] - lines[ONL])
    kind = rng.choice(["pool", "columns", "ovals"], p=[0.45, 0.4, 0.15])
    if thickness[HENLE].max() < rng.uniform(0, MOST_DRY_UM):  # thickened, but as solid as the ONL
        walls = (canvas.rows > top) & (canvas.rows < bottom)
        canvas.image += walls * swollen * np.float32(rng.uniform(0, 0.06))
    elif kind == "pool":  # a little darker than the ONL, and crossed by faint strands
        taper = np.clip((thickness[HENLE] - LEAST_POOL_UM) / 15, 0, 1) ** 0.5
        middle, half = (top + bottom) / 2, (bottom - top) / 2 * taper
        pool = np.abs(canvas.rows - middle) < half
        strands = np.clip(canvas.texture(rng.uniform(80, 400), rng.uniform(25, 70)), 0, 2)
        canvas.image[pool] = (onl * rng.uniform(0.25, 0.85) + rng.uniform(0, 0.12) * strands)[pool]
        fluid |= pool
    else:
        walls = (canvas.rows > top) & (canvas.rows < bottom)
        glow = max(rng.uniform(-0.05, 0.3), 0) * np.minimum(thickness[HENLE] / 80, 1)
        canvas.image += walls * glow.astype(np.float32)
        size = rng.uniform(0.85, 1.1) if kind == "columns" else rng.uniform(0.5, 0.8)
        fluid |= _row_of_cysts(canvas, top, bottom, swollen, rng.uniform(90, 380), size, level)

    swollen = thickness[INL] > USUAL_INL_UM * (1 - 0.7 * section.pit) + rng.uniform(0, 20)
    if rng.random() < 0.85:
        width, size = (
            rng.uniform(50, 110) + rng.uniform(0.1, 0.7) * thickness[INL].max(),
            rng.uniform(0.65, 1.05),
        )
        fluid |= _row_of_cysts(canvas, lines[INL], lines[OPL], swollen, width, size, level)

    swelling = thickness[HENLE] + thickness[INL]
    if rng.random() < 0.5 and swelling.max() > 90:  # a few cysts span the whole retina
        peak = section.x[swelling.argmax()]
        central = np.abs(section.x - peak) < rng.uniform(100, 450)
        roof = lines[rng.choice([GCL, GCL, IPL, INL])] + rng.uniform(0, 4)
        turbid = level if rng.random() < 0.7 else onl * rng.uniform(0.8, 1.5)
        fluid |= _row_of_cysts(canvas, roof, bottom, central, rng.uniform(200, 700), 1.1, turbid)
    if rng.random() < 0.15:  # and a few small ones lie among the ganglion cells
        crest = swelling > 0.7 * swelling.max()
        fluid |= _row_of_cysts(canvas, lines[GCL], lines[INL], crest, 160, 0.5, level)
    return fluid


def _row_of_cysts(
    canvas: Canvas,
    top: np.ndarray,
    bottom: np.ndarray,
    allowed: np.ndarray,
    width: float,
    size: float,
    level: float,
) -> np.ndarray:
    """Cysts side by side between two lines, each filling `size` of a cell about `width` µm wide."""
    rng, x = canvas.section.rng, canvas.section.x
    mask = np.zeros(canvas.image.shape, bool)
    if not allowed.any():
        return mask
    start, stop = x[allowed][[0, -1]]
    lean, wall = rng.normal(0, 0.0004), rng.uniform(4, 22)
    while start < stop:
        cell = width * rng.lognormal(0, 0.4)
        centre, start = start + cell / 2, start + cell
        near = np.flatnonzero(np.abs(x - centre) < 0.8 * cell)
        if len(near) == 0 or not allowed[np.abs(x - centre).argmin()] or rng.random() > size + 0.05:
            continue
        half = np.maximum(bottom[near] - top[near], 1) / 2
        fill = min(size * rng.uniform(0.75, 1.15), 1)
        below = canvas.rows - top[near] - half * (1 + (1 - fill) * rng.uniform(-1, 1))
        slant = np.clip(lean * (centre - x[allowed].mean()), -0.5, 0.5) * canvas.axial_um
        across = np.abs(x[near] - centre - slant * below) / max(cell / 2 * min(size, 1) - wall, 14)
        power = rng.uniform(1.8, 3.5)
        distance = (across**power + np.abs(below / (half * fill)) ** power) ** (1 / power)
        inside = np.clip(0.5 + (1 - distance) * max(cell / 2 / canvas.lateral_um, 3), 0, 1)
        canvas.image[:, near] += inside * (level + rng.exponential(0.025) - canvas.image[:, near])
        mask[:, near] |= inside > 0.4
    return mask
