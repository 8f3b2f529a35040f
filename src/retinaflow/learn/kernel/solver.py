"""The solver of a two-class SVM on a precomputed kernel, for a whole row of penalties.

It solves libsvm's dual in signed multipliers: maximise y·β − ½ βᵀKβ, where Σβ = 0 and each β lies
between 0 and yC. `slope` is the gradient y − Kβ.

Pairwise steps (SMO with the second-order choice of Fan, Chen and Lin 2005) find out cheaply which
multipliers are free, but crawl when the kernel has low rank and C is large. So bursts of them
alternate with Newton steps on the free multipliers, whose Cholesky factor is updated, not rebuilt.
"""

from typing import NamedTuple

import numpy as np

from retinaflow.learn.kernel.simd import compiled, helper, larger, tag_of, tagged

TOLERANCE = 1e-3  # libsvm's, on the same measure
STEPS_PER_ROW = 1000  # a fit that needs more pairwise steps is given up

_BURST = 20
_RIDGE = 1e-10  # lets a singular block be factored; a step along its null space ends at a bound
_NEARLY = 1 - 1e-9  # a step that goes this far towards a bound has reached it
_HUGE = 1e300
_LEAST_CURVATURE = 1e-12  # libsvm's τ
_LEAST_PIVOT = 1e-30  # for a row whose kernel is all zero
_MOST_TIGHTENING = 1e-7  # of the tolerance, for a flat kernel
_FEW_BOUNDED = 0.25  # of the support vectors


class _Dual(NamedTuple):
    kernel: np.ndarray
    diagonal: np.ndarray
    beta: np.ndarray
    slope: np.ndarray
    low: np.ndarray
    high: np.ndarray


class _Face(NamedTuple):
    """The first `size` members are free, and UᵀU is their block of the kernel for U = `factor`."""

    members: np.ndarray
    is_member: np.ndarray
    factor: np.ndarray
    pull: np.ndarray  # U⁻ᵀ slope
    ones: np.ndarray  # U⁻ᵀ 1
    scratch: np.ndarray
    before: np.ndarray  # β as `slope` last saw it


