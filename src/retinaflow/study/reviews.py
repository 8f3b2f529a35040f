"""The files in corrections/: what was said of each sample, tied to the content of its scans."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from retinaflow.errors import InputError, Problem
from retinaflow.io.atomic import write_bytes
from retinaflow.io.paths import safe_name
from retinaflow.study.edits import Crop, SavedEntry, Verdict
from retinaflow.study.samples import Flag, Sample

FOLDER = "corrections"
LONGEST_NAME = 80  # characters of a sample's id in its file's name


class Action(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    entry: SavedEntry
    blind: bool  # whether the page had never shown the labels


class Review(BaseModel):
    """One sample's file. Later actions override earlier ones, so to undo is to drop the last."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    format: Literal[1] = 1
    sample: str
    content: str  # the digest of its scans
    actions: tuple[Action, ...] = ()

    @property
    def verdict(self) -> Verdict | None:
        entries = (action.entry for action in reversed(self.actions))
        return next((entry for entry in entries if isinstance(entry, Verdict)), None)

    @property
    def rejected(self) -> bool:
        return self.verdict is not None and self.verdict.kind == "reject"

    @property
    def corrected(self) -> bool:
        return any(not isinstance(action.entry, Verdict) for action in self.actions)

    @property
    def blind(self) -> bool:
        return all(action.blind for action in self.actions)

    def applied_to(self, sample: Sample) -> Sample:
        """With its drawings, and with its crops in place of its rows' own cells."""
        scans = list(sample.scans)
        for crop in (action.entry for action in self.actions if isinstance(action.entry, Crop)):
            cell = {"picture_box": " ".join(map(str, crop.box))}
            for number, scan in enumerate(scans):
                if scan.layer in ("", crop.picture):
                    scans[number] = replace(scan, values=scan.values | cell)
        entries = (action.entry for action in self.actions)
        drawings = (entry for entry in entries if not isinstance(entry, Verdict | Crop))
        return replace(sample, scans=tuple(scans), drawings=tuple(drawings))

    def flags(self, sample: str) -> Iterator[Flag]:
        if self.verdict and self.rejected:
            yield Flag(sample, "rejected", "excluded", self.verdict.reason or "No reason was given")
        elif self.corrected:
            yield Flag(sample, "corrected", "note", "It was corrected in review")


class Reviews:
    """One study's folder. `contents` gives the digest of each sample's scans, by its id."""

    def __init__(
        self, folder: Path, contents: Callable[[Sequence[Sample]], dict[str, str]]
    ) -> None:
        self.folder, self.contents = folder, contents

    def path(self, review: Review) -> Path:
        return self.folder / f"{safe_name(review.sample)[:LONGEST_NAME]}.{review.content}.json"

    def match(self, samples: Sequence[Sample]) -> tuple[dict[str, Review], list[Flag]]:
        """Each sample's review, and flags for those that were made of another scan.

        A review follows its scan to a new id, and is never used for another scan of the old one.
        """
        saved = [read_review(file) for file in sorted(self.folder.glob("[!.]*.json"))]
        if not saved:
            return {}, []
        contents = self.contents(samples)
        own = {
            review.sample: review
            for review in saved
            if contents.get(review.sample) == review.content
        }
        strays = {
            review.content: review for review in saved if own.get(review.sample) is not review
        }
        found = {name: own.get(name) or strays.get(content) for name, content in contents.items()}
        matched = {name: review for name, review in found.items() if review}
        outdated = {review.sample for review in saved} & contents.keys() - matched.keys()
        message = "It was reviewed, but its scan has changed since, so that review is not used"
        return matched, [
            Flag(name, "review_outdated", "warning", message) for name in sorted(outdated)
        ]

    def current(self, review: Review) -> Review:
        """As it now stands on disk, where another page may have changed it."""
        path = self.path(review)
        return read_review(path) if path.exists() else review.model_copy(update={"actions": ()})

    def save(self, review: Review) -> None:
        if review.actions:
            write_bytes(self.path(review), review.model_dump_json().encode() + b"\n")
        else:
            self.path(review).unlink(missing_ok=True)


def as_reviewed(samples: Sequence[Sample], reviews: Mapping[str, Review]) -> list[Sample]:
    """Corrected, and without those that were rejected."""
    return [
        reviews[sample.id].applied_to(sample) if sample.id in reviews else sample
        for sample in samples
        if not (sample.id in reviews and reviews[sample.id].rejected)
    ]


def read_review(file: Path) -> Review:
    try:
        return Review.model_validate_json(file.read_bytes())
    except ValidationError as error:
        what = f"is not a saved review, or is of a newer retinaflow ({error.errors()[0]['msg']})"
        raise InputError(Problem(str(file), what, "Restore it, or move it elsewhere")) from None
