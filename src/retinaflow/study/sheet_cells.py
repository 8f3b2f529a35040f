"""What a cell means: nothing, a number, an eye, a word or an id.

Whatever compares two cells, or a cell with the config, compares the keys that are made here.
"""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache

from retinaflow.io.tables import same_text

MOST_LEVELS = 12  # of a column whose levels are each described
MOST_CODES = 5  # so few different numbers are codes for levels, not a quantity
NUMERIC_SHARE = 0.9  # of the filled cells of a quantity with up to MOST_LEVELS values
CODED_COLUMNS = ("site", "device")  # their numbers are names, however many there are
EXACT_DIGITS = 15  # a float tells apart all numbers of this length

_MISSING = {
    *("", "?", ".", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null"),
    *("unknown", "missing", "not available", "not known", "not recorded"),
    *("#n/a", "#div/0!", "#null!", "#num!", "#ref!", "#value!"),
}
_DASHES = {"-", "--", "\N{EN DASH}", "\N{EM DASH}"}
_EYES = {
    **dict.fromkeys(["od", "r", "re", "rt", "right", "right eye"], "OD"),
    **dict.fromkeys(["os", "l", "le", "lt", "left", "left eye"], "OS"),
}

_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([ ',.])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_DECIMAL = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")

_COMMA_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_WHOLE_AS_FLOAT = re.compile(r"(\d+)\.0+")
_PUNCTUATION = re.compile(r"[\W_]+")
_LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")


@lru_cache(maxsize=65536)
def is_missing(text: str) -> bool:
    """Whether a cell of any column says that its value is not known. `none` may be a grade."""
    return same_text(text) in _MISSING


def is_dash(text: str) -> bool:
    return same_text(text) in _DASHES


def is_unknown(text: str) -> bool:
    """Whether a cell that should hold a number, an eye, a date, a file or a patient holds none."""
    return is_missing(text) or is_dash(text) or same_text(text) == "none"


def number(text: str) -> float | None:
    """The finite number in a cell, or None. A lone comma is a decimal comma; m:ss gives seconds."""
    text = unicodedata.normalize("NFKC", text).strip().replace("−", "-")
    if clock := _CLOCK.fullmatch(text):
        hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
        return 3600 * hours + 60 * minutes + seconds
    if not _DECIMAL.fullmatch(text):
        if not (grouped := _GROUPED.fullmatch(text)):
            return None
        text = text.replace(grouped[1], "")
    value = float(text.replace(",", "."))
    return value if math.isfinite(value) else None


def doubtful_comma(column: str, text: str) -> tuple[str, str] | None:
    """The fault and its remedy, if a cell's comma may mark either decimals or thousands."""
    if not _COMMA_OR_THOUSANDS.fullmatch(text):
        return None
    remedy = f"Write {text.replace(',', '.')} or {text.replace(',', '')}"
    return f"{column} is '{text}', which can be read two ways", remedy


@lru_cache(maxsize=4096)
def eye(text: str) -> str | None:
    """OD or OS, or None for a word that names neither."""
    return _EYES.get(same_text(text).replace(".", ""))


@lru_cache(maxsize=65536)
def value_key(text: str) -> str:
    """A key shared by the spellings of a word or a number: `Leeds` and `leeds`, `1` and `1.0`."""
    value = number(text)
    if value is None or (text.isdigit() and len(text) > EXACT_DIGITS):
        return same_text(text)
    return f"{value + 0.0:.{EXACT_DIGITS}g}"  # adding zero turns -0 into 0


@lru_cache(maxsize=65536)
def id_key(text: str) -> str:
    """A key shared by the spellings of an id: `P7` and `p7`, `7` and `7.0`, but not `007`."""
    text = same_text(text)
    return whole[1] if (whole := _WHOLE_AS_FLOAT.fullmatch(text)) else text


def column_value_key(column: str) -> Callable[[str], str]:
    """The key by which the cells of the column with this `column_key` are compared."""
    if column == "eye":
        return lambda text: eye(text) or same_text(text)
    return id_key if column in ("sample", "patient") else value_key


def spellings(texts: Iterable[str], key: Callable[[str], str] = value_key) -> dict[str, str]:
    """Each text's most frequent spelling among those with its key, in any order of rows."""
    counts = Counter(texts)
    best: dict[str, str] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        best.setdefault(key(text), " ".join(text.split()))
    return {text: best[key(text)] for text in counts}


def is_quantity(column: str, texts: Iterable[str]) -> bool:
    """Whether a column holds measured numbers, as opposed to words or codes for a few levels."""
    filled = [number(text) for text in texts if not is_unknown(text)]
    values = [value for value in filled if value is not None]
    distinct = len(set(values))
    if same_text(column) in CODED_COLUMNS or distinct <= MOST_CODES:
        return False
    # Too many numbers to be levels stay a quantity, even if some cells read ">90" or "refused".
    return len(values) >= (0.5 if distinct > MOST_LEVELS else NUMERIC_SHARE) * len(filled)


def match_ids(written: Iterable[str], ids: Iterable[str]) -> dict[str, str]:
    """The id that each text names: itself, or else the only one with its key. Some name none."""
    by_key = defaultdict(set)
    for name in ids:
        by_key[id_key(name)].add(name)
    found = {}
    for text in written:
        candidates = by_key[id_key(text)]
        if text in candidates:
            found[text] = text
        elif len(candidates) == 1:
            (found[text],) = candidates
    return found


def person_keys(patients: Iterable[str]) -> dict[str, str]:
    """For each patient id, a key shared by the ids that may be one person's.

    Those differ only in case, punctuation and leading zeros, as `P-01`, `P01` and `p1` do.
    `12-345` is taken for `12345` if that id is there too, but `1-11` is not taken for `11-1`.
    """
    keys = {patient: _plain_id(patient) for patient in sorted(set(patients))}
    present = set(keys.values())
    joined: dict[str, str] = {}
    for patient, key in keys.items():
        unbroken = _plain_id(_PUNCTUATION.sub("", id_key(patient)))
        if unbroken != key and unbroken in present:
            joined.setdefault(key, unbroken)
    return {patient: joined.get(key, key) for patient, key in keys.items()}


def match_patients(written: Iterable[str], patients: Iterable[str]) -> dict[str, str]:
    """For the texts that may name a person among another sheet's `patients`, that person's id."""
    written, patients = set(written) - {""}, set(patients) - {""}
    keys = person_keys(written | patients)
    known = {keys[patient]: patient for patient in sorted(patients)}
    alike = {text: known[keys[text]] for text in sorted(written) if keys[text] in known}
    return alike | match_ids(written, patients)


def _plain_id(text: str) -> str:
    """Without leading zeros, and with punctuation only where it parts two numbers."""
    spaced = _LEADING_ZEROS.sub("", _PUNCTUATION.sub(" ", id_key(text)))
    return re.sub(r"(?<!\d) | (?!\d)", "", spaced) or text
