"""The pictures as the network saw them, and where in them the evidence lay."""

from dataclasses import dataclass, field
from functools import partial

import cv2
import numpy as np
import pandas as pd

from retinaflow.measure.embedding.pooling import DIRECTIONS, HIGHEST_PATCHES
from retinaflow.measure.embedding.transformer import PATCH
from retinaflow.methods.embedding.extractors import RECIPE, ModalityName
from retinaflow.methods.embedding.method import Embedding
from retinaflow.methods.embedding.weights import PINNED_SHA256
from retinaflow.report.blocks import Block, Gallery, Pictures, Section
from retinaflow.report.classification import ClassificationReporter
from retinaflow.report.results import StudyResults, TaskResults

SHOWN_PER_CLASS = 4
ORANGE = np.array([255, 120, 0])
MOST_OPAQUE = 0.6
FULL_COLOUR_PERCENTILE = 75  # of the highest patch of each of a task's maps
KEY = "Orange marks the patches that spoke for the predicted class."

PREPARATIONS: dict[ModalityName, str] = {
    "bscan": "Each B-scan was flattened on a parabola through Bruch’s membrane, and brought to one "
    "scale and one grey scale.",
    "octa": "Each layer was resized, and its grey levels were stretched.",
    "fundus": "Each photograph was cut to its field and resized, and its levels were stretched.",
    "plain": "Each picture was resized, and its levels were stretched.",
}


@dataclass
class EmbeddingReporter(ClassificationReporter):
    method: Embedding
    _maps: dict[str, "EvidenceMaps"] = field(default_factory=dict)  # by task

    published_by = "Plain cross-validation"
    published_note = "Where it chooses among classifiers, it is optimistic."

    def ensemble_text(self, task: TaskResults) -> str:
        if len(task.leaderboard) > 1:
            return super().ensemble_text(task)
        return (
            "Within each training part, the classifier was calibrated on inner predictions "
            "(Platt scaling)."
        )

    def mistake_pictures(
        self, results: StudyResults, task: TaskResults, row: pd.Series
    ) -> Pictures:
        return [self._evidence(task).drawn(results, row["sample"], row["predicted"])]

    def mistake_key(self, task: TaskResults) -> str:
        return KEY

    def measuring_text(self, results: StudyResults) -> str:
        settings, sha256 = self.method.settings, self.method.weights_sha256
        size = "-small" if sha256 == PINNED_SHA256 else ""
        network = f"DINOv2{size} (Oquab et al. 2023)"
        if settings.network:
            network = f"{settings.network} from timm"
        if sha256:
            network += f", whose weights’ SHA-256 begins {sha256[:12]},"
        patches = f"{HIGHEST_PATCHES} highest patches"
        if settings.modality == "bscan":
            patches = f"{HIGHEST_PATCHES // 2} highest patches in the inner or the outer retina"
        sentences = [
            PREPARATIONS[settings.modality],
            f"A frozen {network} gave patch tokens half and three quarters of the way through. "
            f"They were projected "
            f"on {DIRECTIONS:,} fixed random directions. A feature was the mean of a direction’s "
            f"{patches}, averaged with that of the mirror image.",
        ]
        measured = results.details[RECIPE].values
        if settings.modality == "bscan" and len(measured) and measured["pictures"].max() > 1:
            sentences.append(
                f"Of up to {settings.most_bscans} evenly spread B-scans of a volume, each feature "
                "was averaged over the quarter in which it was highest."
            )
        return " ".join([*sentences, super().measuring_text(results)]).strip()

    def task_sections(self, results: StudyResults, task: TaskResults) -> list[Section]:
        accuracy, *others = super().task_sections(results, task)
        evidence = Section("Where the evidence lay", partial(self._right_examples, results, task))
        return [accuracy, evidence, *others]

    def _right_examples(self, results: StudyResults, task: TaskResults) -> list[Block]:
        blocks: list[Block] = [
            f"Pictures as the network saw them, but in grey. {KEY} The evidence is that of a "
            "logistic regression that never saw the patient, on one colour scale for the task. It "
            "shows what the model relies on, and is no outline of a lesion: if it lies on a "
            "caption or an edge, distrust the result. What is absent has no place, so a healthy "
            "eye may show little."
        ]
        predictions, maps = task["predictions"].query("repeat == 0"), self._evidence(task)
        right = predictions[predictions["label"] == predictions["predicted"]]
        for number, name in enumerate(task.classes):
            samples = sorted(right.loc[right["label"] == name, "sample"], key=results.alias)
            pictures = []
            for sample in samples[:SHOWN_PER_CLASS]:
                part, picture = maps.drawn(results, sample, name)
                pictures.append((results.title(sample, part), picture))
            if pictures:
                caption = f"Rightly called {name}, taken blindly."
                width = 420 if self.method.settings.modality == "bscan" else 208
                blocks.append(Gallery(f"evidence_{number}", caption, pictures, width))
        return blocks

    def _evidence(self, task: TaskResults) -> "EvidenceMaps":
        if task.name not in self._maps:
            self._maps[task.name] = EvidenceMaps(task.analyses.table("evidence"))
        return self._maps[task.name]


class EvidenceMaps:
    """A task's maps, on one colour scale."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._table = table.set_index(["sample", "class"])
        highest = table["log_odds"].map(np.max).groupby(table["sample"]).max()
        self._full_colour = float(np.percentile(highest, FULL_COLOUR_PERCENTILE)) or 1.0

    def drawn(self, results: StudyResults, sample: str, name: str) -> tuple[str, np.ndarray]:
        """The title and the pixels of the sample's picture that spoke most for that class."""
        number, log_odds = self._table.loc[(sample, name)]
        details = results.details[RECIPE]
        titles, jpeg = details.array("titles", sample), details.array(f"jpeg_{number}", sample)
        assert titles is not None and jpeg is not None
        picture = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))[..., ::-1]
        return str(titles[number]), tinted(picture, log_odds / self._full_colour)


def tinted(picture: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """An RGB picture in grey, and orange as far as its patches' `strengths` go from 0 to 1."""
    grey = picture[..., 1:2]  # a fundus is orange itself, and shows most in its green channel
    grid = np.zeros(picture[::PATCH, ::PATCH].shape[:2], np.float32)
    grid.flat[: len(strengths)] = strengths
    opacity = MOST_OPAQUE * cv2.resize(grid, None, fx=PATCH, fy=PATCH).clip(0, 1)[..., None]
    return np.rint(grey * (1 - opacity) + ORANGE * opacity).astype(np.uint8)
