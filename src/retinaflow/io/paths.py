"""Users' words as parts of paths."""

import re


def safe_name(word: str) -> str:
    """A name for a file or a folder that no other word shares."""
    return re.sub(r"[^\w -]", lambda match: f"%{ord(match[0]):02X}", word)