def solve(
    kernel: np.ndarray, positive: np.ndarray, penalties: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit one machine for each penalty, each starting from the last.

    Parameters
    ----------
    kernel : (rows, rows) array
        Finite and positive semidefinite.
    positive : (rows,) bool array
        Marks one of the two classes.
    penalties : (penalties,) array
        Ascending values of C.

    Returns
    -------
    weights : (penalties, rows) array
    biases : (penalties,) array
        A row's margin is weights · its kernel row + bias. A fit that failed has a bias of NaN.
    """
    n = len(positive)
    if kernel.shape != (n, n) or np.count_nonzero(positive) in (0, n):
        raise ValueError("need a square kernel with one row per label, and both classes")
    vectors = np.zeros((9, n))
    dual = (np.ascontiguousarray(kernel, np.float64), *vectors[:5])
    face = (np.empty(n, np.int64), np.zeros(n, np.bool_), np.empty((n, n)), *vectors[5:])
    weights, biases = np.empty((len(penalties), n)), np.empty(len(penalties))
    y = np.where(positive, 1.0, -1.0)
    _follow_penalties(dual, face, y, penalties, STEPS_PER_ROW * n, weights, biases)
    return weights, biases


@compiled
def _follow_penalties(
    dual_arrays: tuple,
    face_arrays: tuple,
    y: np.ndarray,
    penalties: np.ndarray,
    limit: int,
    weights: np.ndarray,
    biases: np.ndarray,
) -> None:
    dual, face = _Dual(*dual_arrays), _Face(*face_arrays)
    spread = 0.0  # about the rows' variance in the kernel's space
    for t in range(len(y)):
        dual.diagonal[t], dual.slope[t] = dual.kernel[t, t], y[t]
        spread += (dual.kernel[t, t] - dual.kernel[t, t - 1]) / len(y)
    size = int(np.int64(0))  # a literal 0 would have each helper compiled twice
    for c, penalty in enumerate(penalties):
        _widen_box(dual, y, penalties[max(c - 1, 0)], penalty)
        # With a flat kernel and a small C, all decisions lie within libsvm's tolerance of each
        # other. Tighten it there, or their order would be an accident of the solver's path.
        tolerance = TOLERANCE * min(1.0, max(penalty * spread, _MOST_TIGHTENING))
        biases[c] = np.nan
        credit = 0
        for _ in range(limit // _BURST):
            converged, bias = _pairwise_burst(dual, tolerance)
            if converged:
                biases[c] = bias
                break
            credit += _BURST
            if credit >= _newton_cost(dual, face):
                size, credit = _newton(dual, face, _gather_free(dual, face, size)), 0
        for t in range(len(y)):
            weights[c, t] = dual.beta[t]


@helper
def _widen_box(dual: _Dual, y: np.ndarray, old: float, new: float) -> None:
    """Move to a greater penalty. If few multipliers are at the old one, β is nearly right as is."""
    _, _, beta, slope, low, high = dual
    bounded = support = 0
    for t in range(len(y)):
        low[t], high[t] = min(0.0, y[t] * new), max(0.0, y[t] * new)
        bounded += abs(beta[t]) == old
        support += beta[t] != 0
    if bounded > _FEW_BOUNDED * support:
        for t in range(len(y)):
            beta[t] = y[t] * new if abs(beta[t]) == old else beta[t] * (new / old)
            slope[t] = y[t] - (y[t] - slope[t]) * (new / old)


@helper
def _pairwise_burst(dual: _Dual, tolerance: float) -> tuple[bool, float]:
    """Take some SMO steps. Returns whether the optimum is reached, and then its bias."""
    kernel, diagonal, beta, slope, low, high = dual
    n, mask = len(beta), np.int64(1)
    while mask < n:
        mask = 2 * mask + 1
    i = j = np.int64(0)
    move = 0.0
    for step in range(_BURST + 1):
        top = tagged(-_HUGE, i, mask)
        for t in range(n):
            slope[t] -= move * (kernel[i, t] - kernel[j, t])
            top = larger(top, tagged(slope[t] if beta[t] < high[t] else -_HUGE, t, mask))
        if step == _BURST:
            break
        i = tag_of(top, mask)
        top, own = slope[i], diagonal[i]
        best, widest = -1.0, -_HUGE
        for t in range(n):
            gap = top - slope[t] - (0.0 if beta[t] > low[t] else _HUGE)
            widest = larger(widest, gap)
            curvature = max(own + diagonal[t] - 2 * kernel[i, t], _LEAST_CURVATURE)
            best = larger(best, tagged(max(gap, 0.0) ** 2 / curvature, t, mask))
        if widest < tolerance:
            return True, top - widest / 2
        j = tag_of(best, mask)
        curvature = max(own + diagonal[j] - 2 * kernel[i, j], _LEAST_CURVATURE)
        up, down = high[i] - beta[i], beta[j] - low[j]
        move = min((top - slope[j]) / curvature, up, down)
        beta[i] = high[i] if move >= up * _NEARLY else beta[i] + move
        beta[j] = low[j] if move >= down * _NEARLY else beta[j] - move
    return False, 0.0


@helper
def _is_free(dual: _Dual, t: int) -> bool:
    return (dual.low[t] < dual.beta[t]) & (dual.beta[t] < dual.high[t])


@helper
def _newton_cost(dual: _Dual, face: _Face) -> float:
    """The time that a Newton step would take now, in pairwise steps. It is fitted to timings."""
    n = len(dual.beta)
    free = changed = 0
    for t in range(n):
        free += _is_free(dual, t)
        changed += _is_free(dual, t) != face.is_member[t]
    return free * (n + (changed + 3) * (free + 60)) / (8 * n)


@helper
def _gather_free(dual: _Dual, face: _Face, size: int) -> int:
    """Bring the face up to date with the pairwise steps. Returns its new size."""
    members, factor, column = face.members, face.factor, face.scratch
    for k in range(size - 1, -1, -1):
        if not _is_free(dual, members[k]):
            size = _drop(face, size, k)
    for t in range(len(dual.beta)):
        if _is_free(dual, t) and not face.is_member[t]:
            for k in range(size):
                column[k] = dual.kernel[t, members[k]]
            _solve_transposed(factor, column, size)
            rest = dual.diagonal[t]
            for k in range(size):
                factor[k, size] = column[k]
                rest -= column[k] * column[k]
            factor[size, size] = np.sqrt(max(rest, 0.0) + _RIDGE * dual.diagonal[t] + _LEAST_PIVOT)
            members[size], face.is_member[t] = t, True
            size += 1
    return size


@helper
def _drop(face: _Face, size: int, place: int) -> int:
    """Remove a member. Givens rotations make the factor triangular again."""
    members, is_member, factor, pull, ones, carry, _ = face
    is_member[members[place]] = False
    size -= 1
    for k in range(place + 1):
        source, target = factor[k, place + 1 :], factor[k, place:] if k < place else carry[place:]
        for t in range(size - place):
            target[t] = source[t]
    for k in range(place, size):
        members[k] = members[k + 1]
        upper, lower, row = carry[k:size], factor[k + 1, k + 1 :], factor[k, k:]
        length = np.sqrt(upper[0] ** 2 + lower[0] ** 2)
        cos, sin = upper[0] / length, lower[0] / length
        for t in range(len(upper)):
            row[t], upper[t] = cos * upper[t] + sin * lower[t], cos * lower[t] - sin * upper[t]
        for x in (pull, ones):
            x[k], x[k + 1] = cos * x[k] + sin * x[k + 1], cos * x[k + 1] - sin * x[k]
    return size


@helper
def _solve_transposed(factor: np.ndarray, x: np.ndarray, size: int) -> None:
    for k in range(size):
        value = x[k] = x[k] / factor[k, k]
        row, rest = factor[k, k + 1 : size], x[k + 1 : size]
        for t in range(len(row)):
            rest[t] -= value * row[t]


@helper
def _newton_direction(face: _Face, size: int) -> None:
    """Put in `scratch` the step to the face's optimum, were there no bounds. It sums to zero."""
    _, _, factor, pull, ones, step, _ = face
    along = norm = 0.0
    for k in range(size):
        along += ones[k] * pull[k]
        norm += ones[k] * ones[k]
    largest = size - 1
    for k in range(size - 1, -1, -1):
        value = pull[k] = pull[k] - along / norm * ones[k]
        row, rest = factor[k, k + 1 : size], step[k + 1 : size]
        for t in range(len(row)):
            value -= row[t] * rest[t]
        step[k] = value / factor[k, k]
        if abs(step[k]) > abs(step[largest]):
            largest = k
    # Rounding must not move Σβ. The largest step can be all rounding, and dwarf the others' sum.
    step[largest] = 0.0
    step[largest] = -step[:size].sum()


@helper
def _newton(dual: _Dual, face: _Face, size: int) -> int:
    """Optimise the free multipliers, dropping each that meets a bound. Returns how many stay."""
    kernel, _, beta, slope, low, high = dual
    members, _, factor, pull, ones, step, before = face
    for t in range(len(beta)):
        before[t] = beta[t]
    for k in range(size):
        pull[k], ones[k] = slope[members[k]] - slope[members[0]], 1.0
    _solve_transposed(factor, pull, size)
    _solve_transposed(factor, ones, size)
    while size > 1:
        _newton_direction(face, size)
        length, blocked = 1.0, -1
        for k in range(size):
            room = (high if step[k] > 0 else low)[members[k]] - beta[members[k]]
            if abs(room) < length * abs(step[k]):
                length, blocked = room / step[k], k
        for k in range(size):
            t, move = members[k], length * step[k]
            bound = high[t] if step[k] > 0 else low[t]
            beta[t] = bound if abs(move) > _NEARLY * abs(bound - beta[t]) else beta[t] + move
            pull[k] *= 1 - length
        if blocked < 0:
            break
        size = _drop(face, size, blocked)
    for i in range(len(beta)):
        move = beta[i] - before[i]
        if move != 0:
            for t in range(len(beta)):
                slope[t] -= move * kernel[i, t]
    return size
