"""What the subcommands share: the console."""

from typing import TYPE_CHECKING

from rich.console import Console

from retinaflow.grammar import counted

if TYPE_CHECKING:
    import pandas as pd

# For bars and spinners. Without markup, since users' names may hold [brackets].
CONSOLE = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def print_flags(qc: "pd.DataFrame") -> None:
    """A line for each check in qc.csv, with its first message."""
    for check, flags in qc.groupby("check"):
        example = flags["message"].iloc[0]
        print(f"{check}, {counted(flags['sample'].nunique(), 'sample')} in qc.csv: {example}")
