"""What was decided about a scan's pictures, and how to apply it to pixels and coordinates.

Measuring jobs import this module, so it needs only numpy until there is something to fill.
"""

import json
from dataclasses import asdict, dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from retinaflow.measure.exports.choices import Box, Orientation

Runs = tuple[int, ...]  # where a mask, read row by row, switches on and off


class Decision(NamedTuple):
    """What was found and done, as a row of qc.csv."""

    check: str
    severity: Literal["note", "excluded"]
    message: str


class Corrected(NamedTuple):
    picture: np.ndarray
    missing: np.ndarray  # (H, W) of bool: pixels that were filled in, and show no tissue


@dataclass(frozen=True)
class Correction:
    """How to put right the pictures of one scan. The default changes nothing.

    The steps are, in order: cut out `box`, turn `colour_scale` back to grey, look that up in
    `levels`, subtract from `inverted_from`, blacken `blanks`, fill `overlays`, and undo
    `orientation`. `blanks` and `overlays` hold a mask of the box for each picture of the scan, or
    are empty.
    """

    shape: tuple[int, int] = (0, 0)  # of the input
    box: Box | None = None
    colour_scale: str | None = None
    inverted_from: float | None = None
    blanks: tuple[Runs, ...] = ()
    overlays: tuple[Runs, ...] = ()
    orientation: Orientation = "upright"
    findings: tuple[Decision, ...] = ()
    levels: tuple[int, ...] = ()  # the grey of each place on the scale, if not the place itself

    @property
    def left_out(self) -> bool:
        return any(finding.severity == "excluded" for finding in self.findings)

    @property
    def changes_pixels(self) -> bool:
        return replace(self, shape=(0, 0), findings=()) != NO_CORRECTION

    @property
    def moves_pixels(self) -> bool:
        return self.box is not None or self.orientation != "upright"

    @property
    def inner_shape(self) -> tuple[int, int]:
        """Of the scan, as it lies in the input."""
        return self.box.shape if self.box else self.shape

    @property
    def corrected_shape(self) -> tuple[int, int]:
        height, width = self.inner_shape
        return (width, height) if self.on_its_side else (height, width)

    @property
    def on_its_side(self) -> bool:
        return self.orientation in ("vitreous_left", "vitreous_right")

    def to_json(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> "Correction":
        stored = cls(**json.loads(text))
        return replace(
            stored,
            shape=(stored.shape[0], stored.shape[1]),
            box=Box(*stored.box) if stored.box else None,
            levels=tuple(stored.levels),
            blanks=tuple(map(tuple, stored.blanks)),
            overlays=tuple(map(tuple, stored.overlays)),
            findings=tuple(Decision(*finding) for finding in stored.findings),
        )

    def of_picture(self, number: int) -> "Correction":
        """The correction of one of the scan's pictures, as if that stood alone."""
        blanks, overlays = self.blanks[number : number + 1], self.overlays[number : number + 1]
        return replace(self, blanks=blanks, overlays=overlays)

    def apply(self, picture: np.ndarray, number: int = 0) -> Corrected:
        """Put right the scan's picture of this number, (H, W) or (H, W, 3), without changing it.

        The type and the channels are kept, except that a colour scale becomes (H, W) of uint8.
        """
        if self.box:
            picture = self.box.of(picture)
        if self.colour_scale:
            from retinaflow.measure.exports.colour_scales import to_grey

            picture = to_grey(picture, self.colour_scale)
        if self.levels:
            picture = np.array(self.levels, np.uint8)[picture]
        if self.inverted_from is not None:
            picture = picture.dtype.type(self.inverted_from) - picture
        missing = np.zeros(picture.shape[:2], bool)
        if self.blanks and self.blanks[number]:
            missing = from_runs(self.blanks[number], missing.shape)
            picture = picture.copy()
            picture[missing] = 0
        if self.overlays and self.overlays[number]:
            from retinaflow.measure.exports.filling import fill

            overlay = from_runs(self.overlays[number], missing.shape)
            picture, missing = fill(picture, overlay), missing | overlay
        if self.moves_pixels:
            return Corrected(self._upright(picture), self._upright(missing))
        return Corrected(picture, missing)

    def mask_to_corrected(self, mask: np.ndarray) -> np.ndarray:
        """An (H, W, ...) array over the input, as it lies over the corrected picture."""
        return self._upright(self.box.of(mask) if self.box else mask)

    def mask_to_input(self, mask: np.ndarray) -> np.ndarray:
        """An (H, W, ...) array over the corrected picture, over the input: 0 outside the scan."""
        if self.on_its_side:
            mask = np.rot90(mask, 1 if self.orientation == "vitreous_left" else -1)
        elif self.orientation == "upside_down":
            mask = mask[::-1]
        if not self.box:
            return mask
        whole = np.zeros(self.shape + mask.shape[2:], mask.dtype)
        self.box.of(whole)[...] = mask
        return whole

    def points_to_corrected(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) of the input's x and y, from the first pixel's middle, in the corrected's."""
        matrix, origin = self._placement()
        return (np.asarray(points) - origin) @ matrix

    def points_to_input(self, points: np.ndarray) -> np.ndarray:
        """The reverse of `points_to_corrected`. Lines and outlines are mapped by their points."""
        matrix, origin = self._placement()
        return np.asarray(points) @ matrix.T + origin

    def _placement(self) -> tuple[np.ndarray, np.ndarray]:
        """The corrected picture's axes, as columns, and its first pixel, in the input."""
        left, top, right, bottom = self.box or Box(0, 0, self.shape[1], self.shape[0])
        matrix, origin = {
            "upright": ([[1, 0], [0, 1]], [left, top]),
            "upside_down": ([[1, 0], [0, -1]], [left, bottom - 1]),
            "vitreous_left": ([[0, 1], [-1, 0]], [left, bottom - 1]),
            "vitreous_right": ([[0, -1], [1, 0]], [right - 1, top]),
        }[self.orientation]
        return np.array(matrix), np.array(origin)

    def _upright(self, picture: np.ndarray) -> np.ndarray:
        if self.on_its_side:
            picture = np.rot90(picture, -1 if self.orientation == "vitreous_left" else 1)
        elif self.orientation == "upside_down":
            picture = picture[::-1]  # a mirror image, so that each column keeps its place
        return np.ascontiguousarray(picture)


NO_CORRECTION = Correction()


def to_runs(mask: np.ndarray) -> Runs:
    if not mask.any():
        return ()
    return tuple(np.flatnonzero(np.diff(mask.ravel(), prepend=False, append=False)).tolist())


def from_runs(runs: Runs, shape: tuple[int, ...]) -> np.ndarray:
    lengths = np.diff([0, *runs, shape[0] * shape[1]])
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(shape)
