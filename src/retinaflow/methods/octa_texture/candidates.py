"""The candidates of one descriptor: every combination of layers, variant and classifier."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from retinaflow.io.shards import Shards
from retinaflow.learn.candidates import Arrays, Candidate, Scored, Split
from retinaflow.learn.kernel import grid as kernel_grid
from retinaflow.learn.kernel import search as kernel_search
from retinaflow.learn.kernel.spaces import Block
from retinaflow.methods.grid import Grid

PROFILE_BINS = 64


class TextureGrid(Grid):
    def features(self, shards: Mapping[str, Shards], rows: pd.DataFrame) -> Mapping[str, Block]:
        (recipe,) = shards.values()
        samples = pd.Index(rows["sample"])
        return {
            layer: Block(read_counts(recipe, layer, samples), counts=True)
            for layer in self.settings["layers"]
        }

    def score(
        self, features: Mapping[str, Block], y: np.ndarray, groups: np.ndarray, splits: list[Split]
    ) -> Iterator[Scored]:
        settings, descriptor = self.settings, self.settings["descriptor"]
        grid = kernel_grid.KernelGrid(**settings["classifiers"])
        for block in kernel_search.search(
            features, y, splits, grid, settings["variants"], settings["pca_variance"]
        ):
            named = [
                {"id": f"{descriptor} | {each.pop('id')}", "descriptor": descriptor, **each}
                for each in block.candidates
            ]
            yield Scored(named, block.scores)

    def fit(
        self,
        features: Mapping[str, Block],
        y: np.ndarray,
        groups: np.ndarray,
        candidates: list[Candidate],
    ) -> Arrays:
        return kernel_search.fit(features, y, candidates, self.settings["pca_variance"])

    def predict(
        self, arrays: Arrays, features: Mapping[str, Block], candidates: list[Candidate]
    ) -> np.ndarray:
        return kernel_search.predict(arrays, features, candidates)

    def profile(self, features: Mapping[str, Block]) -> np.ndarray:
        """Each layer's relative frequencies, with neighbouring bins of wide histograms merged."""
        merged = [
            np.add.reduceat(counts, np.arange(0, bins, max(1, bins // PROFILE_BINS)), 1, np.uint32)
            for counts, _ in features.values()
            for bins in counts.shape[1:]
        ]
        return np.hstack([counts / counts.sum(axis=1, keepdims=True) for counts in merged])


def read_counts(shards: Shards, layer: str, samples: pd.Index) -> np.ndarray:
    """The samples' histograms as (sample, bin), read a batch at a time."""
    counts = None
    for bundle in shards.bundles:
        table = bundle[f"features/{layer}"]
        if counts is None:
            counts = np.zeros((len(samples), len(table["counts"].iloc[0])), np.uint32)
        for row, histogram in zip(
            samples.get_indexer(table["sample"]), table["counts"], strict=True
        ):
            if row >= 0:
                counts[row] = histogram
    assert counts is not None
    return counts
