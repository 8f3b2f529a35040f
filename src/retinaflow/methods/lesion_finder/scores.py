"""The metrics of outlines, from the rows of `sample_scores` with their patients' `group`."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from retinaflow.framework.task import metric_table
from retinaflow.stats.outlines import (
    Interval,
    bland_altman,
    concordance,
    mean_per_scan,
    mean_share,
    pooled_share,
)


class Areas(NamedTuple):
    """Each sample's mean over its scored pictures."""

    found: np.ndarray
    traced: np.ndarray
    unit: str  # mm2 if all have a spacing, and else px


def areas_of(scores: pd.DataFrame) -> Areas:
    is_known = scores["pixel_mm2"].notna().all()
    factor = (scores["pixel_mm2"] if is_known else 1) / scores["pictures_scored"]
    found, traced = ((scores[name] * factor).to_numpy(float) for name in ("found_px", "traced_px"))
    return Areas(found, traced, "mm2" if is_known else "px")


def outline_metrics(protocol: str, scores: pd.DataFrame) -> pd.DataFrame:
    patient = pd.factorize(scores["group"])[0]

    def column(name: str) -> np.ndarray:
        return scores[name].to_numpy(float)

    found, traced, shared = map(column, ("found_px", "traced_px", "shared_px"))
    false = mean_per_scan(column("false_lesions"), column("pictures_scored"), patient)
    areas = areas_of(scores)
    bias, lower, upper = bland_altman(areas.found, areas.traced, patient)
    metrics = {
        "dice": pooled_share(2 * shared, found + traced, patient),
        "sensitivity": pooled_share(shared, traced, patient),
        "precision": pooled_share(shared, found, patient),
        "mean_dice": mean_share(np.where(traced > 0, column("dice"), np.nan), patient),
        "lesions_found": pooled_share(column("lesions_found"), column("traced_lesions"), patient),
        "false_lesions_per_scan": false._replace(low=np.maximum(false.low, 0)),
        "clear_scans_left_clear": pooled_share(
            column("left_clear"), column("clear_pictures"), patient
        ),
        f"area_bias_{areas.unit}": bias,
        f"area_lower_limit_{areas.unit}": Interval(lower),
        f"area_upper_limit_{areas.unit}": Interval(upper),
        "area_concordance": Interval(concordance(areas.found, areas.traced)),
    }
    return metric_table(protocol, metrics)
