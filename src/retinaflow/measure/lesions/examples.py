"""The few cells of a traced picture that a classifier learns from."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from retinaflow.measure.lesions.features import pixel_features
from retinaflow.measure.lesions.planes import SEEN, Planes, blurred, resized

DRAWN = 0.03  # the share of a picture's cells
FEWEST_DRAWN = 6000
NEAR_LESION = 3  # cells
ENLARGEMENT = 4
ENLARGED_SHARE = 0.25  # of the number of cells that are drawn at the true size


class Examples(NamedTuple):
    """Cells in a random order.

    Attributes
    ----------
    features : (cells, features) ndarray of float16
    coverage : (cells,) ndarray
        The share of each that is lesion.
    weight : (cells,) ndarray
        How many of the picture's cells each stands for; 0 for one of an enlarged copy.
    """

    features: np.ndarray
    coverage: np.ndarray
    weight: np.ndarray


def training_examples(planes: Planes, coverage: np.ndarray) -> Examples:
    """Draw cells from a traced picture, and from an enlarged copy of its lesions.

    A third are drawn evenly, a third in and around the lesions, and a third where anything stands
    out, since vessels and reflections are what is mistaken for a lesion. The enlarged copy shows
    what a lesion looks like that is larger than any that was traced.

    Parameters
    ----------
    planes : Planes
    coverage : (rows, columns) ndarray of float32
        The tracing on the working grid.

    Returns
    -------
    Examples
    """
    rng = np.random.default_rng(0)
    count = max(FEWEST_DRAWN, DRAWN * np.sum(planes.state == SEEN))
    parts = [_draw(planes, coverage, count, rng)]
    if coverage.any():
        enlarged = _draw(*_enlarged(planes, coverage), ENLARGED_SHARE * count, rng)
        parts.append(enlarged._replace(weight=0 * enlarged.weight))
    order = rng.permutation(sum(len(part.weight) for part in parts))
    return Examples(*(np.concatenate(column)[order] for column in zip(*parts, strict=True)))


def _draw(planes: Planes, coverage: np.ndarray, count: float, rng: np.random.Generator) -> Examples:
    seen = planes.state == SEEN
    fine, middle, coarse = (blurred(planes.greys[0], sigma) for sigma in (1.5, 3, 6))
    salience = (
        np.abs(fine - middle) + np.abs(middle - coarse) + 0.3 * np.abs(fine - np.median(fine))
    )
    densities = [
        seen * each
        for each in (planes.focus, planes.focus * salience**2, blurred(coverage, NEAR_LESION))
    ]
    density = sum((each / each.sum() for each in densities if each.any()), np.zeros(seen.shape))
    chance = np.minimum(count / len(densities) * density, 1)
    drawn = rng.random(seen.shape) < chance
    features = pixel_features(planes)[:, drawn].T.astype(np.float16)
    return Examples(features, coverage[drawn], (1 / chance[drawn]).astype(np.float32))


def _enlarged(planes: Planes, coverage: np.ndarray) -> tuple[Planes, np.ndarray]:
    """The part of the grid that holds the most lesion, on a grid of the same size."""
    shape = coverage.shape
    sides = np.maximum(np.array(shape) // ENLARGEMENT, 1)
    centre = np.unravel_index(blurred(coverage, sides.min() / 4).argmax(), shape)
    top, left = np.clip(centre - sides // 2, 0, shape - sides)

    def part(image: np.ndarray) -> np.ndarray:
        return resized(resized(image, shape)[top:, left:][: sides[0], : sides[1]], shape)

    greys, context = (np.stack([*map(part, maps)]) for maps in (planes.greys, planes.context))
    state = SEEN * (part((planes.state == SEEN).astype(np.float32)) > 0.5).astype(np.uint8)
    return replace(planes, greys=greys, context=context, state=state, focus=1.0), part(coverage)
