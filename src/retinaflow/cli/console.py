"""What the subcommands share: the console, and the files that come with the package."""

from pathlib import Path

from rich.console import Console

_PACKAGE = Path(__file__).parents[1]

# The Snakefile, profiles and example configs: inside an installed wheel, else around the source.
CHECKOUT = _PACKAGE / "checkout" if (_PACKAGE / "checkout").is_dir() else _PACKAGE.parents[1]

# For bars and spinners. Without markup, since users' names may hold [brackets].
CONSOLE = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
