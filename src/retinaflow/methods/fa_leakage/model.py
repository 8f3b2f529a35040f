"""The lesion model: training it on traced sequences, and what it says of a sequence."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import binary_dilation

from retinaflow.errors import InputError, Problem
from retinaflow.io.bundles import Details
from retinaflow.learn import stumps
from retinaflow.learn.candidates import Arrays
from retinaflow.measure.fa import doubts
from retinaflow.measure.fa.follow_up import Visit, treatment_effect
from retinaflow.measure.fa.leakage import fit_line
from retinaflow.measure.fa.lesion import compare, outline, seed_level
from retinaflow.measure.fa.orientation import structure
from retinaflow.measure.fa.quadratic import WorkingGrid
from retinaflow.measure.fa.registration import register
from retinaflow.methods.fa_leakage.steps import Boosting, Outline
from retinaflow.study.samples import Flag

LESION, NO_LESION, NOT_ASSESSABLE = "lesion", "no lesion", "not assessable"
FAINT_LEAK, STAINING, FEW_LATE_FRAMES = "faint leak", "staining", "few late frames"
DOUBTS = {
    FAINT_LEAK: "Something leaks more faintly than the model outlines, so the area is empty",
    STAINING: "Outlined tissue does not spread, like a scar or the disc, so its values are empty",
    FEW_LATE_FRAMES: "Too few late frames to tell a leak from a stain, so the area is empty",
    "cut off": "The outline reaches the edge of what was seen, so the area is empty",
    "saturated": "A frame clips over a quarter of the lesion, so leakage_speed is empty",
    "automatic gain": "It fades much less than the training eyes, so it is not assessable",
}
# For the checks that keep a tracing from teaching
REMEDIES = {
    "mask_lost": "Trace the lesion on another frame",
    "not_assessable": "Add frames, or check time_s",
}
MOST_FAULTS_LISTED = 20
SCORES = ["over", "under", "accuracy", "dice"]
MOST_PIXELS = 250_000  # a dozen thresholds gain nothing from more
LEAST_ASSESSED = 0.5  # of the reference's field
SEED_WIDTH = 512  # at which `min_seed_px` is given
# A levelled retina this much brighter late than the training eyes' misleads a model.
OTHER_GAIN = 1.3

Row = dict[str, float | str]  # of a table


@dataclass
class Measured:
    """One sample as measuring left it. Its arrays are read when they are first needed."""

    details: Details
    facts: pd.Series

    def _array(self, name: str) -> Any:
        return self.details.array(name, str(self.facts.name))

    @cached_property
    def frames(self) -> np.ndarray:
        return self._array("frames").astype(np.float32)

    @cached_property
    def times(self) -> np.ndarray:
        return self._array("times")

    @cached_property
    def late_course(self) -> np.ndarray | None:
        return self._array("late_course")

    @property
    def levelled(self) -> bool:
        """Whether automatic gain seems to have kept its frames equally bright."""
        return bool(self.facts["late_brightness"] >= doubts.LEVELLED)

    @cached_property
    def features(self) -> np.ndarray:
        return np.moveaxis(self._array("features").astype(np.float32), 0, -1)

    @cached_property
    def mask(self) -> np.ndarray | None:
        return self._array("mask")

    @property
    def pixels(self) -> "Pixels | None":
        kinds = [self._array(f"{kind}_pixels") for kind in Pixels._fields]
        return None if kinds[0] is None else Pixels(*kinds)

    @property
    def reference(self) -> np.ndarray:
        return self.frames[self.times == self.facts["reference_s"]][0]

    @property
    def origin(self) -> np.ndarray:
        """The x and y at which the scan begins in the reference frame's file."""
        return self._array("origin")

    @property
    def grid(self) -> WorkingGrid:
        return WorkingGrid(self.frames.shape[1:], (self.facts["height"], self.facts["width"]))


