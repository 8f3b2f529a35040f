"""The two feature variants, `whole` and `pca`, for any combination of blocks of features.

Counts become relative frequencies. Real values are filled and standardised by the training rows.
Blocks of counts share one unit, so they are joined as they are. In a combination with a real-valued
block there is no common unit, and each block is given the same weight, whatever its width.

Joined features are never built when they are wide. Each block is reduced to matrices between rows,
and those add up across blocks.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from retinaflow.learn.candidates import Split
from retinaflow.learn.kernel.grid import Layers
from retinaflow.learn.kernel.kernels import METRICS, Space, add_distances
from retinaflow.learn.kernel.simd import compiled
from retinaflow.learn.scaling import fit_scaler, standardise

TOTAL_VARIANCE = 10.0  # puts the paper's C and γ in a useful range for any number of bins

_BINS_AT_ONCE = 1024  # few enough for a slab of all rows to stay in the processor's cache
_LEAST_SHARE = 1e-7  # of the variance; a smaller component is the rounding of single precision
_LEAST_SPREAD = 1e-12  # of a bin's mean; a bin that varies less is constant but for rounding


class Block(NamedTuple):
    """One set of features, such as a layer's histograms, with a row for each sample."""

    values: np.ndarray  # (rows, columns)
    counts: bool  # whether each row is a histogram; if not, values are real and may be NaN


class Whole:
    """All features, centred and scaled by one number, both from the training rows.

    Parameters
    ----------
    blocks : mapping of name to Block
    labelled : int
        Only this many first rows can be trained on.
    """

    def __init__(self, blocks: Mapping[str, Block], labelled: int) -> None:
        self._blocks = blocks
        # Distances between histograms depend on no other row, so they serve every split.
        self._between_counts = {
            name: _distances(values, _units(values), labelled)
            for name, (values, counts) in blocks.items()
            if counts
        }

    def spaces(self, split: Split, combinations: Sequence[Layers]) -> Iterator[Space]:
        """The space of `split` for each combination of the blocks' names."""
        n, rows = len(split.train), np.concatenate(split)
        between = {name: self._between(name, rows, n) for name in self._blocks}
        for names in combinations:
            parts = [between[name] for name in names]
            if not all(self._blocks[name].counts for name in names):
                # In each metric, a block's training rows are on average 1 apart.
                means = [part[:, :n].mean(axis=(1, 2), keepdims=True) for part in parts]
                parts = [p / np.where(m > 0, m, np.inf) for p, m in zip(parts, means, strict=True)]
            squares = sum((part[0] for part in parts[1:]), parts[0][0])
            tested = np.array([part[:, n:] for part in parts])
            distances = np.concatenate([tested[:, :2].sum(axis=0), tested[:, 2:].max(axis=0)])
            # Distances alone give the dot products about the training mean (Torgerson's rule).
            variance = squares[:n].mean() / 2
            norms = squares.mean(axis=1) - variance
            scale = TOTAL_VARIANCE / (variance or 1.0)
            gram = (norms[:, None] + norms[:n] - squares) * (scale / 2)
            yield Space(gram, norms * scale, distances)

    def _between(self, name: str, rows: np.ndarray, n: int) -> np.ndarray:
        values, counts = self._blocks[name]
        if counts:
            return self._between_counts[name].take(rows, axis=1).take(rows[:n], axis=2)
        return _distances(_standardised_values(values, rows, n), np.ones(len(rows)), n)


