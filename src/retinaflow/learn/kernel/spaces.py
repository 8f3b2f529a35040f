"""The two feature variants, `whole` and `pca`, for any combination of layers.

Concatenated features are never built when they are wide. Each layer is reduced to matrices between
rows, and those add up across layers.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from retinaflow.learn.candidates import Split
from retinaflow.learn.kernel.grid import Layers
from retinaflow.learn.kernel.kernels import METRICS, Space, add_distances
from retinaflow.learn.kernel.simd import compiled


class Block(NamedTuple):
    """One set of features, such as a layer's histograms, with a row for each sample."""

    values: np.ndarray  # (rows, columns)
    counts: bool  # whether each row is a histogram; if not, values are real and may be NaN


TOTAL_VARIANCE = 10.0  # puts the paper's C and γ in a useful range for any number of bins

_BINS_AT_ONCE = 1024  # few enough for a slab of all rows to stay in the processor's cache


class Whole:
    """Relative frequencies, centred and scaled by one number, both from the training rows.

    Only the first `labelled` rows can be trained on.
    """

    def __init__(self, blocks: Mapping[str, Block], labelled: int) -> None:
        self._distances = {layer: _distances(b.values, labelled) for layer, b in blocks.items()}

    def spaces(self, split: Split, combinations: Sequence[Layers]) -> Iterator[Space]:
        n, rows = len(split.train), np.concatenate(split)
        blocks = {
            layer: distances.take(rows, axis=1).take(split.train, axis=2)
            for layer, distances in self._distances.items()
        }
        for layers in combinations:
            squares = sum((blocks[layer][0] for layer in layers[1:]), blocks[layers[0]][0])
            tested = np.array([blocks[layer][:, n:] for layer in layers])
            distances = np.concatenate([tested[:, :2].sum(axis=0), tested[:, 2:].max(axis=0)])
            # Distances alone give the dot products about the training mean (Torgerson's rule).
            variance = squares[:n].mean() / 2
            norms = squares.mean(axis=1) - variance
            scale = TOTAL_VARIANCE / (variance or 1.0)
            gram = (norms[:, None] + norms[:n] - squares) * (scale / 2)
            yield Space(gram, norms * scale, distances)


class PrincipalComponents:
    """Standardised frequencies on the leading components that hold `share` of their variance."""

    def __init__(self, blocks: Mapping[str, Block], share: float) -> None:
        self._counts = {layer: np.asarray(b.values, np.uint32, "C") for layer, b in blocks.items()}
        self._units = {layer: _units(counts) for layer, counts in self._counts.items()}
        self._share = share

    def spaces(self, split: Split, combinations: Sequence[Layers]) -> Iterator[Space]:
        n = len(split.train)
        for points, _ in self.components(split, combinations):
            distances = np.zeros((len(METRICS), len(split.test), n))
            add_distances(points[n:], points[:n], distances, False)
            yield Space(points @ points[:n].T, np.square(points).sum(axis=1), distances)

    def components(
        self, split: Split, combinations: Sequence[Layers]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Coordinates as (training then test rows, kept), and every component's variance share."""
        n, rows = len(split.train), np.concatenate(split).astype(np.int64)
        grams: dict[str, np.ndarray] = {}
        for layers in combinations:
            if sum(self._counts[layer].shape[1] for layer in layers) < n:
                slabs = [slab for layer in layers for slab in self._slabs(layer, rows, n)]
                features = np.hstack(slabs, dtype=np.float64)
                _, vectors, shares = self._leading(features[:n].T @ features[:n])
                yield features @ vectors, shares
            else:
                grams |= {key: self._gram(key, rows, n) for key in layers if key not in grams}
                gram = sum((grams[layer] for layer in layers[1:]), grams[layers[0]])
                values, vectors, shares = self._leading(gram[:n])
                lengths = np.sqrt(values)
                yield np.vstack([vectors * lengths, gram[n:] @ vectors / lengths]), shares

    def _leading(self, scatter: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        values, vectors = np.linalg.eigh(scatter)
        values, vectors = values[::-1].clip(min=0), vectors[:, ::-1]
        shares = values / (values.sum() or 1.0)
        enough = int(np.searchsorted(shares.cumsum(), self._share, side="right")) + 1
        kept = min(enough, int(np.count_nonzero(shares > 1e-7)))
        return values[:kept], np.ascontiguousarray(vectors[:, :kept]), shares

    def _slabs(self, layer: str, rows: np.ndarray, n: int) -> Iterator[np.ndarray]:
        counts = self._counts[layer]
        for start in range(0, counts.shape[1], _BINS_AT_ONCE):
            yield _standardised(counts, self._units[layer], rows, n, start, start + _BINS_AT_ONCE)

    def _gram(self, layer: str, rows: np.ndarray, n: int) -> np.ndarray:
        """Single precision within a slab halves the time; the slabs add up in double."""
        gram = np.zeros((len(rows), n))
        for slab in self._slabs(layer, rows, n):
            train = slab[:n]
            gram[:n] += train @ train.T
            gram[n:] += slab[n:] @ train.T
        return gram


def _units(counts: np.ndarray) -> np.ndarray:
    """For each row, the relative frequency of one count."""
    return 1 / np.maximum(counts.sum(axis=1, dtype=np.float64), 1)


def _distances(counts: np.ndarray, n: int) -> np.ndarray:
    """From all rows to the first `n`, as (METRICS, rows, n)."""
    units = _units(counts)[:, None]
    distances = np.zeros((len(METRICS), len(counts), n))
    for start in range(0, counts.shape[1], _BINS_AT_ONCE):
        slab = np.multiply(counts[:, start : start + _BINS_AT_ONCE], units, order="C")
        add_distances(slab, slab[:n], distances, True)
    for lower in distances[:, :n]:
        lower += lower.T
    return distances


@compiled
def _standardised(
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
        scale[k] = 1 / np.sqrt(variance) if variance > (1e-12 * mean[k]) ** 2 else 0.0
    slab = np.empty((len(rows), bins), np.float32)
    for i, row in enumerate(rows):
        source, unit = counts[row, start:stop], units[row]
        for k in range(bins):
            slab[i, k] = (source[k] * unit - mean[k]) * scale[k]
    return slab
