"""Where the workflow and the results lie, and clearing away what no planned job would write."""

import re
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from tempfile import TemporaryFile

from retinaflow.errors import InputError, Problem
from retinaflow.io.adoption import writer_name
from retinaflow.io.ledger import Ledger, Outputs

_PACKAGE = Path(__file__).parents[1]
# The Snakefile, profiles and example configs: inside an installed wheel, else around the source.
CHECKOUT = _PACKAGE / "checkout" if (_PACKAGE / "checkout").is_dir() else _PACKAGE.parents[1]
RESULTS = Path("results")
WORK = RESULTS / ".work"
SHARD_FOLDERS = ("features", "masks", "boundaries")

_FINGERPRINTED = re.compile(r"(?:.*-)?([0-9a-f]{16})\.(?:zip|json|log|parquet)")
_SHARD = re.compile(r"(?:.*\.)?b[01]*-[0-9a-f]{16}\.parquet")


def make_results_folder() -> None:
    """With the folder beside it that Snakemake needs. Raises InputError where that is forbidden."""
    for folder in (WORK, Path(".snakemake")):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=folder).close()
        except OSError as error:
            remedy = "Copy the project to a folder of your own, or make this one writable"
            what = f"cannot be written ({error.strerror})"
            raise InputError(Problem(str(Path(folder.parts[0]).absolute()), what, remedy)) from None


def writing(rule: str, folder: Path) -> AbstractContextManager[Outputs]:
    """The files that a rule gives the user, in and below `folder`."""
    return Ledger(RESULTS).writing(writer_name(rule, folder, RESULTS))


def is_shard(path: Path) -> bool:
    return bool(_SHARD.fullmatch(path.name))


def remove_other_shards(study: Path, features: Iterable[str]) -> None:
    """Keep only those of the jobs that wrote `features`, so that a folder reads as one table."""
    kept = {_fingerprint(Path(shard)) for shard in features}
    for top in (study / name for name in SHARD_FOLDERS):
        for path in sorted(top.rglob("*"), reverse=True):
            if is_shard(path) and _fingerprint(path) not in kept:
                path.unlink()
                with suppress(OSError):  # folders go once they are empty
                    for folder in path.parents[: len(path.relative_to(study).parts) - 1]:
                        folder.rmdir()


def remove_superseded(studies: Iterable[str], planned: Collection[str]) -> None:
    """Delete the studies' intermediate files and logs whose fingerprints are not `planned`."""
    for path in [path for study in studies for path in (WORK / study).rglob("*")]:
        if (fingerprint := _fingerprint(path)) and fingerprint not in planned:
            path.unlink()


def _fingerprint(path: Path) -> str | None:
    named = _FINGERPRINTED.fullmatch(path.name)
    return named[1] if named else None
