"""Register two pictures of one retina with a quadratic transform, or say that it cannot be done.

A search over turn, zoom and shift proposes a pose. Blocks of the fixed image then look for
themselves in the moving one, each on its own, and a robust fit follows them. A right pose is
confirmed by many blocks and a wrong one by few, which is how failure is known.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from retinaflow.measure.fa.orientation import Level, Structure
from retinaflow.measure.fa.quadratic import (
    IDENTITY,
    fit_quadratic,
    jacobians,
    lattice,
    monomials,
    move,
)

TURN_STEP, ZOOM_STEP = np.radians(5), 1.08
# Steps each way, and poses to try. Most frames of a sequence are settled by the first search.
SEARCHES = ((1, 1, 1), (6, 8, 3))
MIN_BLOCKS, MIN_AGREEMENT = 20, 0.3
MAX_DISTORTION = 1.5  # greatest over least local stretch, anywhere in the fixed image
# How far a transform is expected to stray from a similarity at the image's edge, in half-widths.
SHEAR_SPREAD, BEND_SPREAD = 0.02, 0.01


class Registration(NamedTuple):
    """`transform` takes the fixed image's pixels to the moving one's, and is NaN on failure.

    `agreement` is the share of overlapping blocks that found themselves where it puts them.
    """

    transform: np.ndarray
    agreement: float

    @property
    def ok(self) -> bool:
        return bool(np.isfinite(self.transform).all())


class _Matches(NamedTuple):
    """Block centres, where they were found, and (N, 2, 2) how sharply in each direction."""

    points: np.ndarray
    targets: np.ndarray
    sharpness: np.ndarray
    cell: float  # the level's cell, in the moving image's pixels

    def misfit(self, transform: np.ndarray) -> np.ndarray:
        """In cells. A block that holds one straight vessel may slide along it at little cost."""
        error = (move(transform, self.points) - self.targets) / self.cell
        squared = np.einsum("ni,nij,nj->n", error, self.sharpness, error)
        return np.sqrt(2 * squared / np.trace(self.sharpness, axis1=1, axis2=2))


def register(fixed: Structure, moving: Structure) -> Registration:
    """Find the quadratic transform between two pictures of one retina.

    It finds turns of up to 30°, zooms from 0.55 to 1.85 and shifts of up to half the image.

    Parameters
    ----------
    fixed, moving : Structure
        From `structure`. The images may differ in size and in the polarity of their vessels.

    Returns
    -------
    Registration
        Not `ok` if too few blocks agree, or if the transform distorts too much.
    """
    best = 0.0
    for turns, zooms, tries in SEARCHES:
        for pose in _poses(fixed.coarse, moving.coarse, turns, zooms)[:tries]:
            transform, agreement = _follow(fixed.middle, moving.middle, pose)
            best = max(best, agreement)
            if agreement < MIN_AGREEMENT:
                continue
            matches = _match(fixed.fine, moving.fine, transform, block=40, stride=28, reach=4)
            transform = _fit(matches, transform, fixed.fine.grid.native, tolerances=(2, 1, 1))
            if _distortion(transform, fixed.fine.grid.native) <= MAX_DISTORTION:
                return Registration(transform, agreement)
    return Registration(np.full_like(IDENTITY, np.nan), best)


def _poses(fixed: Level, moving: Level, turns: int, zooms: int) -> list[np.ndarray]:
    """A similarity for each turn and zoom, with its best shift, from most to least likely."""
    size = np.array([cv2.getOptimalDFTSize(side * 3 // 2) for side in fixed.grid.shape[::-1]])
    reference = _spectrum(fixed.edges, size)
    centre, moving_centre = (np.array(level.edges.shape[1::-1]) / 2 for level in (fixed, moving))
    scores, similarities = [], []
    for turn, zoom in product(range(-turns, turns + 1), range(-zooms, zooms + 1)):
        spin = ZOOM_STEP**zoom * np.exp(1j * turn * TURN_STEP)
        linear = np.array([[spin.real, -spin.imag], [spin.imag, spin.real]])
        matrix = np.column_stack([linear, moving_centre - linear @ centre])
        edges = cv2.warpAffine(
            moving.edges,
            matrix,
            fixed.grid.shape[::-1],
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        )
        cross = cv2.mulSpectrums(_spectrum(edges, size), reference, 0, conjB=True)
        surface = (cv2.idft(cross).view(np.complex64)[..., 0] * np.complex64(spin**-2)).real
        peak = np.array(np.unravel_index(surface.argmax(), surface.shape))[::-1]
        matrix[:, 2] += linear @ ((peak + size // 2) % size - size // 2)
        scores.append(surface.max() / (surface.std() + 1e-20))
        similarities.append(matrix)
    cells = lattice(fixed.grid.shape, 3)
    return [
        fit_quadratic(
            fixed.grid.to_native(cells), moving.grid.to_native(cells @ m[:, :2].T + m[:, 2])
        )
        for m in np.array(similarities)[np.argsort(scores)[::-1][:3]]
    ]


def _spectrum(edges: np.ndarray, size: np.ndarray) -> np.ndarray:
    padded = np.zeros((size[1], size[0], 2), np.float32)
    padded[: edges.shape[0], : edges.shape[1]] = edges
    return cv2.dft(padded)


def _follow(fixed: Level, moving: Level, transform: np.ndarray) -> tuple[np.ndarray, float]:
    """Match and fit until the transform rests. Returns it with its agreement."""
    for _ in range(4):
        matches = _match(fixed, moving, transform, block=24, stride=16, reach=8)
        if len(matches.points) < MIN_BLOCKS:
            return transform, 0.0
        before = move(transform, matches.points)
        transform = _fit(matches, transform, fixed.grid.native, tolerances=(6, 4, 3, 2, 1.5, 1, 1))
        after = move(transform, matches.points)
        agreeing = int((np.hypot(*(after - matches.targets).T) < 1.5 * matches.cell).sum())
        if agreeing < MIN_BLOCKS / 2 or np.abs(after - before).max() < 4 * matches.cell:
            break
    return transform, agreeing / max(len(matches.points), MIN_BLOCKS / MIN_AGREEMENT)


def _match(
    fixed: Level, moving: Level, transform: np.ndarray, block: int, stride: int, reach: int
) -> _Matches:
    """Look for each block within `reach` cells of where the transform puts it."""
    seen = moving.seen_from(transform, fixed.grid).edges
    shared = (fixed.edges[..., 0] != 0) & (seen[..., 0] != 0)
    padded = np.pad(seen, [(reach, reach), (reach, reach), (0, 0)])
    window, span = block + 2 * reach, 2 * reach + 1
    corners = list(_blocks(shared, block, stride))
    surfaces = np.empty((len(corners), span, span))
    for surface, (x, y) in zip(surfaces, corners, strict=True):
        surface[:] = cv2.matchTemplate(
            padded[y : y + window, x : x + window],
            fixed.edges[y : y + block, x : x + block],
            cv2.TM_CCORR_NORMED,
        )
    peaks, sharpness = _peaks(surfaces)
    centres = np.reshape(corners, (-1, 2)) + (block - 1) / 2
    zoom = np.sqrt(abs(np.linalg.det(jacobians(transform, lattice(fixed.grid.native, 3))).mean()))
    return _Matches(
        fixed.grid.to_native(centres),
        move(transform, fixed.grid.to_native(centres + peaks - reach)),
        sharpness,
        cell=zoom * fixed.grid.step.mean(),
    )


def _blocks(shared: np.ndarray, block: int, stride: int) -> Iterator[tuple[int, int]]:
    """The upper left corners of the blocks that lie mostly in both fields."""
    ys, xs = (
        range((side - block) % stride // 2, side - block + 1, stride) for side in shared.shape
    )
    for y, x in product(ys, xs):
        if np.count_nonzero(shared[y : y + block, x : x + block]) > 0.7 * block**2:
            yield x, y


def _peaks(surfaces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (x, y) summit of each (N, S, S) surface between its samples, and its sharpness there."""
    count, span, _ = surfaces.shape
    inner = surfaces[:, 1:-1, 1:-1].reshape(count, (span - 2) ** 2)
    y, x = np.add(np.divmod(inner.argmax(axis=1), span - 2), 1)

    def at(dx: int, dy: int) -> np.ndarray:
        return surfaces[np.arange(count), y + dy, x + dx]

    slope = np.stack([at(1, 0) - at(-1, 0), at(0, 1) - at(0, -1)], axis=1) / 2
    xx, yy = 2 * at(0, 0) - at(1, 0) - at(-1, 0), 2 * at(0, 0) - at(0, 1) - at(0, -1)
    xy = (at(1, -1) + at(-1, 1) - at(1, 1) - at(-1, -1)) / 4
    bends, axes = np.linalg.eigh(np.stack([xx, xy, xy, yy], axis=1).reshape(-1, 2, 2))
    curvature = axes * np.maximum(bends, 1e-3)[:, None] @ axes.mT
    step = np.linalg.solve(curvature, slope[..., None])[..., 0].clip(-1, 1)
    # A peak's place is surer as the match stands further above the noise.
    height = at(0, 0).clip(0.01, 0.9)
    return np.column_stack([x, y]) + step, curvature * (height / (1 - height**2))[:, None, None]


