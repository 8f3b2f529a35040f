"""An extractor: one way to measure a sample."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

from retinaflow.framework.spec import Cost, Source, Spec
from retinaflow.study.samples import Sample, Severity

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

# What must agree between samples for their features to be comparable, such as {"bits": "8"}.
# Words must be equal, and numbers within 1%. A key that either sample lacks is not compared.
Scale = dict[str, str | float]


class Finding(NamedTuple):
    """A sample's row of qc.csv. A message never holds a path or an id."""

    check: str
    severity: Severity
    message: str


@dataclass
class Measurement:
    """What an extractor found in one sample.

    `masks` and `boundaries` are in the pixels of the corrected pictures, and are moved to the
    input's when they are saved. Any other position is the input's.
    """

    # For classifiers: real values by name, or a table with a row for each `region`; or else counts.
    # A value that could not be measured is NaN.
    features: "dict[str, float] | pd.DataFrame" = field(default_factory=dict)
    counts: "np.ndarray | None" = None
    scale: Scale = field(default_factory=dict)
    # The regions that are classified in place of the whole sample, with `region` and `label`.
    rows: "pd.DataFrame | None" = None
    # For people: the sample's cells of measurements.csv, with their units in their names.
    # The method's dictionary.py describes each.
    values: Mapping[str, float | str] = field(default_factory=dict)
    flags: list[Finding] = field(default_factory=list)
    # By picture (a B-scan's number or a layer's name) and structure, as (H, W) of bool.
    masks: "dict[tuple[str, str], np.ndarray]" = field(default_factory=dict)
    boundaries: "pd.DataFrame | None" = None  # bscan, boundary, x, y, confidence
    # Further tables, each stacked over the samples as STUDY/NAME.csv. Their columns never vary.
    tables: "dict[str, pd.DataFrame]" = field(default_factory=dict)
    arrays: "dict[str, np.ndarray]" = field(default_factory=dict)  # for evaluation and reports


class Extractor(Spec):
    """Its fields are its settings. A saved model keeps them, so they hold no path and no id."""

    # Raise it whenever a value changes: a model never predicts from another version's features.
    version: ClassVar[int] = 1
    by_layer: ClassVar[bool] = False  # each layer is measured alone, into a table of its own
    gives_counts: ClassVar[bool] = False
    gives_boundaries: ClassVar[bool] = False
    selects_rows: ClassVar[bool] = False  # it may exclude a sample from tasks, or list its regions
    rows_per_sample: ClassVar[int] = 1  # typically; costs are estimated before a scan is read

    @property
    @abstractmethod
    def name(self) -> str:
        """The recipe's name, and so its folder in features/."""

    @abstractmethod
    def measure(self, sample: Sample) -> Measurement:
        """Raises InputError for a sample that cannot be used."""

    def fetch(self) -> None:
        """Get what measuring needs from elsewhere, such as weights. Raises InputError."""

    @property
    def width(self) -> int:
        """About how many features a row has."""
        return 50

    @property
    def needs_same(self) -> Literal["pixel", "field", None]:
        """What the samples of a task must share: their size of pixel, or their field of view."""
        return "field"

    @property
    def gpus(self) -> int:
        """How many its jobs ask of a cluster."""
        return 0

    def cost(self, sample: Sample) -> Cost:
        """Of measuring one sample, and the memory that a job needs while it does."""
        return Cost(0.05 * len(sample.scans))

    def sources(self, study: str, layers: list[str]) -> tuple[Source, ...]:
        """The feature tables that it gives in a study."""
        tables = layers if self.by_layer and layers else [""]
        return tuple(Source(study, self.name, layer) for layer in tables)
