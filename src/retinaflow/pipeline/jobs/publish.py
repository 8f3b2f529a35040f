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
    job: Publish,
    quality: str,
    details: list[str],
    shards: list[str],
    findings: list[str],
    *,
    qc: str,
    biomarkers: str,
) -> None:
    """`findings` is the evaluation of the task that adds flags, masks and values, if any does."""
    # `check` writes resolved.csv too, and need not wait for scipy.
    from retinaflow.pipeline.jobs.biomarkers import publish_biomarkers
    from retinaflow.pipeline.jobs.unite import Checks

    folder, checked = Path(qc).parent, Bundle(quality)
    recipes = list(details_by_recipe(details).values())
    write_resolved(folder, job.resolved, job.unmatched)
    with writing("publish", folder) as outputs:
        for recipe in recipes:
            for name in set(recipe.table_names).difference(NOT_EXPORTED):
                outputs.add_table(folder / f"{name}.csv", recipe.table(name))
        found = [checked["flags"], *(recipe.table("flags") for recipe in recipes)]
        values = [recipe.values for recipe in recipes]
        for evaluation in map(Bundle, findings):
            found.append(evaluation["flags"])
            if "values" in evaluation:
                values.insert(0, evaluation["values"].set_index("sample"))
            for part in (name for name in evaluation.names("parquet") if name.startswith("masks/")):
                write_shard(folder / f"{part}.{job.found_masks}", evaluation[part])
        flags = all_flags(list(job.flags), found, checked["twins"])
        outputs.add_table(qc, flags)
        checks = Checks(checked["pictures"], flags, checked["twins"])
        compared = publish_biomarkers(job.cohort, _joined(values), checks, outputs, folder)
        compared.save(Path(biomarkers))
    remove_other_shards(folder, [*shards, job.found_masks])


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Side by side, by sample. Of two columns with one name, the first stays."""
    no_rows = pd.DataFrame(index=pd.Index([], name="sample", dtype=str))
    joined = pd.concat([no_rows, *tables], axis=1, sort=True)
    return joined.loc[:, ~joined.columns.duplicated()]


def write_resolved(folder: Path, rows: Sequence[dict[str, str]], unmatched: Sequence[str]) -> None:
    with writing("resolve", folder) as outputs:
        outputs.add_table(folder / "resolved.csv", pd.DataFrame(rows))
        if unmatched:
            outputs.add_table(folder / "unmatched.csv", pd.DataFrame({"unmatched": unmatched}))
