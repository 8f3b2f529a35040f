"""Numbers in sentences."""


def counted(number: int, noun: str) -> str:
    """Such as "1 eye" or "1,200 eyes", for a noun whose plural adds an s."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