class PrincipalComponents:
    """Standardised features on the training rows' leading principal components.

    Parameters
    ----------
    blocks : mapping of name to Block
    share : float
        Of the variance, from 0 to 1, that the kept components must hold.
    """

    def __init__(self, blocks: Mapping[str, Block], share: float) -> None:
        self._values = {name: typed_values(block) for name, block in blocks.items()}
        self._units = {name: _units(values) for name, (values, counts) in blocks.items() if counts}
        self._share = share

    def spaces(self, split: Split, combinations: Sequence[Layers]) -> Iterator[Space]:
        """The space of `split` for each combination of the blocks' names."""
        n = len(split.train)
        for points, _ in self.components(split, combinations):
            distances = np.zeros((len(METRICS), len(split.test), n))
            add_distances(points[n:], points[:n], distances, False)
            yield Space(points @ points[:n].T, np.square(points).sum(axis=1), distances)

    def components(
        self, split: Split, combinations: Sequence[Layers]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Project the rows of `split`, for each combination of the blocks' names.

        Yields
        ------
        points : (training then test rows, kept components) array
        shares : (components,) array
            Every component's share of the variance, descending.
        """
        n, rows = len(split.train), np.concatenate(split).astype(np.int64)
        grams: dict[str, np.ndarray] = {}
        for names in combinations:
            mixed = not all(name in self._units for name in names)
            each = n * TOTAL_VARIANCE / len(names)  # a block's sum of squares, if they are mixed
            if sum(self._values[name].shape[1] for name in names) < n:
                parts = [np.hstack([*self._slabs(name, rows, n)], dtype=float) for name in names]
                if mixed:
                    parts = [p * np.sqrt(each / (np.square(p[:n]).sum() or 1)) for p in parts]
                features = np.hstack(parts)
                _, vectors, shares = self._leading(features[:n].T @ features[:n])
                yield features @ vectors, shares
            else:
                grams |= {name: self._gram(name, rows, n) for name in names if name not in grams}
                parts = [grams[name] for name in names]
                if mixed:
                    parts = [part * (each / (part.trace() or 1)) for part in parts]
                gram = sum(parts[1:], parts[0])
                values, vectors, shares = self._leading(gram[:n])
                lengths = np.sqrt(values)
                yield np.vstack([vectors * lengths, gram[n:] @ vectors / lengths]), shares

    def _leading(self, scatter: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        values, vectors = np.linalg.eigh(scatter)
        values, vectors = values[::-1].clip(min=0), vectors[:, ::-1]
        shares = values / (values.sum() or 1.0)
        enough = int(np.searchsorted(shares.cumsum(), self._share, side="right")) + 1
        kept = min(enough, int(np.count_nonzero(shares > _LEAST_SHARE)))
        return values[:kept], np.ascontiguousarray(vectors[:, :kept]), shares

    def _slabs(self, name: str, rows: np.ndarray, n: int) -> Iterator[np.ndarray]:
        """A block's standardised columns, some at a time."""
        values = self._values[name]
        for start in range(0, values.shape[1], _BINS_AT_ONCE):
            stop = start + _BINS_AT_ONCE
            if name in self._units:
                yield _standardised_counts(values, self._units[name], rows, n, start, stop)
            else:
                yield _standardised_values(values[:, start:stop], rows, n)

    def _gram(self, name: str, rows: np.ndarray, n: int) -> np.ndarray:
        """Single precision within a slab of counts halves the time; the slabs add up in double."""
        gram = np.zeros((len(rows), n))
        for slab in self._slabs(name, rows, n):
            train = slab[:n]
            gram[:n] += train @ train.T
            gram[n:] += slab[n:] @ train.T
        return gram


def typed_values(block: Block) -> np.ndarray:
    """A block's values (rows, columns) as float64, or as uint32 if they are counts."""
    values = np.asarray(block.values, np.uint32 if block.counts else float, "C")
    if block.counts and values is not block.values and not np.array_equal(values, block.values):
        raise ValueError("counts must be whole numbers from 0; give other values counts=False")
    return values


def _units(counts: np.ndarray) -> np.ndarray:
    """For each row, the relative frequency of one count."""
    return 1 / np.maximum(counts.sum(axis=1, dtype=np.float64), 1)


def _distances(values: np.ndarray, units: np.ndarray, n: int) -> np.ndarray:
    """From all rows, each times its unit, to the first `n`, as (METRICS, rows, n)."""
    distances = np.zeros((len(METRICS), len(values), n))
    for start in range(0, values.shape[1], _BINS_AT_ONCE):
        slab = np.multiply(values[:, start : start + _BINS_AT_ONCE], units[:, None], order="C")
        add_distances(slab, slab[:n], distances, True)
    for lower in distances[:, :n]:
        lower += lower.T
    return distances


def _standardised_values(values: np.ndarray, rows: np.ndarray, n: int) -> np.ndarray:
    """Real values of `rows`, filled and standardised by the first `n`."""
    chosen = np.asarray(values[rows], float)
    return standardise(fit_scaler(chosen[:n]), chosen)


@compiled
def _standardised_counts(
    counts: np.ndarray, units: np.ndarray, rows: np.ndarray, n: int, start: int, stop: int
) -> np.ndarray:
    """Frequencies of some bins of `rows`, standardised by the first `n`; constant bins give 0."""
    first = counts[rows[0], start:stop]
    bins = len(first)
    mean, scale, origin = np.zeros(bins), np.zeros(bins), np.zeros(bins)
    for k in range(bins):
        origin[k] = first[k] * units[rows[0]]
    for row in rows[:n]:
        source, unit = counts[row, start:stop], units[row]
        for k in range(bins):
            offset = source[k] * unit - origin[k]
            mean[k] += offset
            scale[k] += offset * offset
    for k in range(bins):
        variance = scale[k] / n - (mean[k] / n) ** 2
        mean[k] = origin[k] + mean[k] / n
        scale[k] = 1 / np.sqrt(variance) if variance > (_LEAST_SPREAD * mean[k]) ** 2 else 0.0
    slab = np.empty((len(rows), bins), np.float32)
    for i, row in enumerate(rows):
        source, unit = counts[row, start:stop], units[row]
        for k in range(bins):
            slab[i, k] = (source[k] * unit - mean[k]) * scale[k]
    return slab
