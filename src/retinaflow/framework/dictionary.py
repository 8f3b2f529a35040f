"""What the columns of measurements.csv mean.

A method describes its named values as `DICTIONARY`, in the module `dictionary` of its folder.
Nothing that measures imports that module, so a reworded definition measures no scan again.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

# main       a standard measure of the kind that an abstract gives. The report draws its eyes
# standard   one that the literature or the devices report. These make table 2, and get a q value
# further    compared between groups, but as an exploration
# technical  tells of the scan and not of the eye, or is no quantity. It is never compared
Role = Literal["main", "standard", "further", "technical"]

_FIELD = re.compile(r"\{(\w+)\}")


class Entry(NamedTuple):
    """A column, or a family of columns whose `name` has fields, as `{slab}_thickness_{length}`.

    The title, the unit and the definition may hold the same fields.
    """

    name: str
    title: str
    unit: str
    definition: str
    role: Role = "further"


class Term(NamedTuple):
    """The words for one value of a field. Its meaning is added to each definition that has it."""

    words: str
    meaning: str = ""


SHEET_COLUMNS = (
    Entry("sample", "Sample", "", "One eye at one visit.", "technical"),
    Entry("patient", "Patient", "", "From the sheet.", "technical"),
    Entry("eye", "Eye", "", "From the sheet: OD is the right eye, OS the left.", "technical"),
    Entry("date", "Date", "", "Of the visit, from the sheet.", "technical"),
    Entry("label", "Label", "", "From the sheet.", "technical"),
)


@dataclass(frozen=True)
class Dictionary:
    """`entries` stand in the order of the report's tables.

    `fields` gives the values of each field, with their words. A field that is not there, such as
    the user's name for a layer, takes any text.
    """

    entries: Sequence[Entry]
    fields: Mapping[str, Mapping[str, str | Term]] = field(default_factory=dict)

    def look_up(self, column: str) -> tuple[int, Entry] | None:
        """The number of the entry that fits the column, and that entry with its fields filled in.

        Of several it is the one that leaves least to free fields, and then the first.
        """
        matches = (pattern.fullmatch(column) for pattern in self._patterns)
        fitting = {number: match.groupdict() for number, match in enumerate(matches) if match}
        if not fitting:
            return None

        def free_text(number: int) -> int:
            return sum(len(text) for key, text in fitting[number].items() if key not in self.fields)

        number = min(fitting, key=free_text)
        entry = self.entries[number]
        terms = {key: self._term(key, text) for key, text in fitting[number].items()}
        words = {key: term.words for key, term in terms.items()}
        title, unit = entry.title.format_map(words), entry.unit.format_map(words)
        sentences = [entry.definition.format_map(words)]
        sentences += [f"{_capital(t.words)}: {t.meaning}." for t in terms.values() if t.meaning]
        title = title if title == column else _capital(title)
        return number, Entry(column, title, unit, " ".join(sentences), entry.role)

    def markdown(self) -> str:
        """The manual's table, and the values of its fields."""
        lines = ["| column | unit | role | definition |", "| --- | --- | --- | --- |"]
        for name, title, unit, definition, role in self.entries:
            units = _FIELD.sub(lambda match: " or ".join(self._all_words(match[1])), unit)
            text = _FIELD.sub(lambda match: f"*{match[1]}*", f"{title}. {definition}")
            lines.append(f"| `{name}` | {units} | {role} | {text} |")
        if self.fields:
            lines += ["", "| field | values |", "| --- | --- |"]
        for key, values in self.fields.items():
            lines.append(f"| `{{{key}}}` | {', '.join(self._listed(key, v) for v in values)} |")
        return "\n".join(lines) + "\n"

    @cached_property
    def _patterns(self) -> list[re.Pattern[str]]:
        def group(key: str) -> str:
            values = "|".join(map(re.escape, self.fields[key])) if key in self.fields else ".+"
            return f"(?P<{key}>{values})"

        # Splitting gives plain text and the names of fields in turn.
        split = (enumerate(_FIELD.split(entry.name)) for entry in self.entries)
        return [
            re.compile("".join(group(part) if i % 2 else re.escape(part) for i, part in parts))
            for parts in split
        ]

    def _term(self, key: str, value: str) -> Term:
        term = self.fields.get(key, {}).get(value, value)
        return Term(term) if isinstance(term, str) else term

    def _all_words(self, key: str) -> list[str]:
        return list(dict.fromkeys(self._term(key, value).words for value in self.fields[key]))

    def _listed(self, key: str, value: str) -> str:
        words, meaning = self._term(key, value)
        told = [text for text in (words, meaning) if text not in ("", value.replace("_", " "))]
        return f"`{value}` ({': '.join(told)})" if told else f"`{value}`"


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def dictionary_module(method: str) -> str:
    return f"retinaflow.methods.{method}.dictionary"


def dictionary_of(method: str) -> Dictionary:
    """Of the method with that name. It is empty if the method describes nothing."""
    module = dictionary_module(method)
    return import_module(module).DICTIONARY if find_spec(module) else Dictionary([])


def describe_columns(
    method: str, columns: Iterable[str], covariates: Iterable[str] = ()
) -> "pd.DataFrame":
    """The dictionary of a method's table: `column, title, unit, definition, role`.

    The sheet's columns come first, and the measurements follow in the order of their entries.
    A column without an entry has no definition. It counts as standard, since leaving it out of
    the false discovery rate would flatter the others.
    """
    import pandas as pd

    own = dictionary_of(method)
    from_sheet = {name: Entry(name, name, "", "A covariate.", "technical") for name in covariates}
    from_sheet |= {entry.name: entry for entry in SHEET_COLUMNS}

    def numbered(column: str) -> tuple[int, Entry]:
        if column in from_sheet:
            return -1, from_sheet[column]
        return own.look_up(column) or (len(own.entries), Entry(column, column, "", "", "standard"))

    entries = [entry for _, entry in sorted(map(numbered, columns), key=lambda pair: pair[0])]
    return pd.DataFrame(entries, columns=["column", *Entry._fields[1:]], dtype=str)
