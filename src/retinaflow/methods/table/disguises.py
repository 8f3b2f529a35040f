"""Inputs that give the label away: a diagnosis code, a treatment, a cell filled only for cases."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import groupby
from math import comb, log
from statistics import fmean

from retinaflow.study.tasks import Task

SAME_AS_LABEL = 0.95  # the balanced accuracy of a lookup table that is refused, slips and all
SUSPECT = 0.98  # the AUC, or the balanced accuracy, for one class that earns a warning
FALSE_ALARMS = 0.01  # by chance, over all the inputs together

InputCells = Mapping[str, Hashable]  # by sample; None where missing


def restates_label(task: Task, cells: InputCells, inputs: int) -> bool:
    """Whether its levels, or its being empty or not, are the classes under other names."""
    classes = [task.class_of[sample.id] for sample in task.samples]
    is_close = any(_lookup_accuracy(task, c, classes) >= SAME_AS_LABEL for c in _as_levels(cells))
    return is_close and _beyond_chance(task, classes, inputs)


def classes_given_away(task: Task, cells: InputCells, inputs: int) -> Iterator[str]:
    """The classes that the input alone tells from the rest almost without error.

    It may do so by its levels, by being empty or, if it holds numbers, by their order.
    """
    for name in list(task.classes)[-1:] if len(task.classes) == 2 else task.classes:
        inside = [task.class_of[sample.id] == name for sample in task.samples]
        numbers = [
            (value, member)
            for sample, member in zip(task.samples, inside, strict=True)
            if isinstance(value := cells[sample.id], float)
        ]
        by_order = _auc(numbers) if 2 * len(numbers) > len(inside) else 0.5
        by_level = (_lookup_accuracy(task, each, inside) for each in _as_levels(cells))
        best = max(by_order, 1 - by_order, *by_level)
        if best >= SUSPECT and _beyond_chance(task, inside, inputs):
            yield name


def _as_levels(cells: InputCells) -> Iterator[InputCells]:
    """The cells, if their values recur; and whether each is empty, if some are."""
    values = set(cells.values())
    if 2 * len(values) <= len(cells):
        yield cells
    if None in values:
        yield {sample: value is None for sample, value in cells.items()}


def _lookup_accuracy(task: Task, cells: InputCells, classes: Sequence[Hashable]) -> float:
    """The balanced accuracy of giving each sample the class of other patients with its level."""
    sizes = Counter(classes)
    by_level: dict[Hashable, Counter[Hashable]] = defaultdict(Counter)
    own: dict[Hashable, Counter[Hashable]] = defaultdict(Counter)
    for sample, name in zip(task.samples, classes, strict=True):
        by_level[cells[sample.id]][name] += 1
        own[cells[sample.id], sample.patient][name] += 1
    right: Counter[Hashable] = Counter()
    for sample, name in zip(task.samples, classes, strict=True):
        others = by_level[cells[sample.id]] - own[cells[sample.id], sample.patient]
        right[name] += name == max(others, key=lambda c: others[c] / sizes[c], default=None)
    return fmean(right[name] / size for name, size in sizes.items())


def _auc(pairs: list[tuple[float, bool]]) -> float:
    """Of values, each with whether its sample is in the class. A tie counts half."""
    wins, inside, outside = 0.0, 0, 0
    for _, tied in groupby(sorted(pairs), lambda pair: pair[0]):
        members = Counter(member for _, member in tied)
        wins += members[True] * (outside + members[False] / 2)
        inside, outside = inside + members[True], outside + members[False]
    return wins / (inside * outside) if inside and outside else 0.5


def _beyond_chance(task: Task, classes: Sequence[Hashable], inputs: int) -> bool:
    """Whether there are patients enough that no input would part them so by luck."""
    patients = {(sample.patient, name) for sample, name in zip(task.samples, classes, strict=True)}
    largest = max(Counter(name for _, name in patients).values())
    return log(comb(len(patients), largest)) > log(2 * inputs / FALSE_ALARMS)
