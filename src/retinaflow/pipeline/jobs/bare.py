"""Measuring scans with no config and no sheet: the one path of `measure` and `measure_image`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from retinaflow.errors import InputError, Problem, suggest
from retinaflow.framework.examining import examined
from retinaflow.framework.extractor import Measurement
from retinaflow.framework.measuring import measure_sample
from retinaflow.framework.method import Method, method_names, method_type
from retinaflow.framework.pictures import to_input
from retinaflow.framework.view import View
from retinaflow.framework.viewing import view_of_examined
from retinaflow.study.bare import (
    SETTINGS,
    bare_sheet,
    cells_and_keys,
    scans_among,
)
from retinaflow.study.cohort import Study, for_measuring, with_defaults
from retinaflow.study.config import ConfigText
from retinaflow.study.quality import Preview
from retinaflow.study.samples import Sample
from retinaflow.study.settings import StudySettings


class Examination(NamedTuple):
    sample: Sample  # with its corrections
    previews: list[Preview]
    measurements: dict[str, Measurement]  # by recipe
    view: View


def named_method(name: str) -> type[Method]:
    if name not in method_names():
        raise InputError(Problem("method", f"'{name}' is unknown", suggest(name, method_names())))
    return method_type(name)


def bare_study(
    name: str, paths: list[Path], given: Mapping[str, object], seed: int = 42
) -> tuple[Method, list[Sample]]:
    """`given` holds a study's keys and a row's cells. Raises InputError.

    The method's own study lists the first sample alone, as all have the same cells. So it is
    cheap to send to another process.
    """
    chosen = named_method(name)

    def settings_of(keys: Mapping[str, object]) -> StudySettings:
        text = ConfigText([], {"method": name, "samples": "-", **keys}, SETTINGS)
        return text.parse(chosen.settings_type)

    # The study's keys may choose the modality, which says what else is a cell.
    keys = cells_and_keys(given, chosen.modality.sheet)[1]
    known = keys.keys() & chosen.settings_type.model_fields.keys()
    modality = chosen.modality_for(settings_of({key: keys[key] for key in known}))
    cells, keys = cells_and_keys(given, modality.sheet)
    settings = settings_of(keys)
    sheet = bare_sheet(scans_among(paths, modality.kind == "bscan"), cells, modality.sheet)
    samples = [with_defaults(sample, settings, settings.fov_mm) for sample in sheet.samples]
    first = replace(sheet, samples=samples[:1])
    method = chosen(Study("", seed, settings, first, first.samples, [], [], {}, []))
    method.fetch()
    return method, samples


def examine_bare(method: Method, listed: Sample) -> Examination:
    """Raises InputError for a scan that cannot be read."""
    sample, previews = examined(for_measuring(listed, method.modality.sheet), method.modality)
    view = view_of_examined(method, sample, previews, None)
    measurements = {
        extractor.name: to_input(view.measured[extractor.name], sample)
        if extractor.name in view.measured
        else measure_sample(extractor, sample)
        for extractor in method.extractors()
    }
    return Examination(sample, previews, measurements, view)
