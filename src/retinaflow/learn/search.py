"""From every candidate's scores to a leaderboard and each outer fold's shortlist."""

import heapq
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from retinaflow.learn.candidates import MOST_MEMBERS, Candidate, Scored, Split
from retinaflow.learn.splits import UNUSED, Design
from retinaflow.stats.auc import within_fold_auc
from retinaflow.stats.metrics import fold_metrics


class ScoredCandidate(NamedTuple):
    """A candidate in one outer fold. `scores` (row, class) are inner predictions for its training
    rows, and for its test rows those of the model fitted to all training rows."""

    candidate: Candidate
    auc: float  # on the inner folds
    scores: np.ndarray


class SearchResult(NamedTuple):
    """Every candidate's settings and plain cross-validated scores, and each outer fold's best."""

    leaderboard: list[Candidate]
    shortlists: list[list[ScoredCandidate]]


def best(entries: Iterable[ScoredCandidate], count: int) -> list[ScoredCandidate]:
    """The `count` entries of greatest inner AUC, ties by candidate id."""
    return heapq.nsmallest(count, entries, key=lambda entry: (-entry.auc, entry.candidate["id"]))


def best_tenth(candidates: int) -> int:
    """How many candidates to average: on a small cohort the single best is mostly luck."""
    return min(MOST_MEMBERS, max(1, candidates // 10))


def search(
    score: Callable[[list[Split]], Iterable[Scored]],
    y: np.ndarray,
    design: Design,
    keep: int = MOST_MEMBERS,
) -> SearchResult:
    """Score all candidates on a design's splits.

    Parameters
    ----------
    score : callable
        From splits to the scores of all candidates, some at a time.
    y : (rows,) int array
    design : Design
    keep : int
        How many of its best candidates each outer fold holds, which bounds the memory.

    Returns
    -------
    SearchResult
        A candidate with a failed fit is on no shortlist that needs that fit.
    """
    splits, lookup = design.splits()
    return merge((_rank(block, y, design, lookup) for block in score(splits)), keep)


def merge(parts: Iterable[SearchResult], keep: int = MOST_MEMBERS) -> SearchResult:
    """The result of several searches of one design, as if they had been one search."""
    leaderboard: list[Candidate] = []
    shortlists: list[list[ScoredCandidate]] = []
    for part in parts:
        leaderboard += part.leaderboard
        shortlists = shortlists or [[] for _ in part.shortlists]
        for held, new in zip(shortlists, part.shortlists, strict=True):
            held[:] = map(_detached, _shortlist(held + new, keep))
    return SearchResult(leaderboard, shortlists)


def _shortlist(entries: list[ScoredCandidate], keep: int) -> list[ScoredCandidate]:
    """The `keep` best, and the best of each `vote_group`, since every group must have a voter."""
    groups = set()
    kept: list[ScoredCandidate] = []
    for entry in best(entries, len(entries)):
        if len(kept) < keep or entry.candidate.get("vote_group") not in groups:
            groups.add(entry.candidate.get("vote_group"))
            kept.append(entry)
    return kept


def _detached(entry: ScoredCandidate) -> ScoredCandidate:
    """A view would keep the scores of its whole block alive."""
    return entry if entry.scores.base is None else entry._replace(scores=entry.scores.copy())


def _rank(block: Scored, y: np.ndarray, design: Design, lookup: np.ndarray) -> SearchResult:
    laid_out = np.concatenate(block.scores, axis=1)
    finite = np.isfinite(laid_out.sum(axis=2))
    shortlists = []
    for role, positions in zip(design.roles, lookup, strict=True):
        scores = laid_out.take(positions, axis=1)
        areas = within_fold_auc(scores, y, role)
        usable = np.flatnonzero(finite[:, positions[role != UNUSED]].all(axis=1))
        shortlists.append(
            [ScoredCandidate(block.candidates[i], areas[i], scores[i]) for i in usable]
        )

    columns: dict[str, np.ndarray] = {}
    fitted = finite[:, lookup[-1]].all(axis=1)
    for name, values in fold_metrics(scores, y, design.roles[-1]).items():
        columns[name] = np.where(fitted, values.mean(axis=1), np.nan)
        columns[f"{name}_sd"] = np.where(fitted, values.std(axis=1), np.nan)
    columns["failed_fits"] = np.sum(
        [~np.isfinite(part.sum(axis=(1, 2))) for part in block.scores], axis=0
    )
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    leaderboard = [
        candidate | dict(zip(columns, row, strict=True))
        for candidate, row in zip(block.candidates, rows, strict=True)
    ]
    return SearchResult(leaderboard, shortlists)
