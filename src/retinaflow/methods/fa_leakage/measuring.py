"""Register a sample's frames, and describe each pixel's course. No mask sways either."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from retinaflow.errors import InputError
from retinaflow.framework.extractor import Finding, Measurement
from retinaflow.framework.pictures import correction_of, picture_name, read_corrected
from retinaflow.framework.retouching import retouched
from retinaflow.io.levels import grey_level
from retinaflow.io.masks import read_mask
from retinaflow.measure.exports.filling import thick_parts
from retinaflow.measure.fa import doubts, leakage
from retinaflow.measure.fa.quadratic import fit_quadratic, lattice, move
from retinaflow.measure.fa.sequence import align, align_mask, register_sequence, working_grid
from retinaflow.measure.fa.spreading import late_course
from retinaflow.methods.fa_leakage.checks import baselines, sequence_problems
from retinaflow.methods.fa_leakage.extractors import PixelCourses
from retinaflow.study.quality import Preview, preview_image
from retinaflow.study.samples import Sample, Scan

COEFFICIENTS = [f"{axis}{n}" for axis in "xy" for n in range(6)]
FLAT_MM = 20  # about 70°: over a wider field a pixel's area varies too much to have one value


def preview(scan: Scan) -> Preview:
    shown = preview_image(scan)
    if "mask" in scan.values:
        read_mask(scan.values["mask"], scan.path, shown.picture.shape)
    return shown


def measure_sequence(sample: Sample, settings: PixelCourses) -> Measurement:
    """Tables in the input's pixels, and arrays on the reference frame's working grid."""
    if problems := list(sequence_problems(sample)):
        raise InputError(*problems)
    images, levels = zip(*map(_read_frame, sample.scans), strict=True)
    times = np.array([float(scan.values.get("time_s", 0)) for scan in sample.scans])
    reference, found = register_sequence(images)
    ok = np.array([result.ok for result in found])
    grid = working_grid(images[reference].shape, settings.working_width)
    frames = np.stack(
        [align(images[n], found[n].transform, grid) / levels[n] for n in np.flatnonzero(ok)]
    )
    design = settings.phases_s, settings.growth
    maps = leakage.features(frames, times[ok], *design).astype(np.float16)
    arrays = {"frames": frames.astype(np.float16), "times": times[ok], "features": maps}
    if (course := late_course(frames, times[ok], settings.phases_s)) is not None:
        arrays["late_course"] = course
    arrays["origin"] = correction_of(sample.scans[reference]).points_to_input(np.zeros(2))

    flags = [
        ("registration", f"The frame at {time:g} s could not be registered, and is left out")
        for time in times[~ok]
    ]
    flags += _phase_flags(times[ok], settings.phases_s)
    late_brightness = doubts.late_brightness(frames, times[ok], settings.phases_s)
    if late_brightness >= doubts.LEVELLED:
        message = "The retina does not fade, as under automatic gain, so leakage_speed is empty"
        flags.append(("automatic_gain", message))
    masks = {}
    for scan, image, result in zip(sample.scans, images, found, strict=True):
        if picture_name(scan) != traced_frame(sample):
            continue
        if not result.ok:
            flags.append(("mask_lost", "The traced frame is not registered, so its mask is unused"))
        else:
            masks[picture_name(scan), "tracing"] = drawn = _tracing(sample, scan, image.shape)
            mask = align_mask(drawn, result.transform, grid)
            # Training reads these few pixels, so that it need not open every map in every fold.
            even = leakage.training_pixels(maps, mask)
            arrays |= {
                "mask": mask,
                "lesion_pixels": maps[:, even & mask].T,
                "even_pixels": maps[:, even & ~mask].T,
                "look_alike_pixels": leakage.look_alikes(frames, times[ok], mask, *design),
            }

    field_mm = float(sample.scans[reference].values.get("fov_mm", "nan"))
    if field_mm > FLAT_MM:
        flags.append(("wide_field", "The field is too wide to be flat, so area_mm2 is empty"))
    facts = {
        "frames": len(images),
        "registered": ok.sum(),
        "least_agreement": min(result.agreement for result in found if result.ok),
        "reference_s": times[reference],
        "width": grid.native[1],
        "height": grid.native[0],
        "pixel_mm": field_mm / grid.native[1] if field_mm <= FLAT_MM else np.nan,
        "late_brightness": late_brightness,
        "baseline": "".join(baselines(sample)),
    }
    coefficients = pd.DataFrame(
        [
            _between_inputs(result.transform, sample.scans[reference], scan).ravel()
            for result, scan in zip(found, sample.scans, strict=True)
        ],
        columns=COEFFICIENTS,
    )
    return Measurement(
        values=facts,
        flags=[Finding(check, "warning", message) for check, message in flags],
        tables={"registration": pd.DataFrame({"time_s": times, "ok": ok}).join(coefficients)},
        masks=masks,
        arrays=arrays,
    )


def traced_frame(sample: Sample) -> str | None:
    """The frame that has a mask in the sheet, or else the one that was traced in `review`."""
    with_mask = [picture_name(scan) for scan in sample.scans if "mask" in scan.values]
    return next(iter([*with_mask, *(each.picture for each in sample.drawings)]), None)


def _tracing(sample: Sample, scan: Scan, shape: tuple[int, ...]) -> np.ndarray:
    mask, correction = np.zeros(shape, bool), correction_of(scan)
    if "mask" in scan.values:
        saved = correction.shape if correction.box else shape
        mask = correction.mask_to_corrected(read_mask(scan.values["mask"], scan.path, saved))
    return retouched(mask, sample, picture_name(scan), "lesion")


def _read_frame(scan: Scan) -> tuple[np.ndarray, int]:
    """The frame, with NaN under an overlay that is too thick to fill, and its `grey_level`."""
    frame, missing = read_corrected(scan)
    if not missing.any():
        return frame, grey_level(frame)
    return np.where(thick_parts(missing), np.float32(np.nan), frame), grey_level(frame)


def _between_inputs(transform: np.ndarray, reference: Scan, scan: Scan) -> np.ndarray:
    """A transform between two corrected frames, as one between their files."""
    fixed, moving = correction_of(reference), correction_of(scan)
    if not (fixed.box or moving.box) or np.isnan(transform).any():
        return transform
    points = lattice(fixed.corrected_shape, 3)
    targets = moving.points_to_input(move(transform, points))
    return fit_quadratic(fixed.points_to_input(points), targets)


def _phase_flags(times: np.ndarray, bounds: list[float]) -> Iterator[tuple[str, str]]:
    names = np.array(leakage.phase_names(bounds))
    counts = np.bincount(leakage.phase_of(times, bounds), minlength=len(names))
    if (counts == 0).any():
        yield "missing_phase", f"No registered frame in: {', '.join(names[counts == 0])}"
    if not leakage.assessable(counts > 0):
        yield "not_assessable", "Leakage needs three phases, among them an early and a late one"
