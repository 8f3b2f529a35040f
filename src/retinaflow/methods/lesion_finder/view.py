"""A sample for `review`: its tracings, and the last run's outlines to start new ones from."""

from pathlib import Path

import numpy as np
import pandas as pd

from retinaflow.framework.pictures import correction_of
from retinaflow.framework.view import Picture, Tools, View
from retinaflow.framework.volumes import open_volume
from retinaflow.io.cubes import read_cube
from retinaflow.io.tables import read_csv
from retinaflow.measure.drawing import mask_from_runs
from retinaflow.measure.lesions.outlines import count_lesions
from retinaflow.methods.lesion_finder.extractors import LESION
from retinaflow.methods.lesion_finder.tracings import sheet_masks, tracing_of
from retinaflow.study.samples import Sample

RUN = ["x", "top", "bottom"]


def annotated(sample: Sample, pictures: dict[str, Picture], last_run: Path | None) -> View:
    [scan] = sample.scans
    given = {}
    if "mask" in scan.values:
        given = sheet_masks(scan, read_cube(scan.path) if "" in pictures else open_volume(scan))
    outlined, found = _last_pictures(last_run), _last_outlines(last_run, sample.id)
    doubts = dict(outlined.loc[outlined["sample"] == sample.id, ["picture", "uncertainty"]].values)
    for name, picture in pictures.items():
        picture.tools, shape = Tools(paint=[LESION], outline=[LESION]), picture.pixels.shape[:2]
        if tracing := tracing_of(sample, name, given.get(name), shape):
            picture.masks[LESION] = tracing.mask
            picture.title = ", ".join(filter(None, [picture.title, "traced"]))
        elif name in doubts:
            mask = mask_from_runs(found.loc[found["picture"] == name, RUN].to_numpy(), shape)
            picture.masks[LESION] = correction_of(scan).mask_to_corrected(mask)
            picture.predicted = [LESION]
    masks = [mask for picture in pictures.values() for mask in picture.masks.values()]
    values = {
        "lesion_count": sum(map(count_lesions, masks)),
        "lesion_px": sum(map(np.count_nonzero, masks)),
        "pictures_traced": sum(len(p.masks) - len(p.predicted) for p in pictures.values()),
    }
    # By the last run alone, so that the page stays where it is while a person paints.
    first = np.argmax([doubts.get(name, -1) for name in pictures]) if doubts else len(pictures) // 2
    return View([*pictures.values()], values, first=int(first))


def uncertainties(last_run: Path) -> dict[str, float]:
    """Of each sample's least certain picture, among those that nobody has traced."""
    return _last_pictures(last_run).groupby("sample")["uncertainty"].max().to_dict()


def _last_pictures(last_run: Path | None) -> pd.DataFrame:
    """Those that the last run outlined, and that had no tracing."""
    columns = ["sample", "picture", "uncertainty"]
    if not (last_run and (file := last_run / "pictures.csv").exists()):
        return pd.DataFrame(columns=columns)
    table = read_csv(file)
    table = table[table["tracing"].isna() & table["uncertainty"].notna()]
    names = table["picture"].astype("Int64").astype("str").fillna("")  # a photograph has none
    return table.assign(picture=names)[columns]


def _last_outlines(last_run: Path | None, sample: str) -> pd.DataFrame:
    shards = sorted(last_run.glob("masks/*.parquet")) if last_run else []
    parts = [pd.read_parquet(shard, filters=[("sample", "==", sample)]) for shard in shards]
    return pd.concat(parts) if parts else pd.DataFrame(columns=["picture", *RUN])
