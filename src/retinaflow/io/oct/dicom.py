"""DICOM volumes: one multi-frame file, or a series of single frames, and where the frames lie."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydicom import Dataset

from retinaflow.io.decoders.dicom import frame_count, read_dataset
from retinaflow.io.decoders.page import refusal, refusing
from retinaflow.io.images import read_scaled_pages
from retinaflow.io.oct.positions import CIRCLE, STAR, Layout, find_layout
from retinaflow.io.oct.volume import Volume, choose, eye_of, micrometres, stack
from retinaflow.measure.oct.spacing import UNKNOWN, Spacing

# Where a frame's values may stand, beside the top of the file.
_MACROS = (
    "PixelMeasuresSequence",
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "FrameAnatomySequence",
    "OphthalmicFrameLocationSequence",
)
_NAMED_PATTERNS = {STAR: r"\b(radial|star|cross(?!.section))\b", CIRCLE: r"\b(circle|circular)\b"}
# A localizer's pixels need not be square, so a stated distance this near to theirs is kept.
_SAME_DISTANCE = 0.15
_AXIS = 0.7  # the cosine above which a direction follows an axis


def read_dicom(path: Path, files: Sequence[Path], number: int | None) -> Volume:
    """Volume `number` among the DICOM `files`, which are `path` or lie under it."""
    headers = {}
    for file in files:
        with refusing(file):
            headers[file] = read_dataset(file, pixels=False)
    volumes = _volumes(headers) or [[file] for file in files[:1]]  # whose reader says what it is
    about = [_in_words([headers[file] for file in volume]) for volume in volumes]
    chosen = choose(path, volumes, number, about)
    bscans = read_scaled_pages(chosen[0]) if len(chosen) == 1 else stack(chosen)
    first = headers[chosen[0]]
    frames = [frame for file in chosen for frame in _frames(headers[file])]
    if frames[0].get("OphthalmicImageOrientation") == "TRANSVERSE":
        raise refusal(path, "holds en face pictures, not B-scans", "Export the B-scans")

    axial, lateral = np.resize(frames[0].get("PixelSpacing", 0), 2).astype(float)
    stated = float(frames[0].get("SpacingBetweenSlices") or frames[0].get("SliceThickness", 0))
    sides = (frames[0].get(name) for name in ("ImageLaterality", "FrameLaterality", "Laterality"))
    eye = eye_of(next(filter(None, sides), ""))
    if stated == 1:  # what writers put where the tag must be filled
        stated = 0
    layout, between = _layout(first, frames, lateral * bscans.shape[2], stated)
    spacing, placeholder = _without_placeholders(micrometres(axial, lateral, between))
    return Volume(bscans, spacing, eye, layout, placeholder=placeholder)


def _volumes(headers: dict[Path, Dataset]) -> list[list[Path]]:
    """The files of each volume. Beside OCT, an export's localizers and reports are passed over."""
    pictures = [file for file, header in headers.items() if "Rows" in header]
    tomograms = [file for file in pictures if headers[file].get("Modality") == "OPT"]
    volumes: dict[object, list[Path]] = defaultdict(list)
    for file in tomograms or pictures:
        header = headers[file]
        series = header.get("SeriesInstanceUID"), header.get("ImageLaterality")
        volumes[file if frame_count(header) > 1 else series].append(file)
    # Files are often named by an identifier, so their own numbers come first.
    return [
        sorted(files, key=lambda file: int(headers[file].get("InstanceNumber") or 0))
        for files in volumes.values()
    ]


def _in_words(headers: list[Dataset]) -> str:
    eye = eye_of(headers[0].get("ImageLaterality") or headers[0].get("Laterality")) or "an eye"
    details = [headers[0].get(name) for name in ("PatientID", "StudyDate", "SeriesDescription")]
    known = ", ".join(str(detail) for detail in details if detail)
    return f"{eye} with {sum(map(frame_count, headers))} B-scans" + (f" ({known})" if known else "")


def _frames(header: Dataset) -> list[Dataset]:
    """Each frame's values: the file's, then the shared groups', then its own."""
    common = Dataset()
    for group in (header, *header.get("SharedFunctionalGroupsSequence", ())):
        _add(common, group)
    groups = header.get("PerFrameFunctionalGroupsSequence") or ()
    if len(groups) != frame_count(header):  # a tool that cuts frames out may leave the list alone
        groups = [Dataset()] * frame_count(header)
    return [_add(Dataset(dict(common.items())), group) for group in groups]


