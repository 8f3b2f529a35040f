"""Bring the frames of an angiogram onto one of them."""

from collections.abc import Sequence

import numpy as np

from retinaflow.measure.fa.orientation import Structure, aperture, inset, structure, without_missing
from retinaflow.measure.fa.quadratic import (
    IDENTITY,
    WorkingGrid,
    fit_quadratic,
    jacobians,
    lattice,
    move,
    resample,
)
from retinaflow.measure.fa.registration import Registration, register
from retinaflow.measure.memo import remembered

REFERENCES_TRIED = 3
NEIGHBOURS_TRIED = 2
OFF_CENTRE = 0.15  # of the width: a reference further from the usual view is a peripheral one
SAME_AREA = 0.03  # by which the reference may magnify areas more or less than the usual frame
LEAST_CLARITY = 0.6  # of the clearest frame's, which a reference needs


@remembered
def register_sequence(frames: Sequence[np.ndarray]) -> tuple[int, list[Registration]]:
    """Choose a reference frame, and register every frame to it.

    The reference is the clearest frame that most others match and that shows the usual view at the
    usual magnification, so neither a stray picture of the other eye nor a sweep of the periphery is
    taken for it.

    Parameters
    ----------
    frames : sequence of arrays (H, W)
        In order of time. They may differ in size, and have NaN where a pixel is missing.

    Returns
    -------
    reference : int
        The reference's place in `frames`.
    registrations : list of Registration
        From the reference's pixels to each frame's.
    """
    structures = [structure(frame) for frame in frames]
    untried = sorted(range(len(frames)), key=lambda n: -structures[n].clarity)
    attempts: list[tuple[int, int, list[Registration]]] = []
    while untried and len(attempts) < REFERENCES_TRIED:
        reference = untried[0]
        found = _register_to(reference, structures)
        matched = [n for n in range(len(frames)) if found[n].ok]
        attempts.append((len(matched), reference, found))
        if 2 * len(matched) >= len(frames):
            break
        untried = [n for n in untried if n not in matched]
    _, reference, found = max(attempts, key=lambda attempt: attempt[0])

    matched = [n for n in range(len(frames)) if found[n].ok]
    centre = np.array([frames[reference].shape[::-1]]) / 2
    views = np.vstack([move(found[n].transform, centre) / frames[n].shape[1] for n in matched])
    away = dict(zip(matched, np.hypot(*(views - np.median(views, axis=0)).T), strict=True))
    usual = [n for n in matched if away[n] < OFF_CENTRE]
    if usual and reference not in usual:
        reference = max(usual, key=lambda n: structures[n].clarity)
        found = _register_to(reference, structures)
    usual = [n for n in usual if found[n].ok] or [reference]
    typical = _usually_magnified(reference, usual, found, structures)
    if typical != reference:
        found = _rebased(found, typical, frames[reference].shape)
    return typical, found


def _usually_magnified(
    reference: int, candidates: list[int], found: list[Registration], structures: list[Structure]
) -> int:
    """The clearest frame that is magnified as most are, since areas are in its pixels.

    Otherwise a speck or a caption could choose between two clear frames, and so change an area.
    """
    centre = np.array([structures[reference].fine.grid.native[::-1]]) / 2
    areas = {
        n: np.linalg.det(jacobians(found[n].transform, centre)[0])
        / structures[n].fine.grid.native[1] ** 2
        for n in candidates
    }
    usual, least = np.median(list(areas.values())), LEAST_CLARITY * structures[reference].clarity
    clear = [n for n in candidates if structures[n].clarity >= least] or [reference]
    excess = {n: max(abs(areas[n] / usual - 1), SAME_AREA) for n in clear}
    return min(clear, key=lambda n: (excess[n], -structures[n].clarity))


def _rebased(found: list[Registration], to: int, shape: tuple[int, ...]) -> list[Registration]:
    """From another frame's pixels. Its own error is then common to all, so they stay aligned."""
    points = lattice(shape)
    starts = move(found[to].transform, points)
    rebased = [
        each._replace(transform=fit_quadratic(starts, move(each.transform, points)))
        if each.ok
        else each
        for each in found
    ]
    rebased[to] = found[to]._replace(transform=IDENTITY)
    return rebased


def _register_to(reference: int, structures: list[Structure]) -> list[Registration]:
    """Frames that do not match the reference try their neighbours in time, which look more alike.

    A neighbour is first drawn on the reference's grid, so no transforms have to be composed.
    """
    fixed = structures[reference]
    found = {reference: Registration(IDENTITY, 1.0)}
    for n in sorted(range(len(structures)), key=lambda n: abs(n - reference))[1:]:
        result = register(fixed, structures[n])
        registered = [k for k in found if found[k].ok and k != reference]
        for k in sorted(registered, key=lambda k: abs(k - n))[:NEIGHBOURS_TRIED]:
            if not result.ok:
                result = register(structures[k].seen_from(found[k].transform, fixed), structures[n])
        found[n] = result
    return [found[n] for n in range(len(structures))]


def working_grid(shape: tuple[int, ...], width: int) -> WorkingGrid:
    """The grid of at most `width` columns on which a sequence is measured."""
    return WorkingGrid.over(shape, min(1, width / shape[1]))


def align(frame: np.ndarray, transform: np.ndarray, target: WorkingGrid) -> np.ndarray:
    """Draw a frame on the reference's grid.

    Parameters
    ----------
    frame : array (H, W)
        NaN where a pixel is missing.
    transform : array (2, 6)
        From the reference's pixels to this frame's.
    target : WorkingGrid

    Returns
    -------
    float32 array of the shape of `target`, in the frame's units. NaN where it shows no retina.
    """
    source = working_grid(frame.shape, target.shape[1])
    small = source.shrink(frame)
    rim = max(1, round(small.shape[1] / 170))  # the edge of the field is soft
    small[~inset(aperture(without_missing(small)[0]), rim)] = np.nan
    return resample(small, source, transform, target)


def align_mask(mask: np.ndarray, transform: np.ndarray, target: WorkingGrid) -> np.ndarray:
    """As `align`, for an (H, W) mask drawn on the frame. False outside the frame."""
    source = working_grid(mask.shape, target.shape[1])
    return resample(source.shrink(mask), source, transform, target, outside=0) >= 0.5
