"""Faults in what the user gave us, worded so that the user can mend them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches


@dataclass(frozen=True)
class Problem:
    """One fault: where it is ("samples.csv, row 7"), what is wrong, and what to do."""

    where: str
    what: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.where}: {self.what}. {self.remedy}."


class InputError(Exception):
    """Bad input. Shown as its message alone, never with a traceback."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = list(dict.fromkeys(problems))

    def at(self, origin: str) -> list[Problem]:
        """The problems of a file, with the row of the sheet that names it."""
        return (
            [
                problem
                if ", row " in problem.where
                else replace(problem, where=f"{origin}: {problem.where}")
                for problem in self.problems
            ]
            if origin
            else self.problems
        )

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return str(self.problems[0])
        return "\n  ".join([f"{len(self.problems)} problems:", *map(str, self.problems)])


def suggest(word: str, known: Iterable[str]) -> str:
    """A remedy for an unknown word: the nearest known one, or else all of them."""
    spelling = {name.casefold(): name for name in known}
    nearest = get_close_matches(word.casefold(), spelling, n=1)
    if nearest:
        return f"Write '{spelling[nearest[0]]}' if that is what you meant"
    return "Choose from " + ", ".join(sorted(spelling.values())[:30])