class Sequences:
    """A recipe's measured samples, by id."""

    def __init__(self, details: Details) -> None:
        self.details, self.facts = details, details.values
        self._pixels: dict[str, Pixels | None] = {}

    def __getitem__(self, sample: str) -> Measured:
        return Measured(self.details, self.facts.loc[sample])

    def follow_up(self, sample: str, model_for: "Callable[[str], LesionModel]") -> Row:
        """A later visit's row of follow_up.csv, by the model for its baseline."""
        baseline = self.facts.loc[sample, "baseline"]
        effect: Row = {"follow_up": "baseline not measured"}
        if baseline in self.facts.index and baseline != sample:
            effect = model_for(baseline).follow(self[baseline], self[sample])
        return {"sample": sample, "baseline": baseline, **effect}

    def training_pixels(self, samples: Iterable[str], look_alikes: bool) -> "Pixels":
        """If they teach nothing, the error gives their faults, since no qc.csv will be written."""
        names = list(samples)
        self._pixels |= {name: self[name].pixels for name in names if name not in self._pixels}
        try:
            return Pixels.pooled((self._pixels[name] for name in names), look_alikes)
        except InputError as error:
            flags = self.details.table("flags").reindex(columns=Flag._fields)
            faults = flags[flags["sample"].isin(names) & flags["check"].isin(list(REMEDIES))]
            causes = [
                Problem(f"sample {fault.sample}", fault.message, REMEDIES[fault.check])
                for fault in faults.head(MOST_FAULTS_LISTED).itertuples()
            ]
            raise InputError(*error.problems, *causes) from None


class Pixels(NamedTuple):
    """(N, F) features to train on: the lesion's, and two samples of the background."""

    lesion: np.ndarray
    even: np.ndarray
    look_alike: np.ndarray

    @classmethod
    def pooled(cls, eyes: Iterable["Pixels | None"], look_alikes: bool) -> "Pixels":
        traced = [
            eye if look_alikes else eye._replace(look_alike=eye.even[:0]) for eye in eyes if eye
        ]
        if not any(len(eye.lesion) for eye in traced):
            what = "a training part holds no traced lesion that can be assessed"
            remedy = "Trace lesions in more patients, in sequences with early and late frames"
            raise InputError(Problem("the task", what, remedy))
        step = math.ceil(sum(len(kind) for eye in traced for kind in eye) / MOST_PIXELS)
        kinds = zip(*traced, strict=True)
        return cls(*(np.vstack([x[::step] for x in kind], dtype=np.float32) for kind in kinds))

    def boost(self, rounds: int, smoothing: float) -> Arrays:
        x = np.vstack(self)
        return stumps.fit(x, np.arange(len(x)) < len(self.lesion), rounds, smoothing)


class LesionMap(NamedTuple):
    """A severity map and the lesion's pixels, on the working grid."""

    severity: np.ndarray
    lesion: np.ndarray
    assessed: float  # the share of the field that has a severity
    doubt: str = ""  # why the sequence cannot be assessed, if not for want of frames

    @property
    def status(self) -> str:
        if self.assessed < LEAST_ASSESSED:
            return NOT_ASSESSABLE
        return LESION if self.lesion.any() else NO_LESION


