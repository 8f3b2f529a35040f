"""The job that gathers the checks of a fusion's sources, under the fusion's own ids."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from retinaflow.io.bundle import Bundle, write_bundle
from retinaflow.io.bundles import Bundles
from retinaflow.pipeline.folders import WORK
from retinaflow.pipeline.jobs.arguments import Unite
from retinaflow.pipeline.jobs.rows import patient_groups
from retinaflow.study.fusing import Links
from retinaflow.study.quality import FLAG_COLUMNS
from retinaflow.study.samples import id_column


class Checks(NamedTuple):
    """The tables of the rule `quality`."""

    pictures: pd.DataFrame
    flags: pd.DataFrame
    twins: pd.DataFrame


def unite(job: Unite, checks: Sequence[str], details: Sequence[str], output: str) -> None:
    """`details` are those of the recipes that may exclude a sample."""

    def study_of(path: str) -> str:
        return Path(path).relative_to(WORK).parts[0]

    parts = {}
    for path in checks:
        own, study = Checks(*(Bundle(path)[name] for name in Checks._fields)), study_of(path)
        measured = Bundles(each for each in details if study_of(each) == study).table("flags")
        parts[study] = own._replace(flags=pd.concat([own.flags, measured]))
    tables = united(job.links, parts)._asdict() | {"ids": id_table(job.links)}
    write_bundle(Path(output), tables.items())


def id_table(links: Links) -> pd.DataFrame:
    """Each fused `sample`, with its id in each source."""
    ids = pd.DataFrame({id_column(study): own for study, own in sorted(links.items())})
    return ids.sort_index().reset_index(names="sample")


def united(links: Links, parts: Mapping[str, Checks]) -> Checks:
    """The pictures gain a column `study`, and each flag says where it was raised."""
    pictures, flags = [], []
    for study, own in sorted(parts.items()):
        pictures.append(in_fused_ids(own.pictures, links[study]).assign(study=study))
        found = in_fused_ids(own.flags.reindex(columns=FLAG_COLUMNS).astype(str), links[study])
        flags.append(found.assign(message=f"{study}: " + found["message"]))
    stacked = (pd.concat(tables, ignore_index=True) for tables in (pictures, flags))
    return Checks(*stacked, twins=_twins(links, parts))  # type: ignore[misc]


def in_fused_ids(table: pd.DataFrame, link: Mapping[str, str]) -> pd.DataFrame:
    """A source's rows, once for each fused sample that they serve."""
    ids = pd.DataFrame(sorted(link.items()), columns=["sample", "own"], dtype=str)
    return ids.merge(table.rename(columns={"sample": "own"}), on="own").drop(columns="own")


def _twins(links: Links, parts: Mapping[str, Checks]) -> pd.DataFrame:
    """Samples that share a picture within any source, or between two.

    A source pairs each copy with the first alone, and the fusion may lack that one. So all the
    sources' samples are grouped first, as those of one patient would be.
    """
    nodes, pairs = [], []
    for study, own in sorted(parts.items()):
        told = own.pictures[~own.pictures["blank"] & (own.pictures["hash"] != "")]
        nodes.append(
            told[["sample", "hash"]].assign(study=study, node=f"{study} " + told["sample"])
        )
        pairs.append(f"{study} " + own.twins[["sample", "twin"]].astype(str))
    pictures = pd.concat(nodes, ignore_index=True)
    by_hash = pd.DataFrame({"sample": pictures["node"], "patient": pictures["hash"]})
    pictures["group"] = patient_groups(by_hash, pd.concat(pairs))
    fused = pd.concat(
        in_fused_ids(pictures[pictures["study"] == s], links[s]) for s in sorted(links)
    )
    first = fused.sort_values("sample").groupby("group").first().loc[fused["group"]]
    twins = pd.DataFrame(
        {
            "sample": fused["sample"].to_numpy(),
            "twin": first["sample"].to_numpy(),
            "identical": fused["hash"].to_numpy() == first["hash"].to_numpy(),
        }
    )
    # A patient's row of a table serves both eyes, which does not make them copies.
    copies = twins[
        (twins["sample"] != twins["twin"]) & (fused["node"].to_numpy() != first["node"].to_numpy())
    ]
    return copies.sort_values("identical", ascending=False, kind="stable").drop_duplicates(
        ["sample", "twin"]
    )
