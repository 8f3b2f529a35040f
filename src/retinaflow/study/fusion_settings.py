"""The keys of a study that is made of other studies, and reading further sheets for one."""

from collections.abc import Callable, Mapping
from typing import Annotated, Self

from pydantic import Field, model_validator

from retinaflow.errors import InputError, Problem
from retinaflow.study.fusing import fuse_sheets
from retinaflow.study.overrides import PICTURE_KEYS
from retinaflow.study.samples import SheetRules
from retinaflow.study.settings import ApplySettings, Name, StudySettings
from retinaflow.study.sheet import Sheet, SheetSource

KEYS_OF_A_SHEET = {*SheetSource.model_fields, *PICTURE_KEYS, "fov_mm"}
# Under half the month between injections, so that nothing is taken from the next visit.
WITHIN_DAYS = 14


class FusedApplySettings(ApplySettings):
    """One sheet for all sources, or under `sources` an entry for each."""

    samples: str = ""
    sources: dict[str, ApplySettings] = Field(default={})

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.model_fields_set & KEYS_OF_A_SHEET if self.sources else not self.samples:
            raise ValueError("give one sheet for all sources, or each source's under `sources`")
        return self


class FusionSettings(StudySettings):
    samples: str = ""
    sources: Annotated[list[Name], Field(min_length=2)]
    within_days: int = Field(WITHIN_DAYS, ge=0)
    apply: dict[Name, FusedApplySettings] = Field(default={})  # type: ignore[assignment]

    @model_validator(mode="after")
    def _no_sheet_of_its_own(self) -> Self:
        of_sources = {*KEYS_OF_A_SHEET, "features", "selection", "mixed_scale"}
        if misplaced := sorted(self.model_fields_set & of_sources):
            raise ValueError(f"`{misplaced[0]}` belongs to each of its sources")
        if len(set(self.sources)) < len(self.sources):
            raise ValueError("a source is named twice")
        return self


def read_fused_sheet(
    entry: ApplySettings,
    rules: Mapping[str, SheetRules],
    read: Callable[[str, ApplySettings], Sheet],
    within_days: int,
) -> Sheet:
    """A sheet to predict, from that of each source in `rules`. Raises InputError."""
    entries = entry.sources if isinstance(entry, FusedApplySettings) else {}
    if entries and entries.keys() != rules.keys():
        what = f"it gives sheets for {', '.join(entries)}"
        raise InputError(Problem("`sources`", what, f"Give one for each of {', '.join(rules)}"))
    parts, problems = {}, []
    for name, own in rules.items():
        shared = entry if own.slot == "layer" else entry.model_copy(update={"layers": None})
        try:
            parts[name] = read(name, entries.get(name, shared))
        except InputError as error:
            problems += error.problems
    if problems or (problems := (sheet := fuse_sheets(parts, within_days)).problems):
        raise InputError(*dict.fromkeys(problems))
    return sheet
