"""What a sample sheet resolves to."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from retinaflow.measure.exports.correction import Correction
    from retinaflow.study.edits import Drawing, StartingMask

Severity = Literal["note", "warning", "excluded"]
DOUBT: dict[Severity, int] = {"note": 0, "warning": 1, "excluded": 2}


def id_column(source: str) -> str:
    """Where a fused sample's cells, and a fused task's rows, hold its id in that study."""
    return f"sample in {source}"


class Flag(NamedTuple):
    """A row of qc.csv. An `excluded` sample enters no task. Messages never hold a path or an id."""

    sample: str
    check: str
    severity: Severity
    message: str


@dataclass(frozen=True)
class Scan:
    """One file, or folder of B-scans. `values` holds its row's cells that are not empty."""

    path: str
    layer: str = ""
    values: dict[str, str] = field(default_factory=dict)
    origin: str = ""  # "samples.csv, row 7"
    # How it is put right, once it has been examined. Its files and cells determine this.
    correction: "Correction | None" = field(default=None, compare=False)


@dataclass(frozen=True)
class Sample:
    """One eye at one visit. `values` holds the cells on which its rows agree.

    `differing` holds the rows' cells in the other columns, such as each layer's signal strength.
    """

    id: str
    scans: tuple[Scan, ...]
    patient: str = ""
    label: str = ""
    eye: str = ""  # OD, OS or unknown
    values: dict[str, str] = field(default_factory=dict)
    differing: dict[str, tuple[str, ...]] = field(default_factory=dict)
    drawings: "tuple[Drawing | StartingMask, ...]" = ()  # from `review`

    @property
    def left_out(self) -> bool:
        """Whether one of its pictures could not be put right."""
        return any(scan.correction and scan.correction.left_out for scan in self.scans)

    def of_layer(self, layer: str) -> "Sample":
        """With that layer's scan alone, if a layer is named."""
        return replace(self, scans=tuple(scan for scan in self.scans if layer in ("", scan.layer)))


@dataclass(frozen=True)
class SheetRules:
    """What a method asks of a sheet, beyond `sample` and `path`."""

    slot: str | None = None  # the column that tells a sample's files apart: `layer`, `time_s`
    files: tuple[str, ...] = ()  # columns that hold paths
    keywords: tuple[str, ...] = ()  # words that may stand in those columns in place of a path
    numbers: tuple[str, ...] = ()  # columns that hold numbers; a time may be m:ss
    texts: tuple[str, ...] = ()  # further columns that measuring reads
    required: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()  # columns that are features as they stand; cells may be empty
    has_scans: bool = True  # if not, a sample needs no path, and its one `Scan` is its cells
    within_days: int = 0  # of a fusion: how far apart its sources' dates may lie
