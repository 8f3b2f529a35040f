"""From patch tokens to one row of features, and from a linear model's verdict back to patches.

A lesion covers few patches, so a mean over the picture would drown it. Each feature is instead
how strongly the few patches that lie furthest along one fixed direction do so.
"""

from collections.abc import Sequence
from functools import cache
from math import ceil
from typing import NamedTuple, Protocol

import numpy as np

from retinaflow.measure.embedding.preparing import Prepared

DIRECTIONS = 2048
HIGHEST_PATCHES = 8
HIGHEST_BSCANS = 0.25  # the share of a volume's B-scans that give a feature its value


class Network(Protocol):
    def patch_tokens(self, picture: np.ndarray) -> np.ndarray:
        """From RGB (rows, columns, 3) to (patches, width), in reading order."""


class Pooled(NamedTuple):
    """Features, and where each came from.

    Attributes
    ----------
    values : (features,) ndarray of float32
    pictures : (features,) ndarray of int
        The number of the picture in which each is highest.
    patches : (features, patches) ndarray of uint16
        The patches of that picture that gave it, numbered in reading order.
    """

    values: np.ndarray
    pictures: np.ndarray
    patches: np.ndarray


def pool_picture(network: Network, picture: Prepared) -> Pooled:
    """Describe a picture by `DIRECTIONS` features, which are the same for its mirror image.

    Parameters
    ----------
    network : Network
    picture : Prepared
        Its zones share out the directions, and the `HIGHEST_PATCHES` of each view.

    Returns
    -------
    Pooled
    """
    count = HIGHEST_PATCHES // len(picture.zones)
    zones = picture.zones.reshape(len(picture.zones), -1)
    zones = zones | (zones.sum(axis=1, keepdims=True) < count)  # one too small takes every patch
    grid = np.arange(zones.shape[1]).reshape(picture.zones.shape[1:])
    mirrored = network.patch_tokens(picture.pixels[:, ::-1])[grid[:, ::-1].ravel()]
    views = np.array([network.patch_tokens(picture.pixels), mirrored])
    values, patches = [], []
    for zone, directions in zip(
        zones, np.split(_directions(views.shape[2]), len(zones)), strict=True
    ):
        along = directions @ views[:, zone].transpose(0, 2, 1)  # (view, direction, patch)
        highest = np.argpartition(along, -count)[..., -count:]
        values.append(np.sort(np.take_along_axis(along, highest, 2)).mean(axis=2).mean(axis=0))
        patches.append(np.flatnonzero(zone).astype(np.uint16)[np.hstack([*highest])])
    return Pooled(np.concatenate(values), np.zeros(DIRECTIONS, int), np.vstack(patches))


def pool_volume(bscans: Sequence[Pooled]) -> Pooled:
    """Give each feature its mean over the quarter of the B-scans in which it is highest.

    A maximum would grow with the number of B-scans, and a mean of all would drown a lesion.

    Parameters
    ----------
    bscans : sequence of Pooled
        From `pool_picture`.

    Returns
    -------
    Pooled
    """
    values = np.array([bscan.values for bscan in bscans])
    highest = np.sort(values, axis=0)[-ceil(HIGHEST_BSCANS * len(bscans)) :]
    pictures = values.argmax(axis=0)
    patches = np.array([bscan.patches for bscan in bscans])[pictures, np.arange(len(pictures))]
    return Pooled(highest.mean(axis=0), pictures, patches)


def side_by_side(layers: Sequence[Pooled]) -> Pooled:
    """Join the features of several layers.

    Parameters
    ----------
    layers : sequence of Pooled
        From `pool_picture`.

    Returns
    -------
    Pooled
        With `DIRECTIONS` features for each layer, in their order.
    """
    return Pooled(
        np.concatenate([layer.values for layer in layers]),
        np.repeat(np.arange(len(layers)), DIRECTIONS),
        np.vstack([layer.patches for layer in layers]),
    )


def evidence_map(
    pictures: np.ndarray, patches: np.ndarray, standardised: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Share out a linear model's score among the patches that gave its features.

    Only features above their training mean are shared out. One below it says that something is
    absent, and that has no place.

    Parameters
    ----------
    pictures, patches : ndarray
        Those of a `Pooled`.
    standardised : (features,) ndarray
        Its values, in standard deviations from the training mean.
    weights : (features,) ndarray
        Log odds for each standard deviation.

    Returns
    -------
    (pictures, patches) ndarray
        Log odds, up to the last picture and the last patch that gave any feature.
    """
    evidence = np.zeros((int(pictures.max()) + 1, int(patches.max()) + 1))
    shares = weights * standardised.clip(min=0) / patches.shape[1]
    np.add.at(evidence, (pictures[:, None], patches), shares[:, None])
    return evidence


@cache
def _directions(width: int) -> np.ndarray:
    # Unlike `default_rng`, this generator is promised to give the same numbers in every release.
    normal = np.random.RandomState(0).standard_normal((DIRECTIONS, width))
    return (normal / np.sqrt(width)).astype(np.float32)
