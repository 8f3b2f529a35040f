"""Files of the results folder."""

from pathlib import Path
from typing import TYPE_CHECKING

from retinaflow.io.atomic import atomic
from retinaflow.io.tables import write_csv

if TYPE_CHECKING:
    import pandas as pd


def save_table(table: "pd.DataFrame | None", path: Path) -> None:
    """As CSV. Without a table, an earlier run's file must not stay to be taken for this run's."""
    if table is None:
        path.unlink(missing_ok=True)
    else:
        with atomic(path) as draft:
            write_csv(table, draft)


def details_path(task_folder: Path) -> Path:
    """The bundle in which a task's evaluation leaves what only the report reads."""
    study = task_folder.parent
    return study.parent / ".work" / study.name / f"{task_folder.name}.details.zip"


def summary_path(study_folder: Path) -> Path:
    """A study's headlines as JSON, for the index and the launcher."""
    return study_folder.parent / ".work" / study_folder.name / "summary.json"
