"""What a method tells the workflow.

A method's declaration is read each time a run is planned, so it imports nothing heavy. It names
its working parts as "module:attribute". A job imports only the parts that it uses, and runs again
only when their code changes.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Generic

from typing_extensions import TypeVar

from retinaflow.errors import Problem
from retinaflow.methods.work import Analysis, Recipe, Work
from retinaflow.study.cohort import Study
from retinaflow.study.samples import SheetRules
from retinaflow.study.settings import StudySettings
from retinaflow.study.tasks import OwnTask, Task

Settings = TypeVar("Settings", bound=StudySettings, default=StudySettings)


class Method(ABC, Generic[Settings]):
    title: str  # "OCTA texture"
    paper: str = ""  # its title
    settings: type[StudySettings] = StudySettings
    sheet: SheetRules = SheetRules()
    own_task: OwnTask | None = None
    batch_size: int = 128  # samples a job
    preview_seconds: float = 0.01  # to read one file
    works_in_pixels: bool = False  # whether a task must have one size of pixel
    grey: bool = True  # whether a coloured picture deserves a warning
    final_folds: int | None = None  # of the leaderboard, if not the study's

    # The recipe whose `excluded` flags keep samples out of tasks, and whose table "rows" (region,
    # label), if it gives one, lists what is classified in place of whole samples.
    rows_recipe: str | None = None

    measurer: str  # function(sample: Sample, settings) -> {name: table or array}
    grid: str = ""  # a methods.grid.Grid
    previewer: str = "retinaflow.study.quality:preview_image"  # function(scan) -> Preview
    evaluator: str = "retinaflow.methods.classification:Classification"
    reporter: str = "retinaflow.report.classification:ClassificationReporter"
    demo: str = ""  # function(folder), which writes generated eyes and their sheets

    @abstractmethod
    def recipes(self, study: Study[Settings]) -> list[Recipe]:
        """The ways in which every sample is measured."""

    def searches(self, study: Study[Settings], task: Task) -> list[Work]:
        """The task's candidates, in parts that are scored and cached apart."""
        return []

    def analyses(self, study: Study[Settings], task: Task) -> list[Analysis]:
        """Further jobs of a task, such as the paper's own protocol."""
        return []

    def evaluation(self, study: Study[Settings], task: Task) -> Work:
        """The evaluator's settings and cost, and the recipes it reads besides the searches'."""
        return Work("evaluate", {}, ())

    def problems(self, study: Study[Settings]) -> Iterable[Problem]:
        """Faults of a study that only this method can see."""
        return ()

    def batch(self, study: Study[Settings]) -> int:
        """How many samples a job takes, unless the config says."""
        return self.batch_size

    def works_in_mm(self, study: Study[Settings]) -> bool:
        """Whether a task may mix fields of view."""
        return False

    def companions(self, path: Path) -> Iterable[Path]:
        """Files that are read along with `path`, such as the data beside a header."""
        return ()