def _add(values: Dataset, group: Dataset) -> Dataset:
    for source in (group, *(group[name][0] for name in _MACROS if group.get(name))):
        for element in source:
            if element.VR != "SQ" and not element.is_empty:
                values.add(element)
    return values


def _layout(
    header: Dataset, frames: list[Dataset], width_mm: float, stated_mm: float
) -> tuple[Layout, float]:
    """The layout, and the distance between B-scans in mm, from the best that the file has."""
    on_localizer = [frame.get("ReferenceCoordinates", ()) for frame in frames]
    if any(frame.get("OphthalmicImageOrientation") == "NONLINEAR" for frame in frames):
        return Layout(CIRCLE), 0.0

    layout, between = _in_patient(frames, width_mm or 6.0)
    if all(len(points) >= 4 for points in on_localizer):
        # Pairs of row and column, of which the first and the last are a straight B-scan's ends.
        ends = np.array([[points[i] for i in (1, 0, -1, -2)] for points in on_localizer], float)
        seen, step = find_layout(ends)
        if seen.pattern:
            return seen, 0.0
        if seen.raster:
            seen_mm = step * width_mm / np.hypot(*(ends[0, 2:] - ends[0, :2]))
            for distance in (between, stated_mm):
                if abs(distance - seen_mm) <= _SAME_DISTANCE * seen_mm:
                    return seen, distance
            return seen, seen_mm
    if layout == Layout():
        layout = Layout(_named_pattern(header))
    return layout, 0.0 if layout.pattern else between or stated_mm


def _in_patient(frames: list[Dataset], width_mm: float) -> tuple[Layout, float]:
    """By the patient's axes, which run to the left, to the back and to the head."""
    if not all(len(frame.get("ImagePositionPatient", ())) == 3 for frame in frames):
        return Layout(), 0.0
    corners = np.array([frame.ImagePositionPatient for frame in frames], float)
    usual = (1, 0, 0, 0, 1, 0)
    cosines = np.array([frame.get("ImageOrientationPatient", usual) for frame in frames], float)
    if not np.ptp(np.hstack([corners, cosines]), axis=0).any():
        return Layout(), 0.0  # the same for every frame, since the tags must be filled
    # OCT-Converter counts every volume upwards from the origin, whichever way it was scanned.
    is_converted = frames[0].get("ImageType") == ["DERIVED", "SECONDARY"] and not corners[0].any()
    if is_converted and (cosines == usual).all() and (np.diff(corners[:, 2]) > 0).all():
        return Layout(), float(corners[1, 2])
    if abs(cosines[0, 4]) < _AXIS:  # depth does not run to the back, so the axes are not the eye's
        return Layout(), float(np.median(np.linalg.norm(np.diff(corners, axis=0), axis=1)))
    # A photograph has the patient's left on its right, and the head at its top.
    starts, along = corners[:, ::2] * [1, -1], cosines[:, :3:2] * [1, -1]
    return find_layout(np.hstack([starts, starts + width_mm * along]))


def _named_pattern(header: Dataset) -> str:
    codes = header.get("ScanPatternTypeCodeSequence") or ()
    names = [code.get("CodeMeaning") for code in codes]
    names += [header.get("SeriesDescription"), header.get("ProtocolName")]
    text = " ".join(map(str, names)).lower().replace("_", " ")
    return next((name for name, words in _NAMED_PATTERNS.items() if re.search(words, text)), "")


def _without_placeholders(spacing: Spacing) -> tuple[Spacing, Spacing]:
    """The known part of a spacing, and the part that OCT-Converter writes when it does not know."""
    axial, lateral, between = spacing
    has_video_pixels = between == 20 and (axial or 0) > 8  # its Optovue files
    if has_video_pixels or (axial, lateral) in ((2, 2), (20, 20)):  # its Zeiss and Bioptigen files
        return UNKNOWN, spacing
    if lateral == 10 and between == 50:  # its Heidelberg files, whose axial spacing is real
        return Spacing(axial), Spacing(None, lateral, between)
    return spacing, UNKNOWN
