"""The job that lays out a study's measurements and quality checks for the user."""

import re
from pathlib import Path

import pandas as pd

from retinaflow.io.atomic import write_bytes
from retinaflow.io.bundle import Bundle
from retinaflow.io.results import save_table
from retinaflow.io.shards import Shards
from retinaflow.study.quality import all_flags
from retinaflow.study.samples import Flag

SHARDED = ("features", "boundaries")
WHOLE = ("measurements", "registration")


def publish_study(
    output: Path, shards: dict[str, list[str]], quality: str, flags: list[Flag]
) -> None:
    folder = output.parent
    recipes = {name: Shards(paths) for name, paths in shards.items()}
    _lay_out_shards(folder, recipes)
    for name in WHOLE:
        tables = [recipe.table(name) for recipe in recipes.values() if name in recipe]
        if len(tables) > 1:  # several recipes each give some of a sample's columns
            joined = pd.concat([table.set_index("sample") for table in tables], axis=1)
            tables = [joined.loc[:, ~joined.columns.duplicated()].reset_index()]
        save_table(tables[0] if tables else None, folder / f"{name}.csv")
    checked = Bundle(quality)
    found = [checked["flags"], *(recipe.table("flags") for recipe in recipes.values())]
    save_table(all_flags(flags, found, checked["twins"]), output)


def _lay_out_shards(folder: Path, recipes: dict[str, Shards]) -> None:
    """As features/RECIPE[/LAYER]/BATCH-FINGERPRINT.parquet, and without those of earlier plans."""
    wanted = set()
    for recipe, shards in recipes.items():
        for bundle in shards.bundles:
            batch = Path(bundle.path).stem.rpartition(".")[2]
            for table in bundle.names("parquet"):
                kind, _, layer = table.partition("/")
                if kind in SHARDED:
                    within = Path(recipe, _safe(layer)) if kind == "features" else Path()
                    wanted.add(path := folder / kind / within / f"{batch}.parquet")
                    if not path.exists():
                        write_bytes(path, bundle.raw(table))
    for kind in SHARDED:
        for path in sorted((folder / kind).rglob("*"), reverse=True):
            if path.is_dir() and not any(path.iterdir()):
                path.rmdir()
            elif re.fullmatch(r"b[01]*-\w{16}\.parquet", path.name) and path not in wanted:
                path.unlink()


def _safe(name: str) -> str:
    return re.sub(r"[^\w -]", lambda match: f"%{ord(match[0]):02X}", name)