def _fit(
    matches: _Matches, transform: np.ndarray, shape: tuple[int, ...], tolerances: tuple[float, ...]
) -> np.ndarray:
    """Reweighted least squares, heeding matches within about each tolerance (cells) in turn.

    Shear and bend are held back by a prior, so where nothing matches the transform carries on
    almost as a similarity.
    """
    if len(matches.points) < MIN_BLOCKS:
        return transform
    centre, radius = np.array(shape[::-1]) / 2, max(shape) / 2
    design = monomials((matches.points - centre) / radius)
    unit = np.eye(12)
    penalised = np.vstack(
        [
            np.array([unit[1] - unit[8], unit[2] + unit[7]]) / SHEAR_SPREAD,
            unit[[3, 4, 5, 9, 10, 11]] / BEND_SPREAD,
        ]
    )
    prior = penalised.T @ penalised * (matches.cell / radius) ** 2
    sharpness = matches.sharpness / matches.sharpness[:, [0, 1], [0, 1]].mean()
    anchors = lattice(shape, 3)
    for tolerance in tolerances:
        trust = (1 + (matches.misfit(transform) / tolerance) ** 2) ** -2 / tolerance**2
        weights = 4 * sharpness * trust[:, None, None]
        normal = np.einsum("nij,na,nb->iajb", weights, design, design).reshape(12, 12)
        moment = np.einsum("nij,nj,na->ia", weights, matches.targets, design).ravel()
        solution = np.linalg.lstsq(normal + prior, moment)[0].reshape(2, 6)
        transform = fit_quadratic(anchors, move(solution, (anchors - centre) / radius))
    return transform


def _distortion(transform: np.ndarray, shape: tuple[int, ...]) -> float:
    local = jacobians(transform, lattice(shape))
    stretch = np.linalg.svd(local, compute_uv=False)
    return stretch.max() / stretch.min() if (np.linalg.det(local) > 0).all() else np.inf
