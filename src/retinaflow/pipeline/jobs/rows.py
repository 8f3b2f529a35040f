"""From measured samples to the rows that are classified, and the patients that they count as."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from retinaflow.io.bundles import Details
from retinaflow.study.sheet_cells import person_keys


def classified_rows(
    samples: pd.DataFrame, flags: pd.DataFrame, recipes: Collection[Details]
) -> pd.DataFrame:
    """The samples that no flag excludes, or their regions if one of the recipes lists some."""
    rows = samples[~samples["sample"].isin(excluding_flags(flags, recipes)["sample"])]
    for recipe in (recipe for recipe in recipes if "rows" in recipe):
        rows = rows.drop(columns="label").merge(recipe.table("rows"), on="sample")
    return rows.reset_index(drop=True)


def excluding_flags(flags: pd.DataFrame, recipes: Collection[Details]) -> pd.DataFrame:
    """Those of the quality checks' `flags` and of the recipes' that leave a sample out."""
    flags = pd.concat([flags, *(recipe.table("flags") for recipe in recipes)])
    return flags[flags["severity"] == "excluded"]


def patient_groups(rows: pd.DataFrame, twins: pd.DataFrame) -> np.ndarray:
    """Numbers the rows' patients. Those who share a picture or have like ids count as one."""
    person = rows["patient"].map(person_keys(rows["patient"]))
    ends = [
        pd.concat(["sample " + rows["sample"], "sample " + twins["sample"].astype(str)]),
        pd.concat(["patient " + person.astype(str), "sample " + twins["twin"].astype(str)]),
    ]
    nodes, names = pd.factorize(pd.concat(ends))
    links = coo_array((np.ones(len(ends[0])), nodes.reshape(2, -1)), shape=(len(names),) * 2)
    component = connected_components(links, directed=False)[1]
    return pd.factorize(component[nodes[: len(rows)]])[0]
