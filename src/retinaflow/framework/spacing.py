"""Which spacing an OCT volume is measured with: its row's, its file's or its study's."""

from collections.abc import Iterator

from retinaflow.errors import InputError, Problem
from retinaflow.framework.axial_length import magnification_of
from retinaflow.framework.extractor import Finding
from retinaflow.io.oct.volume import Volume
from retinaflow.measure.oct.plausibility import PLAUSIBLE_FIELD_MM
from retinaflow.measure.oct.spacing import PLAUSIBLE_UM, Spacing
from retinaflow.study.samples import Sample, Scan

SAME = 0.02  # two spacings that differ by less agree
HEIDELBERG_FILES = (".vol", ".e2e", ".xml")  # scaled by the focus and the curve of the cornea


def stated_spacing(scan: Scan, width: int) -> Spacing:
    """The spacing in the sheet. A field of view stands in for `lateral_um`."""
    values = {name: float(scan.values[name]) for name in Spacing._fields if name in scan.values}
    if "fov_mm" in scan.values:
        values.setdefault("lateral_um", 1000 * float(scan.values["fov_mm"]) / width)
    for name, (low, high) in zip(Spacing._fields, PLAUSIBLE_UM, strict=True):
        if not low <= values.get(name, low) <= high:
            remedy = f"Give it in micrometres, from {low:g} to {high:g}"
            raise InputError(Problem(scan.path, f"has {name} {values[name]:g}", remedy))
    return Spacing(**values)


def settle_spacing(volume: Volume, row: Spacing, study: Spacing) -> tuple[Spacing, list[Finding]]:
    """For each axis the row's spacing, or else the file's, or else the study's."""
    sources = {"row": row, "file": volume.spacing, "study": study}
    used, flags = {}, []
    for name in Spacing._fields:
        known = [(source, um) for source, each in sources.items() if (um := getattr(each, name))]
        if not known or (name == "bscan_um" and volume.layout.pattern):
            continue
        source, used[name] = known[0]
        # The study's is only a default, so a row may differ from it.
        if len(known) > 1 and "file" in dict(known) and abs(known[1][1] / used[name] - 1) > SAME:
            both = " but ".join(f"{um:g} in the {where}" for where, um in known[:2])
            message = f"{name} is {both}; the {source}'s is used"
            flags.append(Finding("spacing_conflict", "warning", message))
    spacing = Spacing(**used)
    return spacing, [*flags, *_spacing_flags(volume, spacing)]


def for_axial_length(
    spacing: Spacing, sample: Sample, volume: Volume
) -> tuple[Spacing, float | None, list[Finding]]:
    """The spacing on the retina of an eye whose length is known, and the factor that gave it."""
    factor = magnification_of(sample)
    if not (factor and spacing.lateral_um):
        return spacing, None, []
    from_file = spacing.lateral_um == volume.spacing.lateral_um
    if from_file and sample.scans[0].path.lower().endswith(HEIDELBERG_FILES):
        message = "axial_length_mm is not used: Heidelberg's scale already allows for the eye"
        return spacing, None, [Finding("axial_length", "note", message)]
    bscan_um = spacing.bscan_um and spacing.bscan_um * factor
    return Spacing(spacing.axial_um, spacing.lateral_um * factor, bscan_um), factor, []


def _spacing_flags(volume: Volume, used: Spacing) -> Iterator[Finding]:
    count, _, width = volume.bscans.shape
    if any(volume.placeholder):
        written = ", ".join(f"{k} {um:g}" for k, um in volume.placeholder._asdict().items() if um)
        message = f"The file's spacing ({written}) is a converter's placeholder, and is not used"
        yield Finding("placeholder_spacing", "note" if all(used) else "warning", message)
    if volume.layout.pattern and count > 1:
        message = f"The B-scans {volume.layout.pattern}, so there are no volumes or sectors"
        yield Finding("no_raster", "note", message)
    if not used.axial_um:
        yield Finding("no_spacing", "note", "axial_um is unknown, so sizes are in pixels")
    elif not used.lateral_um:
        yield Finding("no_spacing", "note", "lateral_um is unknown, so lesions are in pixels")

    least, most = PLAUSIBLE_FIELD_MM
    if used.lateral_um and not least <= (mm := used.lateral_um * width / 1000) <= most:
        message = f"With lateral_um {used.lateral_um:g}, a B-scan is {mm:.2g} mm wide"
        yield Finding("implausible_spacing", "warning", message)
    if used.bscan_um and (mm := used.bscan_um * count / 1000) > most:
        message = f"With bscan_um {used.bscan_um:g}, the B-scans span {mm:.0f} mm"
        yield Finding("implausible_spacing", "warning", message)
