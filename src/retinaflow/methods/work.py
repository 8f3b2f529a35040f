"""The pieces of work that a method asks for. Their settings are JSON values."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Recipe:
    """One way to measure a sample. A saved model keeps its settings, so they hold no path or id."""

    name: str
    settings: dict[str, Any]
    seconds: float = 0.05  # for one sample
    memory_mb: int = 0  # for a job, beyond the libraries


@dataclass(frozen=True)
class Work:
    """One job of a task: a search over some candidates, or an analysis."""

    name: str
    settings: dict[str, Any]
    recipes: tuple[str, ...]
    seconds: float = field(default=5, compare=False)
    memory_mb: int = field(default=0, compare=False)


@dataclass(frozen=True, kw_only=True)
class Analysis(Work):
    """Work beside the search. `function(task: TaskData, settings)` returns named tables."""

    function: str
    after_search: bool = False


@dataclass(frozen=True)
class TaskFiles:
    """Where a job finds what earlier ones made for its task, and the task's rules of scoring."""

    seed: int
    classes: list[str]
    split: str
    shards: dict[str, list[str]]  # by recipe
    grid: str = ""
    searches: list[tuple[Work, str]] = field(default_factory=list)
    analyses: list[str] = field(default_factory=list)
    units: dict[str, int] = field(default_factory=dict)  # by sample; empty where each is its own
    aim: tuple[str, float] = ("youden", 0.0)
    top: int | None = None
