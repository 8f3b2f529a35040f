"""The decisions that can be made about a picture. Planning reads them, so nothing is imported."""

from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    import numpy as np

Kind = Literal["bscan", "octa", "angiogram", "fundus"]
Orientation = Literal["upright", "upside_down", "vitreous_left", "vitreous_right"]
ColourScale = Literal[
    "tint",  # from black to one colour
    "jet", "hot", "turbo", "viridis", "inferno", "magma", "plasma", "cividis", "rainbow",
    "nipy_spectral", "gist_heat", "hsv", "copper", "bone",
    "matlab_jet", "matlab_rainbow", "parula", "spectrum", "spectrum_cyan",
]  # fmt: skip


class Box(NamedTuple):
    """A part of a picture, in pixels from its top left. `right` and `bottom` are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    def of(self, picture: "np.ndarray") -> "np.ndarray":
        return picture[self.top : self.bottom, self.left : self.right]


class Overrides(NamedTuple):
    """What the user says of a scan. "auto" leaves a decision to `examine`."""

    box: Box | Literal["auto", "whole"] = "auto"
    colours: Literal["auto", "luminance", ColourScale] = "auto"
    polarity: Literal["auto", "normal", "inverted"] = "auto"
    overlays: Literal["auto", "keep"] = "auto"
    orientation: Literal["auto", Orientation] = "auto"
    kind: Literal["auto", "right"] = "auto"


NO_OVERRIDES = Overrides()
