"""Score KNN and SVM on histograms for every combination of layers, and fit the chosen ones.

All rows are samples, in the same order for every layer. Labels run from 0, and every training part
must hold every class. Nothing passes from one split to another but distances between pairs of rows.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from retinaflow.learn.candidates import Arrays, Candidate, Scored, Split
from retinaflow.learn.kernel import svm
from retinaflow.learn.kernel.grid import (
    VARIANCE_KEPT,
    KernelGrid,
    Variant,
    candidates_of,
    layer_combinations,
)
from retinaflow.learn.kernel.kernels import METRICS, Space, nearest
from retinaflow.learn.kernel.spaces import Block, PrincipalComponents, Whole
from retinaflow.progress import progress


def search(
    blocks: Mapping[str, Block],
    y: np.ndarray,
    splits: Sequence[Split],
    grid: KernelGrid,
    variants: Sequence[Variant] = ("whole", "pca"),
    variance_kept: float = VARIANCE_KEPT,
) -> Iterator[Scored]:
    """One block of scores for each variant and combination of layers."""
    classifiers, named = grid.classifiers(), layer_combinations(list(blocks))
    bank = _Bank(classifiers, int(y.max()) + 1)
    for variant in variants:
        features = _features(blocks, len(y), variant, variance_kept)
        scores: dict[str, list[np.ndarray]] = {name: [] for name in named}
        for split in progress(splits, f"splits of {variant} features"):
            labels = y[split.train]
            for name, space in zip(
                named, features.spaces(split, list(named.values())), strict=True
            ):
                scores[name].append(bank.score(space, labels))
        for name in named:
            yield Scored(candidates_of(name, variant, classifiers), scores.pop(name))


def fit(
    blocks: Mapping[str, Block],
    y: np.ndarray,
    candidates: list[Candidate],
    variance_kept: float = VARIANCE_KEPT,
) -> Arrays:
    """Fit on all rows. The model is their counts and labels, and each SVM's weights and bias."""
    classes = int(y.max()) + 1
    machines = np.zeros((len(candidates), classes * (classes - 1) // 2, len(y) + 1))
    everything = Split(np.arange(len(y)), np.arange(0))
    trained = [c if c["classifier"] == "svm" else None for c in candidates]
    for places, space in _spaces_of(trained, blocks, everything, variance_kept):
        bank = _Bank([candidates[place] for place in places], classes)
        for members, _, weights in bank.machines(space, y):
            machines[places[members]] = weights
    arrays = {"labels": y, "machines": machines, "variance_kept": np.array(variance_kept)}
    named = layer_combinations(list(blocks))
    used = {layer for candidate in candidates for layer in named[candidate["layers"]]}
    for number, (layer, (counts, _)) in enumerate(blocks.items()):
        if layer in used:
            arrays[f"counts_{number}"] = counts.astype(np.min_scalar_type(counts.max()))
    return arrays


def predict(arrays: Arrays, blocks: Mapping[str, Block], candidates: list[Candidate]) -> np.ndarray:
    """Scores as (candidate, row, class), given the layers and candidates that `fit` was given."""
    y, rows = arrays["labels"], len(next(iter(blocks.values())).values)
    n, classes = len(y), int(y.max()) + 1
    scores = np.empty((len(candidates), rows, classes))
    at_once = max(n, 256)  # matrices between all rows grow with the square of their number
    for start in range(0, rows, at_once):
        stop = min(start + at_once, rows)
        joined = {
            layer: Block(np.vstack([arrays[f"counts_{number}"], counts[start:stop]]), counts=True)
            for number, (layer, (counts, _)) in enumerate(blocks.items())
            if f"counts_{number}" in arrays
        }
        split = Split(np.arange(n), n + np.arange(stop - start))
        for places, space in _spaces_of(candidates, joined, split, float(arrays["variance_kept"])):
            bank = _Bank([candidates[place] for place in places], classes)
            scores[places, start:stop] = bank.score(space, y, arrays["machines"][places])
    return scores


def _features(
    blocks: Mapping[str, Block], labelled: int, variant: str, kept: float
) -> Whole | PrincipalComponents:
    return Whole(blocks, labelled) if variant == "whole" else PrincipalComponents(blocks, kept)


def _spaces_of(
    candidates: Sequence[Candidate | None], blocks: Mapping[str, Block], split: Split, kept: float
) -> Iterator[tuple[np.ndarray, Space]]:
    """Each space that the candidates need, with the places of those that live in it."""
    named = layer_combinations(list(blocks))
    wanted: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, candidate in enumerate(candidates):
        if candidate:
            wanted[candidate["variant"]][candidate["layers"]].append(place)
    for variant, places in wanted.items():
        chosen = [named[name] for name in places]
        used = {layer: blocks[layer] for layers in chosen for layer in layers}
        spaces = _features(used, len(split.train), variant, kept).spaces(split, chosen)
        yield from zip(map(np.array, places.values()), spaces, strict=True)


class _Bank:
    """Classifiers, grouped so that one ranking serves every k and one kernel every C."""

    def __init__(self, classifiers: list[Candidate], classes: int) -> None:
        self._count, self._classes = len(classifiers), classes
        self._pairs = list(combinations(range(classes), 2))
        groups = defaultdict(list)
        for place, each in enumerate(classifiers):
            if each["classifier"] == "knn":
                groups[each["metric"], 0].append((each["k"], place))
            else:
                shape = each.get("gamma") or each.get("degree") or 0
                groups[each["kernel"], shape].append((float(each["C"]), place))
        self._groups: list[tuple[str, float, np.ndarray, np.ndarray]] = []
        for (kind, shape), members in groups.items():
            strengths, places = zip(*sorted(members), strict=True)
            self._groups.append((kind, shape, np.array(strengths), np.array(places)))

    def score(self, space: Space, y: np.ndarray, fitted: np.ndarray | None = None) -> np.ndarray:
        """Scores of the space's test rows, as (classifier, row, class)."""
        n, tested = len(y), space.distances.shape[1]
        decisions = np.zeros((self._count, len(self._pairs), tested))
        for members, kernel, weights in self.machines(space, y, fitted):
            decisions[members] = weights[..., :n] @ kernel[n:].T + weights[..., n:]
        scores = self._class_scores(decisions)
        for kind, _, ks, members in self._groups:
            if kind in METRICS:
                ks = np.minimum(ks, n)
                neighbours = y[nearest(space.distances[METRICS.index(kind)], ks[-1])]
                votes = np.eye(self._classes)[neighbours.T].cumsum(axis=0)
                scores[members] = votes[ks - 1] / ks[:, None, None]
        return scores

    def machines(
        self, space: Space, y: np.ndarray, fitted: np.ndarray | None = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Per kernel: its SVMs' places, the kernel, and (C, pair of classes, weights + bias)."""
        for kind, shape, penalties, members in self._groups:
            if kind not in METRICS:
                kernel = space.kernel(kind, shape)
                weights = self._train(kernel, y, penalties) if fitted is None else fitted[members]
                yield members, kernel, weights

    def _train(self, kernel: np.ndarray, y: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        n = len(y)
        weights = np.zeros((len(penalties), len(self._pairs), n + 1))
        for pair, (first, second) in enumerate(self._pairs):
            rows = np.flatnonzero((y == first) | (y == second))
            block = kernel[:n] if len(rows) == n else kernel.take(rows, axis=0).take(rows, axis=1)
            solution = svm.solve(block, y[rows] == second, penalties)
            weights[:, pair, rows], weights[:, pair, n] = solution
        return weights

    def _class_scores(self, decisions: np.ndarray) -> np.ndarray:
        """With more than two classes: votes, and margins to break ties, as scikit-learn has it."""
        if self._classes == 2:
            return decisions[:, 0, :, None] * [-1.0, 1.0]
        first, second = np.eye(self._classes)[np.transpose(self._pairs)]
        decisions = decisions.transpose(0, 2, 1)
        margins = decisions @ (second - first)
        votes = (decisions > 0) @ second + (decisions <= 0) @ first
        return votes + margins / (3 * (np.abs(margins) + 1))
