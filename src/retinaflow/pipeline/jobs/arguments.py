"""What each kind of job is given, besides its input files.

A job's fingerprint covers every field but those with `compare=False`: another field stands in
for them, or they cannot change the result.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, Literal, TypeVar

from retinaflow.framework.extractor import Extractor
from retinaflow.framework.modality import Modality
from retinaflow.framework.spec import Source
from retinaflow.framework.steps import Evaluation, Scoring, Search, Step
from retinaflow.io.digests import FileState
from retinaflow.study.samples import Flag, Sample

if TYPE_CHECKING:
    from retinaflow.biomarkers.questions import Cohort
    from retinaflow.framework.method import Method
    from retinaflow.study.sheet import Sheet

AnyStep = TypeVar("AnyStep", bound=Step)
Cells = dict[str, dict[str, str]]  # by column, then by sample


@dataclass(frozen=True)
class Scans:
    """Samples to read. A stamp covers a sample's files and the cells that measuring reads."""

    stamps: Mapping[str, str]
    samples: Sequence[Sample] = field(compare=False)
    files: Mapping[str, FileState] = field(compare=False)


@dataclass(frozen=True)
class Inspect:
    modality: Modality
    scans: Scans


@dataclass(frozen=True)
class Measure:
    extractor: Extractor
    source: Source
    scans: Scans  # whose stamps cover the extractor, the modality and their code too
    modality: Modality
    # BATCH-FINGERPRINT of the jobs that examined the scans.
    inspections: Sequence[str] = field(compare=False)


@dataclass(frozen=True)
class Unite:
    links: dict[str, dict[str, str]]  # by source: each fused sample's id there


@dataclass(frozen=True)
class Split:
    task: str  # as STUDY/TASK
    samples: Sequence[tuple[str, str, str, str, str]]  # id, patient, eye, class and test part
    classes: Sequence[str]
    fields_mm: Mapping[str, float]  # by sample, where all must have one size of pixel
    folds: int
    repeats: int
    final_folds: int | None
    seed: int
    others: Sequence[tuple[str, str]] = ()  # id and patient, of samples that the task gives values


@dataclass(frozen=True)
class TaskStep(Generic[AnyStep]):
    step: AnyStep
    searches: Sequence[Search]  # whose results it reads
    scoring: Scoring
    digests: Sequence[str]  # of the step's own files


@dataclass(frozen=True)
class Provenance:
    """What a model's card says of the study that it, or a source of it, learnt from."""

    method: str
    layers: list[str]
    fov_mm: float | None
    fields_mm: list[float]
    own_modality: Modality | None
    sources: "dict[str, Provenance]"


@dataclass(frozen=True)
class Evaluate:
    work: TaskStep[Evaluation]
    covariates: Cells
    acquisition: Cells
    # For the saved model.
    classes: dict[str, list[str]]
    provenance: Provenance
    extractors: Sequence[tuple[str, Extractor]]  # with their studies


@dataclass(frozen=True)
class Recipes:
    """How one study's scans are measured for a model."""

    study: str
    modality: Modality
    layers: Sequence[str]
    extractors: Sequence[Extractor]


@dataclass(frozen=True)
class MeasureNew:
    recipes: Recipes
    scans: Scans


@dataclass(frozen=True)
class Apply:
    seen: Collection[str]  # the sheet's patients who may have trained the model
    description: object  # of the sheet
    sheet: "Sheet" = field(compare=False)


@dataclass(frozen=True)
class Publish:
    flags: Sequence[Flag]
    resolved: Sequence[dict[str, str]]
    unmatched: Sequence[str]
    found_masks: str  # the name of the shard for the masks that a task found, if one finds any
    cohort: "Cohort"


@dataclass(frozen=True)
class Draw:
    subject: Literal["scans", "model", "differences"]
    task: str  # empty for the scans
    description: str  # a digest of the study
    method: "Method" = field(compare=False)
    files: Mapping[str, FileState] = field(compare=False)
    part: int = 0  # the subject's sections are dealt out in turn
    parts: int = 1


@dataclass(frozen=True)
class Report:
    libraries: dict[str, str]
    description: object  # of the study, and of the page's templates
    method: "Method" = field(compare=False)


@dataclass(frozen=True)
class Index:
    compare: Sequence[tuple[str, str]]
    methods: "Mapping[str, Method]" = field(compare=False)  # of the studies that are compared
    planned: Collection[str] = field(compare=False)  # the fingerprints of all jobs
