"""The job that gathers a study's measurements and quality checks into tables for the user."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from retinaflow.framework.measuring import NOT_EXPORTED
from retinaflow.io.bundle import Bundle
from retinaflow.io.bundles import details_by_recipe
from retinaflow.io.shards import write_shard
from retinaflow.pipeline.folders import remove_other_shards, writing
from retinaflow.pipeline.jobs.arguments import Publish
from retinaflow.study.quality import all_flags


def publish(
    job: Publish, quality: str, details: list[str], shards: list[str], findings: list[str], qc: str
) -> None:
    """`findings` is the evaluation of the task that adds flags and masks, if there is one."""
    folder, checked = Path(qc).parent, Bundle(quality)
    recipes = list(details_by_recipe(details).values())
    write_resolved(folder, job.resolved, job.unmatched)
    with writing("publish", folder) as outputs:
        if values := [recipe.values for recipe in recipes if len(recipe.values)]:
            joined = pd.concat(values, axis=1, sort=True)
            table = joined.loc[:, ~joined.columns.duplicated()].reset_index()
            outputs.add_table(folder / "measurements.csv", table)
        for recipe in recipes:
            for name in set(recipe.table_names).difference(NOT_EXPORTED):
                outputs.add_table(folder / f"{name}.csv", recipe.table(name))
        found = [checked["flags"], *(recipe.table("flags") for recipe in recipes)]
        for evaluation in map(Bundle, findings):
            found.append(evaluation["flags"])
            write_shard(folder / "masks" / job.found_masks, evaluation["masks"])
        outputs.add_table(qc, all_flags(list(job.flags), found, checked["twins"]))
    remove_other_shards(folder, [*shards, job.found_masks])


def write_resolved(folder: Path, rows: Sequence[dict[str, str]], unmatched: Sequence[str]) -> None:
    with writing("resolve", folder) as outputs:
        outputs.add_table(folder / "resolved.csv", pd.DataFrame(rows))
        if unmatched:
            outputs.add_table(folder / "unmatched.csv", pd.DataFrame({"unmatched": unmatched}))
