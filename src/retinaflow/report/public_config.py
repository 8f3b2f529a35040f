"""A study's settings as a report may show them: whole, but for paths and ids."""

from pydantic import JsonValue

from retinaflow.report.aliases import HIDDEN
from retinaflow.study.columns import passes
from retinaflow.study.samples import Sample
from retinaflow.study.settings import Filter, Range, StudySettings
from retinaflow.study.sheet import column_key
from retinaflow.study.small_cells import FEWEST_SHOWN

IDS = ("sample", "patient")
PRIVATE = {"samples", "path", "weights", "exclude", *IDS}  # their values may hold a path or an id
NAMED_BY_USERS = ("tasks", "classes", "labels", "apply")  # a class may be called `patient`


def public_settings(settings: StudySettings, samples: list[Sample]) -> JsonValue:
    """All that is set, with `…` for each value that could tell where a file or who a patient is."""
    id_columns = set(IDS)
    for header in (settings.columns.get(name, name) for name in IDS):
        id_columns.update([header] if isinstance(header, str) else header.values())

    def hide(conditions: Filter, shown: dict[str, JsonValue]) -> None:
        for column, wanted in conditions.items():
            if column_key(column) in id_columns or _singles_out(column, wanted, samples):
                shown[column] = HIDDEN

    config = settings.model_dump(mode="json")
    hide(settings.validation.test, config["validation"]["test"])
    for name, task in (settings.tasks or {}).items():
        hide(task.where, config["tasks"][name]["where"])
    return _public(config)


def _singles_out(column: str, wanted: Range | list[str], samples: list[Sample]) -> bool:
    parts = [wanted] if isinstance(wanted, Range) else [[value] for value in wanted]
    return any(
        len({s.patient or s.id for s in samples if passes(s, {column: part})}) < FEWEST_SHOWN
        for part in parts
    )


def _is_private(key: str, value: JsonValue, within: str) -> bool:
    is_count = isinstance(value, int)  # as `lime.samples` is
    return column_key(key) in PRIVATE and not is_count and within not in NAMED_BY_USERS


def _public(value: JsonValue, within: str = "") -> JsonValue:
    """`within` is the key that holds the value."""
    if isinstance(value, list):
        return [_public(part) for part in value]
    if not isinstance(value, dict):
        return value
    shown = {key: _public(part, key) for key, part in value.items()}
    return {
        key: HIDDEN if _is_private(key, part, within) else part
        for key, part in shown.items()
        if part not in (None, {}, []) or (key, part) == ("adjust_for", [])
    }
