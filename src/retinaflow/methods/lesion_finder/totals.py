"""From the counts of a sample's pictures to its values. What is doubted is NaN, never 0."""

import numpy as np
import pandas as pd

from retinaflow.framework.extractor import Scale
from retinaflow.measure.lesions.outlines import Agreement
from retinaflow.methods.lesion_finder.tracings import DRAWN
from retinaflow.study.samples import Flag

POOREST_DICE = 0.2  # under this, most of an outline is wrong, or most lesions are missed
MOST_BRIDGED = 0.1  # the share of a volume's B-scans whose areas may be taken from their neighbours
DOUBTS = {
    "poor_model": (
        f"Held-out outlines agree with the tracings at a Dice under {POOREST_DICE}, so counts and "
        "sizes are empty. Check the masks, or trace more patients"
    ),
    "hidden_lesion": "A lesion touches writing or a mark, so its count and size are empty",
    "too_few_bscans": "Over a tenth of the B-scans show no retina, so counts and sizes are empty",
}
AMOUNTS = ["lesion_count", "lesion_area_px", "lesion_area_mm2", "lesion_volume_mm3"]


def sample_values(pictures: pd.DataFrame, is_poor: bool) -> pd.DataFrame:
    """By sample, from the rows of `outline_sample`. A volume's area is the mean of its B-scans'."""
    rows = {name: _values(own, is_poor) for name, own in pictures.groupby("sample", sort=False)}
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("sample")
    return table.astype({"lesion_count": "Int64"})


def _values(pictures: pd.DataFrame, is_poor: bool) -> dict[str, float | str]:
    pixel_mm2, bscan_mm = pictures[["pixel_mm2", "bscan_mm"]].iloc[0]
    area = pictures["found_px"].interpolate(limit_direction="both").mean()
    volume = area * pixel_mm2 * bscan_mm * len(pictures)
    amounts = [pictures["lesions"].sum(), area, area * pixel_mm2, volume]
    applies = is_poor, pictures["hidden"].any(), pictures["found_px"].isna().mean() > MOST_BRIDGED
    doubts = [doubt for doubt, holds in zip(DOUBTS, applies, strict=True) if holds]
    traced = pictures["traced_px"].mean(skipna=False)
    return {
        **{name: np.nan if doubts else x for name, x in zip(AMOUNTS, amounts, strict=True)},
        "traced_area_px": traced,
        "traced_area_mm2": traced * pixel_mm2,
        "uncertainty": pictures["uncertainty"].max(),
        "doubt": " ".join(doubts),
    }


def sample_scores(pictures: pd.DataFrame) -> pd.DataFrame:
    """By sample, the sums over its pictures that were traced from scratch."""
    scored = pictures[pictures["tracing"] == DRAWN]
    clear = scored["traced_px"] == 0
    counts = scored[list(Agreement._fields)].assign(
        pictures_scored=1, clear_pictures=clear, left_clear=clear & (scored["found_px"] == 0)
    )
    sums = counts.groupby(scored["sample"]).sum().astype("int64")
    dice = 2 * sums["shared_px"] / (sums["found_px"] + sums["traced_px"])
    return sums.assign(dice=dice, pixel_mm2=scored.groupby("sample")["pixel_mm2"].first())


def in_known_units(values: pd.DataFrame) -> pd.DataFrame:
    """Without the units that no sample has, and without pixels if all have better."""
    unknown = [c for c in values if c.endswith(("_mm2", "_mm3")) and values[c].isna().all()]
    unknown += [c for c in values if c.startswith("traced_") and values[c].isna().all()]
    known = values["lesion_area_px"].notna()
    if known.any() and values.loc[known, "lesion_area_mm2"].notna().all():
        unknown += [column for column in values if column.endswith("_area_px")]
    return values.drop(columns=unknown)


def lesion_features(values: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Scale]]:
    """For a classifier, on scales on which one large lesion does not outweigh all others."""
    count = values["lesion_count"].astype(float)
    sizes = values.reindex(columns=AMOUNTS[:0:-1]).astype(float)  # the best unit first
    features = {
        "has_lesion": np.sign(count),
        "log_lesion_count": np.log1p(count),
        "root_lesion_size": np.sqrt(sizes.bfill(axis=1).iloc[:, 0]),
    }
    best = sizes.dropna(how="all").notna().idxmax(axis=1)
    return pd.DataFrame(features), {name: {"sizes as": column} for name, column in best.items()}


def doubt_flags(values: pd.DataFrame) -> list[Flag]:
    """A row of qc.csv for each cause in the column `doubt`."""
    return [
        Flag(sample, doubt, "warning", DOUBTS[doubt])
        for sample, doubts in values[["sample", "doubt"]].to_numpy()
        for doubt in doubts.split()
    ]
