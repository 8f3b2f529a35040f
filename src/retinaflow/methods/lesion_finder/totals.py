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
    by_sample = pictures.groupby("sample", sort=False)
    count, pixel_mm2 = by_sample.size(), by_sample["pixel_mm2"].first()
    area = by_sample["found_px"].agg(_bridged_mean)
    volume = area * pixel_mm2 * by_sample["bscan_mm"].first() * count
    amounts = by_sample["lesions"].sum().astype("Int64"), area, area * pixel_mm2, volume
    holds = {
        "poor_model": is_poor,
        "hidden_lesion": by_sample["hidden"].any(),
        "too_few_bscans": (count - by_sample["found_px"].count()) / count > MOST_BRIDGED,
    }
    doubts, traced = pd.DataFrame(holds), by_sample["traced_px"].mean(skipna=False)
    table = pd.DataFrame(dict(zip(AMOUNTS, amounts, strict=True)))
    table.loc[doubts.any(axis=1)] = np.nan
    return table.assign(
        traced_area_px=traced,
        traced_area_mm2=traced * pixel_mm2,
        uncertainty=by_sample["uncertainty"].max(),
        doubt=[" ".join(doubts.columns[row]) for row in doubts.to_numpy()],
    )


def _bridged_mean(areas: pd.Series) -> float:
    """With a line across each gap."""
    values = areas.to_numpy()
    known = np.flatnonzero(np.isfinite(values))
    return float(np.interp(np.arange(len(values)), known, values[known]).mean())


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
