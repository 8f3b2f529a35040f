"""What the subcommands share: the console."""

from rich.console import Console

# For bars and spinners. Without markup, since users' names may hold [brackets].
CONSOLE = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
