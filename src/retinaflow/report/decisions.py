"""How a classifier's probabilities became decisions, and the decisions that were wrong."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from retinaflow.report.blocks import Block, Gallery, Pictures, Table
from retinaflow.report.results import StudyResults, TaskResults

MISTAKES_SHOWN = 12
MOST_PICTURES = 36
PICTURE_PX = {3: 280, 5: 168, 6: 136}  # by an eye's number of pictures, so that each eye has a row
USUAL_PX, WIDE_PX = 208, 420


def decision_text(task: TaskResults) -> str:
    """The rule by which a class was called, with its figures."""
    cutoffs, classes = task["cutoffs"], task.classes
    if len(cutoffs) > 1:
        return (
            "The class with the most votes was called, a tie going to the higher mean probability; "
            "it need not be the most probable class."
        )
    if len(classes) > 2:
        shares = ", ".join(f"{n} {share:.2f}" for n, share in zip(classes, cutoffs[0], strict=True))
        return (
            "The class called was that whose probability was the greatest multiple of its share of "
            f"the training rows ({shares} in the saved model), which need not be the most probable."
        )
    low, high = (f"{value:.3f}" for value in task["predictions"]["threshold"].agg(["min", "max"]))
    used = low if low == high else f"{low} to {high}"
    return (
        f"A case was called {classes[1]} if that class's probability was above the threshold: "
        f"{used} in validation, and {cutoffs[0, 1]:.3f} in the saved model."
    )


def worst_first(task: TaskResults) -> pd.DataFrame:
    """The first repeat's wrong predictions, from the least probability of the truth upwards."""
    first_pass = task["predictions"].query("repeat == 0")
    wrong = first_pass[first_pass["label"] != first_pass["predicted"]]
    probabilities = wrong[[f"p_{name}" for name in task.classes]].to_numpy()
    of_truth = probabilities[range(len(wrong)), pd.Index(task.classes).get_indexer(wrong["label"])]
    return wrong.iloc[np.argsort(of_truth, kind="stable")].drop(columns=["repeat", "fold"])


def mistake_blocks(
    results: StudyResults, task: TaskResults, draw: Callable[[pd.Series], Pictures], key: str
) -> list[Block]:
    """`draw` gives the pictures of a row of predictions, and `key` says what their colours mean."""
    wrong = worst_first(task)
    if wrong.empty:
        return ["Nothing was misclassified."]
    pictures: Pictures = []
    for _, row in wrong.head(MISTAKES_SHOWN).iterrows():
        own = draw(row)
        if pictures and len(pictures) + len(own) > MOST_PICTURES:
            break
        verdict = _verdict(row, task.classes)
        pictures += [(f"{results.title(row['sample'], part)}\n{verdict}", p) for part, p in own]
    is_wide = any(picture.shape[1] > 1.4 * picture.shape[0] for _, picture in pictures)
    width = WIDE_PX if is_wide else PICTURE_PX.get(len(own), USUAL_PX)
    tested = (task["predictions"]["repeat"] == 0).sum()
    caption = f"{len(wrong):,} of {tested:,} were misclassified, the most confident first."
    table = wrong.loc[:, ~wrong.columns.str.startswith("vote_")]  # single votes are drawn
    return [
        Table("mistakes", f"{caption} {decision_text(task)}", table, shown=MISTAKES_SHOWN),
        Gallery("mistakes", f"The worst of them. {key}".strip(), pictures, width),
    ]


def _verdict(row: pd.Series, classes: list[str]) -> str:
    text = f"{row['label']}, called {row['predicted']}"
    if "threshold" in row:
        p, threshold = row[f"p_{classes[1]}"], row["threshold"]
        return f"{text}\np({classes[1]}) {p:.3f}, threshold {threshold:.3f}"
    votes = [f"{count} {name}" for name in classes if (count := row.get(f"votes_{name}"))]
    return f"{text}\nvotes: {', '.join(votes)}" if votes else text
