"""The one primitive of every search: given splits, score every candidate on each held-out part."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:  # planning reads this module
    import numpy as np

MOST_MEMBERS = 200  # of an ensemble, by default; a search keeps at least this many candidates

# Flat settings of JSON scalars, which become leaderboard columns. "id" is unique and readable.
Candidate = dict[str, Any]

# A fitted model as plain numeric arrays, so that it is saved and loaded without pickle.
Arrays = dict[str, "np.ndarray"]


class Split(NamedTuple):
    """Ascending row numbers to train on, and to score."""

    train: np.ndarray
    test: np.ndarray


class Scored(NamedTuple):
    """Some candidates, and for each split their scores as (candidate, test row, class).

    The greatest of a row's scores is the classifier's own decision, and each class's score ranks
    the rows for that class. A fit that did not converge scores NaN.
    """

    candidates: list[Candidate]
    scores: list[np.ndarray]