class LesionModel(NamedTuple):
    """Boosted thresholds, and the settings of `outline`."""

    rounds: Arrays
    outlining: Outline
    late_brightness: float | None = None  # the median of the training sequences

    @classmethod
    def of(cls, rounds: Arrays, pixels: Pixels, outlining: Outline) -> "LesionModel":
        """With the level of its lesion seeds learnt from the pixels that trained the rounds."""
        lesion, rivals = (stumps.severity(rounds, x) for x in (pixels.lesion, pixels.look_alike))
        level = seed_level(lesion, rivals, outlining.lesion_seed)
        return cls(rounds, outlining.model_copy(update={"lesion_seed": level}))

    @classmethod
    def trained(cls, pixels: Pixels, boosting: Boosting, outlining: Outline) -> "LesionModel":
        return cls.of(pixels.boost(boosting.rounds, boosting.smoothing), pixels, outlining)

    def find(self, sequence: Measured) -> LesionMap:
        severity = stumps.severity(self.rounds, sequence.features)
        assessed = np.isfinite(severity).sum() / max(np.isfinite(sequence.reference).sum(), 1)
        nothing, usual = np.zeros(severity.shape, bool), self.late_brightness or np.inf
        if assessed < LEAST_ASSESSED:
            return LesionMap(severity, nothing, assessed)
        if sequence.levelled and sequence.facts["late_brightness"] > OTHER_GAIN * usual:
            return LesionMap(severity * np.nan, nothing, 0.0, "automatic gain")
        least = self.outlining.min_seed_px * (severity.shape[1] / SEED_WIDTH) ** 2
        lesion = outline(severity, sequence.frames, **dict(self.outlining) | {"min_seed_px": least})
        return LesionMap(severity, lesion, min(assessed, 1))

    def follow(self, before: Measured, after: Measured) -> Row:
        """The treatment's effect inside the lesion that this model outlines `before`."""
        first = self.find(before)
        if first.status != LESION:
            return {"follow_up": f"baseline: {first.status}"}
        if STAINING in outline_doubts(before, first):  # a stain would hide the fall in leakage
            return {"follow_up": f"baseline: {STAINING}"}
        pose = register(*(structure(np.nan_to_num(s.reference)) for s in (before, after)))
        if not pose.ok:
            return {"follow_up": "visits not registered"}
        later = Visit(after.frames, after.times, stumps.severity(self.rounds, after.features))
        later = later.seen_from(pose.transform, first.lesion.shape)
        earlier = Visit(before.frames, before.times, first.severity)
        effect = treatment_effect(earlier, later, first.lesion)
        if np.isnan(effect["severity_after"] + effect["speed_after"]):
            return {"follow_up": NOT_ASSESSABLE}
        if before.levelled:  # the later visit is read in this one's grey levels
            effect |= {name: np.nan for name in effect if name.startswith("speed")}
        return {"follow_up": "measured", **effect}


def outline_doubts(sequence: Measured, found: LesionMap) -> list[str]:
    """Why the outline, or the lack of one, cannot be taken for all that leaks and no more."""
    severity, lesion, course = found.severity, found.lesion, sequence.late_course
    if found.status == NOT_ASSESSABLE:
        return [found.doubt] if found.doubt else []
    causes = {
        FEW_LATE_FRAMES: course is None,
        FAINT_LEAK: course is not None and doubts.missed_leak(course, severity, lesion),
        STAINING: course is not None and doubts.outlines_stain(course, lesion),
        "cut off": np.isnan(severity[binary_dilation(lesion)]).any(),
    }
    return [cause for cause, holds in causes.items() if holds]


def describe(sequence: Measured, found: LesionMap, scored: bool = True) -> Row:
    """A row of lesions.csv, in the input's pixels. What is unknown or doubted is NaN, never 0."""
    severity, lesion, frames = found.severity, found.lesion, sequence.frames
    cell = sequence.grid.step.prod() if found.status != NOT_ASSESSABLE else np.nan
    causes, saturated = outline_doubts(sequence, found), doubts.is_saturated(frames, lesion)
    area = np.nan if causes else lesion.sum() * cell
    leaking = lesion & (STAINING not in causes)
    speed = pd.Series(fit_line(frames[:, leaking], sequence.times)[0], dtype=float).mean()
    row: Row = {
        "area_px": area,
        "mean_severity": pd.Series(severity[leaking]).mean(),
        "leakage_speed": np.nan if saturated or sequence.levelled else speed,
        **dict.fromkeys([*SCORES, "traced_px"], np.nan),
        "area_mm2": area * sequence.facts["pixel_mm"] ** 2,
        "status": found.status,
        "assessed": found.assessed,
        "cut_off": "cut off" in causes,
        "doubt": ", ".join(causes + ["saturated"] * saturated),
    }
    if scored and sequence.mask is not None and found.status != NOT_ASSESSABLE:
        row |= compare(lesion, sequence.mask) | {"traced_px": sequence.mask.sum() * cell}
    return row


def doubt_flags(lesions: pd.DataFrame) -> list[Flag]:
    """A row of qc.csv for each cause in the `doubt` column."""
    return [
        Flag(sample, cause.replace(" ", "_"), "warning", DOUBTS[cause])
        for sample, doubt in lesions[["sample", "doubt"]].to_numpy()
        for cause in filter(None, doubt.split(", "))
    ]
