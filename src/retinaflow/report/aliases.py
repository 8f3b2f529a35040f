"""Keeping ids out of a report: the names that stand for them, and text that may hold them."""

import re
from collections.abc import Iterable
from hashlib import blake2b
from itertools import count, product

LETTERS = "bcdfghjkmnpqrstvwxz"  # no digit to take for a patient's number, no vowel to make a word
HIDDEN = "…"


def make_aliases(ids: dict[str, set[str]]) -> dict[str, dict[str, str]]:
    """For each kind of id, a name for each, such as `alias-bkt`. None is an id or is used twice."""
    taken = {name.casefold() for names in ids.values() for name in names}
    needed = 2 * sum(map(len, ids.values()))  # enough, even if each id takes one
    length = next(length for length in count(3) if len(LETTERS) ** length >= needed)
    codes = ("alias-" + "".join(letters) for letters in product(LETTERS, repeat=length))
    free = (code for code in codes if code not in taken)
    # In the order of their hashes, since the order of ids may tell who came first.
    return {
        kind: {name: next(free) for name in sorted(names, key=_hash)} for kind, names in ids.items()
    }


def _hash(name: str) -> bytes:
    return blake2b(name.encode()).digest()


def without_ids(text: str, ids: Iterable[str]) -> str:
    """The user's own words, such as a reason to exclude an eye, with each id in them hidden."""
    folded = text.casefold()
    present = [name for name in ids if name.casefold() in folded]
    for name in sorted(present, key=lambda name: (-len(name), name)):
        text = re.sub(rf"(?i)(?<![^\W_]){re.escape(name)}(?![^\W_])", HIDDEN, text)
    return text
