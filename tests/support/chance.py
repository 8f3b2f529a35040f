"""Both protocols on made-up labels, for the tests and the benchmarks."""

import numpy as np

from retinaflow.learn import nested
from retinaflow.learn.kernel import search as kernel_search
from retinaflow.learn.kernel.grid import KernelGrid
from retinaflow.learn.kernel.spaces import Block
from retinaflow.learn.search import best, best_tenth, search
from retinaflow.learn.splits import nested_design
from retinaflow.stats.auc import within_fold_auc


def with_near_copies(images):
    """Each image, followed by itself with a grey level of noise."""
    rng = np.random.default_rng(0)
    noisy = [(i + rng.integers(-1, 2, i.shape)).clip(0, 255).astype(np.uint8) for i in images]
    return [image for pair in zip(images, noisy, strict=True) for image in pair]


def both_protocols(descriptors, patients, draw, folds=10, grouped=True):
    """AUC by protocol, from one array of histograms for each descriptor."""
    y = (np.random.default_rng(draw).permutation(patients.max() + 1) % 2)[patients]
    rows = np.arange(len(y))
    design = nested_design(y, patients if grouped else rows, folds=folds, seed=draw)

    def score(splits):
        for number, counts in enumerate(descriptors):
            yield from kernel_search.search(
                {str(number): Block(counts, True)}, y, splits, KernelGrid()
            )

    standings = search(score, y, design)
    count = best_tenth(len(standings.leaderboard))
    trials = [
        nested.evaluate_fold(best(entries, count), y, role, rows)
        for entries, role in zip(standings.shortlists, design.roles, strict=True)
    ]
    tested = nested.HeldOutRows.of(design)
    probabilities = tested.gather([trial.probabilities for trial in trials])
    return {
        "nested": within_fold_auc(probabilities[None], y[tested.row], tested.outer_fold)[0],
        "published": np.nanmax([candidate["auc"] for candidate in standings.leaderboard]),
    }
