"""Each trait of an exported picture in several forms, for tests and the benchmark."""

from functools import partial

import numpy as np

from retinaflow.demo.exports import (
    BLACK,
    CYAN,
    FINE,
    GREEN,
    GREY,
    NAVY,
    RED,
    WHITE,
    YELLOW,
    Trait,
    caption,
    cross_hair,
    false_colour,
    grid,
    inset,
    jpeg,
    lines,
    logo,
    margin,
    panel,
    scale_bar,
    smoothed,
    surface_line,
    tint,
    together,
    white_wedge,
    writing,
)

_SLANT = [((0.1, 0.15), (0.85, 0.8))]
_smoothed_line = partial(smoothed, trait=partial(lines, ends=_SLANT, width=FINE + 1))
_translucent = partial(smoothed, trait=partial(cross_hair, width=2 * FINE), opacity=0.5)
_white_margin = partial(margin, widths=(16, 16, 16, 16))
_ANY_KIND: dict[str, dict[str, Trait]] = {
    "frame": {
        "white margin": _white_margin,
        "uneven grey margin": partial(margin, widths=(60, 8, 25, 90), colour=GREY),
        "black margin": partial(margin, widths=(40, 40, 40, 40), colour=BLACK),
        "thin frame on a blue page": together(
            partial(margin, widths=(2, 2, 2, 2)), partial(margin, widths=(30,) * 4, colour=NAVY)
        ),
        "white margin, JPEG": together(partial(margin, widths=(13, 21, 13, 10)), jpeg),
        "caption": caption,
        "white caption above": partial(
            caption, height=44, above=True, ground=WHITE, colour=BLACK, font="DejaVu Serif"
        ),
        "tall grey caption, JPEG": together(partial(caption, height=100, ground=70), jpeg),
    },
    "overlay": {
        "writing": writing,
        "bold yellow writing": partial(writing, size=20, colour=YELLOW, font="DejaVu Sans:bold"),
        "writing on a black box": partial(writing, at=(0.5, 0.93), text="OS 6 mm", behind=BLACK),
        "scale bar": scale_bar,
        "scale bar, JPEG": together(scale_bar, jpeg),
        "logo": logo,
        "blue logo": partial(logo, colour=CYAN),
        "cross-hair": partial(cross_hair, width=2),
        "cross-hair off the middle": partial(
            lines, ends=[((0, 0.4), (1, 0.4)), ((0.6, 0), (0.6, 1))], width=2, colour=YELLOW
        ),
        "short cross-hair": partial(cross_hair, reach=0.15),
        "dashed cross-hair": partial(cross_hair, dashes=20),
        "grey cross-hair": partial(cross_hair, colour=170),
        "green cross-hair": partial(cross_hair, colour=GREEN),
        "cross-hair, JPEG": together(cross_hair, jpeg),
        "red cross-hair, JPEG": together(partial(cross_hair, width=2, colour=RED), jpeg),
        "slanting line": partial(lines, ends=_SLANT, width=2),
        "smoothed line": _smoothed_line,
        "translucent cross-hair": _translucent,
    },
    "inverted": {"inverted": np.invert, "inverted, JPEG": together(np.invert, jpeg)},
    "false_colour": {
        **{scale: partial(false_colour, scale=scale) for scale in ("jet", "hot", "viridis")},
        "jet, JPEG": together(false_colour, partial(jpeg, quality=92)),
        "green": tint,
    },
    "several": {
        "inverted, caption, margin": together(np.invert, caption, _white_margin),
        "cross-hair, caption, margin, JPEG": together(cross_hair, caption, _white_margin, jpeg),
        "jet, writing, margin": together(false_colour, writing, _white_margin),
    },
}
_OWN: dict[str, dict[str, dict[str, Trait]]] = {
    "bscan": {
        "frame": {
            "panel": panel,
            "panel on the right, with a gap": partial(panel, side="right", gap=10),
            "round panel": partial(panel, disc=True),
            "panel with scan lines, JPEG": together(partial(panel, marks=19), jpeg),
            "dim panel": partial(panel, gain=0.35),
            "panel above": partial(panel, side="top"),
            "round panel below": partial(panel, side="bottom", disc=True),
        },
        "overlay": {
            "writing across the retina": partial(writing, at=(0.2, 0.5), text="312 µm"),
            "inset": inset,
            "traced surface, JPEG": together(surface_line, jpeg),
        },
        "white_fill": {"wedge": white_wedge, "wedge, JPEG": together(white_wedge, jpeg)},
        "orientation": {
            "upside down": np.flipud,
            "turned left": np.rot90,
            "turned right, JPEG": together(partial(np.rot90, k=-1), jpeg),
        },
        "several": {
            "inverted, upside down": together(np.invert, np.flipud),
            "scale bar, inverted, panel, caption": together(scale_bar, np.invert, panel, caption),
            "hot, on its side, margin": together(
                partial(false_colour, scale="hot"), np.rot90, _white_margin
            ),
        },
    },
    "octa": {
        "frame": {
            "panel": panel,
            "panel on the right, with a gap": partial(panel, side="right", gap=10),
        },
        "overlay": {
            "black cross-hair": partial(cross_hair, width=2, colour=BLACK),
            "grid": grid,
            "cyan grid": partial(grid, width=2, colour=CYAN),
            "smoothed grid": partial(smoothed, trait=partial(grid, width=FINE + 1)),
            "small cross": partial(cross_hair, reach=0.03, width=2),
            "writing across the fovea": partial(writing, text="FAZ 0.31", at=(0.4, 0.5), size=12),
            "grey figures in the fovea": partial(writing, text="0.27", at=(0.46, 0.5), colour=180),
        },
    },
    "angiogram": {
        "overlay": {
            "clock": partial(writing, text="1:53.0", at=(0.42, 0.9), size=12),
            "large clock, JPEG": together(
                partial(writing, text="03:08", at=(0.1, 0.2), size=22, font="DejaVu Sans Mono"),
                jpeg,
            ),
            "grey clock": partial(writing, text="0:27.4", at=(0.65, 0.8), size=16, colour=200),
        },
    },
}


def traits(kind: str) -> dict[tuple[str, str], Trait]:
    """Every trait that a "bscan", an "octa" or an "angiogram" can have, by its check and form."""
    return {
        (check, form): together(trait)
        for table in (_ANY_KIND, _OWN[kind])
        for check, forms in table.items()
        for form, trait in forms.items()
    }
