"""A method is a paper: its extractors, its candidates, its own protocol and its report."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic

from typing_extensions import TypeVar

from retinaflow.errors import Problem
from retinaflow.framework.extractor import Extractor
from retinaflow.framework.modality import Modality
from retinaflow.framework.spec import Source
from retinaflow.framework.steps import Procedure
from retinaflow.study.cohort import Study, read_new_sheet
from retinaflow.study.samples import Sample
from retinaflow.study.settings import ApplySettings, StudySettings
from retinaflow.study.sheet import Sheet
from retinaflow.study.tasks import OwnTask, Task

if TYPE_CHECKING:
    from retinaflow.framework.view import Picture, View
    from retinaflow.report.results import Reporter

Settings = TypeVar("Settings", bound=StudySettings, default=StudySettings)

FOLDER = "retinaflow.methods"  # which holds NAME/method.py for each method


class Method(ABC, Generic[Settings]):
    """A method as one study uses it."""

    title: ClassVar[str]  # "OCTA texture"
    paper: ClassVar[str] = ""  # its title
    settings_type: ClassVar[type[StudySettings]] = StudySettings
    modality: Modality = Modality()  # a study may narrow it, and its models then keep its own
    own_task: ClassVar[OwnTask | None] = None
    corrects_last_run: ClassVar[bool] = False  # `review` shows what it found even while blind

    def __init__(self, study: Study[Settings]) -> None:
        self.study, self.settings = study, study.settings
        # The studies that a fusion is made of, each with the fusion's tasks in place of its own.
        self.sources: Mapping[str, Method] = {}

    @classmethod
    def modality_for(cls, settings: Settings) -> Modality:
        """The modality by which a study's sheet is read, where its settings choose one."""
        return cls.modality

    @abstractmethod
    def extractors(self) -> Sequence[Extractor]:
        """The ways in which every sample is measured."""

    @abstractmethod
    def procedure(self, task: Task) -> Procedure: ...

    def procedure_in_fusion(self, task: Task) -> Procedure:
        """How it answers a fusion's task, if that is not how it answers its own."""
        return self.procedure(task)

    def reporter(self) -> "Reporter":
        from retinaflow.report.classification import ClassificationReporter

        return ClassificationReporter()

    def annotated(
        self, sample: Sample, pictures: "dict[str, Picture]", last_run: Path | None
    ) -> "View":
        """For `review`: mark on the pictures, as they were put right, what is found in them.

        `last_run` is the study's folder of results, or None while predictions are hidden.
        """
        from retinaflow.framework.view import View

        return View([*pictures.values()])

    def uncertainties(self, last_run: Path) -> Mapping[str, float]:
        """For `review`, which lists first the samples of which the last run was least certain."""
        return {}

    def problems(self) -> Iterable[Problem]:
        """Faults of the study that only this method can see."""
        return ()

    def cautions(self, task: Task) -> Iterable[str]:
        """Warnings for a task's headline that only this method can see."""
        return ()

    def read_new_sheet(self, entry: ApplySettings) -> Sheet:
        """A sheet under `apply`. Raises InputError."""
        return read_new_sheet(entry, self.modality.sheet, self.study.layers, self.settings.fov_mm)

    def task_named(self, name: str) -> Task:
        return next(task for task in self.study.tasks if task.name == name)

    def fetch(self) -> None:
        """Get what measuring needs from elsewhere, before any job starts."""
        for extractor in self.extractors():
            extractor.fetch()

    def tables(self, *extractors: Extractor) -> tuple[Source, ...]:
        """The feature tables that the extractors give in this study."""
        name, layers = self.study.name, self.study.layers
        return tuple(source for each in extractors for source in each.sources(name, layers))


def method_names() -> list[str]:
    folders = map(Path, import_module(FOLDER).__path__)
    return sorted({file.parent.name for folder in folders for file in folder.glob("*/method.py")})


def method_type(name: str) -> type[Method[Any]]:
    """The method that the folder of that name defines."""
    module = import_module(f"{FOLDER}.{name}.method")
    return next(
        each
        for each in vars(module).values()
        if isinstance(each, type)
        and issubclass(each, Method)
        and each.__module__ == module.__name__
    )
