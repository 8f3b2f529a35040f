"""Score KNN and SVM on every combination of blocks of features, and fit the chosen ones.

All rows are samples, in the same order in every block. Labels run from 0, and every training part
must hold every class. Nothing passes from one split to another but distances between histograms.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import comb

import numpy as np

from retinaflow.learn.candidates import Arrays, Candidate, Scored, Split
from retinaflow.learn.kernel import knn, svm
from retinaflow.learn.kernel.grid import (
    VARIANCE_KEPT,
    KernelGrid,
    Variant,
    candidates_of,
    layer_combinations,
)
from retinaflow.learn.kernel.kernels import METRICS, Space
from retinaflow.learn.kernel.spaces import Block, PrincipalComponents, Whole, typed_values
from retinaflow.progress import progress

_ROWS_AT_ONCE = 256  # or as many as were trained on: matrices between rows grow with their square


def search(
    blocks: Mapping[str, Block],
    y: np.ndarray,
    splits: Sequence[Split],
    grid: KernelGrid,
    variants: Sequence[Variant] = ("whole", "pca"),
    variance_kept: float = VARIANCE_KEPT,
) -> Iterator[Scored]:
    """Score the test rows of every split with every candidate.

    Parameters
    ----------
    blocks : mapping of name to Block
        Every non-empty combination of them is tried.
    y : (rows,) int array
    splits : sequence of Split
    grid : KernelGrid
        The classifiers.
    variants : sequence of {"whole", "pca"}
    variance_kept : float
        The share of the variance that `pca` keeps.

    Yields
    ------
    Scored
        One for each variant and combination. A KNN scores shares of votes, and an SVM margins.
    """
    classifiers, named = grid.classifiers(), layer_combinations(list(blocks))
    bank = _Bank(classifiers)
    for variant in variants:
        features = _features(blocks, len(y), variant, variance_kept)
        scores: dict[str, list[np.ndarray]] = {name: [] for name in named}
        for split in progress(splits, f"splits of {variant} features"):
            spaces = features.spaces(split, list(named.values()))
            for name, space in zip(named, spaces, strict=True):
                scores[name].append(bank.score(space, y[split.train]))
        for name in named:
            yield Scored(candidates_of(name, variant, classifiers), scores.pop(name))


def fit(
    blocks: Mapping[str, Block],
    y: np.ndarray,
    candidates: list[Candidate],
    variance_kept: float = VARIANCE_KEPT,
) -> Arrays:
    """Fit some candidates to all rows.

    Parameters
    ----------
    blocks, y, variance_kept
        As for `search`.
    candidates : list of Candidate
        From `search`.

    Returns
    -------
    dict of arrays
        The rows' `labels`; `counts_N` or `values_N` if the Nth block is used; and `machines`,
        (candidates, pairs of classes, rows + 1), which are zero for a KNN.
    """
    machines = np.zeros((len(candidates), comb(y.max() + 1, 2), len(y) + 1))
    everything = Split(np.arange(len(y)), np.arange(0))
    trained = [c if c["classifier"] == "svm" else None for c in candidates]
    for places, space in _spaces_of(trained, blocks, everything, variance_kept):
        for name, shape, penalties, members in _Bank([candidates[p] for p in places]).groups:
            machines[places[members]] = svm.fit(space.kernel(name, shape), y, penalties)
    arrays = {"labels": y, "machines": machines, "variance_kept": np.array(variance_kept)}
    named = layer_combinations(list(blocks))
    used = {name for candidate in candidates for name in named[candidate["layers"]]}
    for number, (name, block) in enumerate(blocks.items()):
        if name in used:
            values = typed_values(block)
            smallest = np.min_scalar_type(values.max()) if block.counts else float
            arrays[_key(number, block)] = values.astype(smallest)
    return arrays | {"worst_margin": np.array(True)}  # which models of format 1 lack


def predict(arrays: Arrays, blocks: Mapping[str, Block], candidates: list[Candidate]) -> np.ndarray:
    """Score new rows as `search` would.

    Parameters
    ----------
    arrays : dict of arrays
        From `fit`.
    blocks : mapping of name to Block
        The new rows, in blocks of the names, kinds and order that `fit` was given.
    candidates : list of Candidate
        Those that `fit` was given.

    Returns
    -------
    (candidates, rows, classes) array
    """
    y, rows = arrays["labels"], len(next(iter(blocks.values())).values)
    n, classes = len(y), int(y.max()) + 1
    combine = svm.class_scores if classes == 2 or "worst_margin" in arrays else svm.format_1_scores
    scores = np.empty((len(candidates), rows, classes))
    at_once = max(n, _ROWS_AT_ONCE)
    for start in range(0, rows, at_once):
        stop = min(start + at_once, rows)
        joined = {
            name: block._replace(values=np.vstack([arrays[key], block.values[start:stop]]))
            for number, (name, block) in enumerate(blocks.items())
            if (key := _key(number, block)) in arrays
        }
        split = Split(np.arange(n), n + np.arange(stop - start))
        for places, space in _spaces_of(candidates, joined, split, float(arrays["variance_kept"])):
            bank = _Bank([candidates[place] for place in places], combine)
            scores[places, start:stop] = bank.score(space, y, arrays["machines"][places])
    return scores


def _key(number: int, block: Block) -> str:
    return f"counts_{number}" if block.counts else f"values_{number}"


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
        used = {name: blocks[name] for names in chosen for name in names}
        spaces = _features(used, len(split.train), variant, kept).spaces(split, chosen)
        yield from zip(map(np.array, places.values()), spaces, strict=True)


class _Bank:
    """Classifiers, grouped so that one ranking serves every k and one kernel every C."""

    def __init__(
        self,
        classifiers: list[Candidate],
        combine: Callable[[np.ndarray, int], np.ndarray] = svm.class_scores,
    ) -> None:
        self._count, self._combine = len(classifiers), combine
        groups = defaultdict(list)
        for place, each in enumerate(classifiers):
            if each["classifier"] == "knn":
                groups[each["metric"], 0].append((each["k"], place))
            else:
                shape = each.get("gamma") or each.get("degree") or 0
                groups[each["kernel"], shape].append((float(each["C"]), place))
        # A metric or kernel, its γ or degree, its ascending k or C, and those classifiers' places
        self.groups: list[tuple[str, float, np.ndarray, np.ndarray]] = []
        for (name, shape), members in groups.items():
            values, places = zip(*sorted(members), strict=True)
            self.groups.append((name, shape, np.array(values), np.array(places)))

    def score(self, space: Space, y: np.ndarray, fitted: np.ndarray | None = None) -> np.ndarray:
        """Scores of the space's test rows, as (classifier, row, class)."""
        n, classes = len(y), int(y.max()) + 1
        margins = np.zeros((self._count, comb(classes, 2), space.distances.shape[1]))
        for name, shape, penalties, members in self.groups:
            if name not in METRICS:
                kernel = space.kernel(name, shape)
                machines = svm.fit(kernel[:n], y, penalties) if fitted is None else fitted[members]
                margins[members] = machines[..., :n] @ kernel[n:].T + machines[..., n:]
        scores = self._combine(margins.transpose(0, 2, 1), classes)
        for name, _, ks, members in self.groups:
            if name in METRICS:
                scores[members] = knn.class_shares(space.distances[METRICS.index(name)], y, ks)
        return scores
