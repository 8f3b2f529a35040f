"""Scans that are named by their paths alone, and the sheet that would have listed them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from natsort import natsorted

from retinaflow.errors import InputError, Problem
from retinaflow.io.decoders.signatures import picture_format
from retinaflow.io.ledger import RECORDS
from retinaflow.study.samples import Sample, Scan, SheetRules
from retinaflow.study.sheet import ONLY_LAYER, Sheet
from retinaflow.study.sheet_cells import eye, is_unknown, number

SETTINGS = "the settings"  # where a fault in a given key or cell is said to be
OVERLAYS = "overlays"  # the folder of what `measure` draws
DESCRIBING = ("patient", "eye", "date", "label")  # the cells that any row may have
# A damaged picture is known by its name, so that it is reported and not passed over.
PICTURE_SUFFIXES = {".bmp", ".dcm", ".jpeg", ".jpg", ".png", ".tif", ".tiff"}


def is_scan(path: Path) -> bool:
    """Whether a file holds pictures, and not a table or notes."""
    return path.suffix.lower() in {*PICTURE_SUFFIXES, ".hdr"} or bool(
        path.is_file() and (_is_volume_file(path) or picture_format(path))
    )


def _is_volume_file(path: Path) -> bool:
    from retinaflow.io.volumes import READERS, SIDECARS

    return path.suffix.lower() in READERS.keys() - SIDECARS


def scans_among(paths: Sequence[Path], folder_is_volume: bool) -> dict[str, Path]:
    """Each scan that the paths name or hold, by its sample's id."""
    found: dict[Path, Path] = {}
    problems = []
    for path in paths:
        if not path.exists():
            problems.append(Problem(str(path), "there is no such file", "Check the path"))
        elif not (scans := list(_scans_in(path, folder_is_volume)) if path.is_dir() else [path]):
            problems.append(Problem(str(path), "holds no scans", "Give the folder that holds them"))
        else:
            found |= {scan.resolve(): scan for scan in scans}
    if problems:
        raise InputError(*problems)
    return _named(list(found.values()))


def _scans_in(folder: Path, folder_is_volume: bool) -> Iterator[Path]:
    entries = natsorted(entry for entry in folder.iterdir() if entry.name[0] != ".")
    if (folder / RECORDS).exists():  # an earlier `measure` wrote here
        entries = [entry for entry in entries if entry.name != OVERLAYS]
    files = [entry for entry in entries if entry.is_file() and is_scan(entry)]
    if folder_is_volume and not all(map(_is_volume_file, files)):
        yield folder
        return
    # The pixels of an ENVI cube may be named like a Zeiss volume, but its header stands for it.
    headers = {file.stem for file in files if file.suffix.lower() == ".hdr"}
    yield from (f for f in files if f.stem not in headers or not _is_volume_file(f))
    for entry in entries:
        if entry.is_dir() and not entry.is_symlink():
            yield from _scans_in(entry, folder_is_volume)


def _named(paths: list[Path]) -> dict[str, Path]:
    """By their own names, with as many of their folders' as it takes to tell them apart."""
    whole = [path.absolute().parts[1:] if path.name else path.resolve().parts[1:] for path in paths]
    short = [
        (*parts[:-1], path.stem) if path.is_file() else parts
        for path, parts in zip(paths, whole, strict=True)
    ]
    for spelling in (short, whole):
        for depth in range(1, 1 + max(map(len, spelling))):
            names = ["_".join(parts[-depth:]) for parts in spelling]
            if len({name.casefold() for name in names}) == len(names):
                return dict(zip(names, paths, strict=True))
    raise InputError(Problem(str(paths[0].parent), "two scans have one name", "Rename one"))


def cells_and_keys(
    given: Mapping[str, object], rules: SheetRules
) -> tuple[dict[str, str], dict[str, object]]:
    """The settings that are a row's cells, and the others, which are a study's keys."""
    columns = {*DESCRIBING, rules.slot, *rules.files, *rules.numbers, *rules.texts}
    cells = {
        key: str(value) for key, value in given.items() if key in columns and value is not None
    }
    return cells, {key: value for key, value in given.items() if key not in columns}


def refuse_without_sheet(rules: SheetRules, given: Mapping[str, object]) -> None:
    """Some methods need more of a sample than its one scan."""
    if not rules.has_scans:
        what = "reads a table, and no scans"
    elif rules.slot not in (None, "layer", *given):
        what = f"needs each file's `{rules.slot}`"
    else:
        return
    raise InputError(Problem("this method", what, "List the samples in a sheet"))


def bare_sheet(scans: Mapping[str, Path], cells: Mapping[str, str], rules: SheetRules) -> Sheet:
    """Every row has the same `cells`. Raises InputError."""
    cells = _tidy(cells, rules)
    layer = cells.get("layer", ONLY_LAYER) if rules.slot == "layer" else ""
    patient, side, _, label = (cells.get(column, "") for column in DESCRIBING)
    samples = [
        Sample(name, (Scan(str(path), layer, cells),), patient, label, side, cells)
        for name, path in scans.items()
    ]
    return Sheet("the scans", samples, (layer,) if layer else (), ("sample", "path", *cells))


def _tidy(cells: Mapping[str, str], rules: SheetRules) -> dict[str, str]:
    """The cells as a sheet's would be read."""
    tidy = {column: text for column, text in cells.items() if not is_unknown(text)}
    if problems := list(_faults(tidy, rules)):
        raise InputError(*problems)
    for column, text in tidy.items():
        if column == "eye":
            tidy[column] = eye(text) or ""
        elif column in rules.numbers:
            tidy[column] = f"{number(text):.15g}"
        elif column in rules.files and text.casefold() in rules.keywords:
            tidy[column] = text.casefold()
    return tidy


def _faults(cells: Mapping[str, str], rules: SheetRules) -> Iterable[Problem]:
    for column, text in cells.items():
        if column == "eye" and not eye(text):
            yield Problem(SETTINGS, f"'{text}' is not an eye", "Write OD or OS")
        elif column in rules.numbers and number(text) is None:
            what = f"{column} is '{text}', not a number"
            yield Problem(SETTINGS, what, "Write it without a unit")
        elif column in rules.files and not (
            text.casefold() in rules.keywords or Path(text).exists()
        ):
            yield Problem(SETTINGS, f"there is no file '{text}'", f"Check `{column}`")
