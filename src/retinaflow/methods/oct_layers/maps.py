"""An eye's thickness and drusen maps, to scale, with the ETDRS grid and its means."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from retinaflow.measure.oct.etdrs import RADII_UM
from retinaflow.report.blocks import new_figure

SCALES = [("Retina (µm)", "viridis", 150, 550), ("Drusen height (µm)", "magma", 0, 100)]
RADII_MM = np.array(RADII_UM) / 1000
SIDES = {1: "← temporal (mm) nasal →", -1: "← nasal (mm) temporal →", 0: "mm"}
UNKNOWN = "0.6"  # grey, where nothing was measured
LABEL_BOX = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.8, "linewidth": 0}


def map_figure(maps: np.ndarray, edges_mm: np.ndarray, nasal: int, values: pd.Series) -> Figure:
    """`maps` (2, rows, columns) reach to `edges_mm` from the fovea: left, right, bottom and top.

    `nasal` is 1 if the nose is on the right, -1 if on the left, and 0 if that is unknown.
    """
    figure, panels = new_figure(8.6, 3.6, ncols=2)
    left, right, bottom, top = edges_mm
    reach = max(*np.abs(edges_mm), RADII_MM[-1]) + 0.1
    for axes, pixels, (title, colours, low, high) in zip(panels, maps, SCALES, strict=True):
        image = axes.imshow(
            pixels, cmap=colours, vmin=low, vmax=high, extent=(left, right, bottom, top)
        )
        figure.colorbar(image, ax=axes, label=title, extend="both" if low else "max")
        axes.set(xlim=(-reach, reach), ylim=(-reach, reach), facecolor=UNKNOWN)
        axes.set(xlabel=SIDES[nasal], ylabel="← inferior (mm) superior →")
        _draw_grid(axes)
    for sector, (x, y) in _sector_places(nasal).items():
        mean = values[f"etdrs_{sector}_um"]
        text = "–" if pd.isna(mean) else f"{mean:.0f}"
        panels[0].text(x, y, text, ha="center", va="center", size=8, bbox=LABEL_BOX)
    return figure


def _draw_grid(axes: Axes) -> None:
    for radius in RADII_MM:
        axes.add_patch(Circle((0, 0), radius, fill=False, color="white", linewidth=0.8))
    diagonal = RADII_MM[[0, -1]] / np.sqrt(2)
    for x, y in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        axes.plot(x * diagonal, y * diagonal, color="white", linewidth=0.8)


def _sector_places(nasal: int) -> dict[str, tuple[float, float]]:
    """The middle of each sector. Those of an unknown eye's sides have no means to misplace."""
    nose = nasal or 1
    ways = {"superior": (0, 1), "inferior": (0, -1), "nasal": (nose, 0), "temporal": (-nose, 0)}
    places = {"centre": (0.0, 0.0)}
    for ring, radius in zip(("inner", "outer"), (RADII_MM[:-1] + RADII_MM[1:]) / 2, strict=True):
        places |= {f"{ring}_{side}": (radius * x, radius * y) for side, (x, y) in ways.items()}
    return places
