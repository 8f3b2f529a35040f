"""The sheet's columns that correct a scan's lateral scale for the length of the eye."""

from collections.abc import Iterable, Iterator

from retinaflow.errors import InputError, Problem
from retinaflow.measure.magnification import REFERENCE_LENGTH_MM, magnification
from retinaflow.study.samples import Sample
from retinaflow.study.sheet_cells import is_unknown, number

# From nanophthalmos to extreme myopia; and the model eyes that a device might assume
PLAUSIBLE_MM = {"axial_length_mm": (14.0, 38.0), "reference_length_mm": (22.0, 26.0)}
LENGTH_COLUMNS = tuple(PLAUSIBLE_MM)  # for a modality's `SheetRules.numbers`


def magnification_of(sample: Sample) -> float | None:
    """What to multiply the device's lateral lengths by, or None without an axial length.

    Raises InputError for a length that no eye has.
    """
    length, reference = (_length(sample, column) for column in LENGTH_COLUMNS)
    return None if length is None else magnification(length, reference or REFERENCE_LENGTH_MM)


def length_problems(samples: Iterable[Sample]) -> Iterator[Problem]:
    """For `Method.problems`, so that a wrong length is refused before anything is measured."""
    for sample in samples:
        try:
            magnification_of(sample)
        except InputError as error:
            yield from error.problems


def _length(sample: Sample, column: str) -> float | None:
    """It may stand on any of the sample's rows."""
    least, most = PLAUSIBLE_MM[column]
    found = None
    for scan in sample.scans:
        if is_unknown(text := scan.values.get(column, "")):
            continue
        length, where = number(text), scan.origin or scan.path
        if length is None or not least <= length <= most:
            what = f"{column} is '{text}', not a length of {least:g} to {most:g} mm"
            raise InputError(Problem(where, what, "Give it in millimetres, or leave it empty"))
        if found not in (None, length):
            what = f"{column} is {length:g}, but {found:g} in another row of this sample"
            raise InputError(Problem(where, what, "Give one length for the eye"))
        found = length
    return found
