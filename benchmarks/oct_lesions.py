"""OCT lesions on real scans: against tracings, in healthy eyes, and under harmless changes.

python benchmarks/oct_lesions.py [drusen] [fluid] [rasp] [healthy] [stability] [grid] [--set-aside]

Without `--set-aside`, it reads the patients on whom the design was chosen.
"""

from timing import REAL_DATA  # isort: skip

import sys

import cv2
import numpy as np
import pandas as pd
from oct_sets import JUDGED, analyse, bscans_of, diseased, sheet, spacing_of

from retinaflow.measure.oct.boundaries import BM
from retinaflow.measure.oct.features import Criteria, measure
from retinaflow.measure.oct.grid import COLUMN_UM, USUAL_COLUMNS

SET_ASIDE = "--set-aside" in sys.argv
LESIONS = ["drusen", "detachment", "fluid", "subretinal_fluid"]
SLIGHT_MM2 = 0.005  # a druse 200 µm wide and 35 µm high
RASP_CLASSES = {"fluid": 3, "subretinal_fluid": 4, "detachment": 5, "drusen": 6}
RNG = np.random.default_rng(0)
CHANGES = {
    "mirror": lambda grey: grey[..., ::-1],
    "noise": lambda grey: grey + RNG.normal(0, 2, grey.shape),
    "power 0.83": lambda grey: 255 * (grey / 255) ** 0.83,
    "power 1.2": lambda grey: 255 * (grey / 255) ** 1.2,
}


def changed(bscans, change):
    return np.rint(CHANGES[change](bscans)).clip(0, 255).astype(np.uint8)


def dice(ours, theirs):
    return 2 * (ours & theirs).sum() / max(ours.sum() + theirs.sum(), 1)


def mask_of(features, shape, *names):
    mask = np.zeros(shape, bool)
    for (bscan, name), own in features.masks.items() if features else ():
        mask[bscan] |= own & (name in names)
    return mask


def sizes(bscans, spacing):
    """A scan's thickness in µm and lesions in mm², at the working scale if it has no spacing."""
    found, features = analyse(bscans, spacing)
    if features is None:
        return pd.Series(np.nan, ["retina", "centre", *LESIONS]), found
    values = {name.rpartition("_")[0]: value for name, value in features.values.items()}
    lengths = {"retina": values["retina_mean"], "centre": values["centre_point"]}
    return pd.Series(lengths | {name: values[name] for name in LESIONS}), found


def units(bscans, spacing, found):
    lateral_um = USUAL_COLUMNS * COLUMN_UM / bscans.shape[2]
    area = 1 if spacing.lateral_um else found.axial_um * lateral_um / 1e6
    return [1 if spacing.axial_um else found.axial_um] * 2 + [area] * len(LESIONS)


def drusen():
    (row,) = sheet("oct-bonn-drusen").itertuples()
    bscans, spacing = bscans_of(row), spacing_of(row)
    found, features = analyse(bscans, spacing)
    traced = pd.read_parquet(REAL_DATA / row.source / "traced.parquet")
    lines = traced.pivot(index=["boundary", "bscan"], columns="x", values="y")
    lift = (lines.loc["BM"] - lines.loc["RPE"]).to_numpy() - 6  # as the set's notes prescribe
    volume = lift[lift >= 5].sum() * np.prod(spacing) / 1e9
    print(
        f"oct-bonn-drusen: Dice from above {dice(features.drusen > 0, lift >= 5):.2f};",
        f"{features.values['drusen_mm3']:.4f} mm³ against {volume:.4f};",
        f"detachment {features.values['detachment_mm3']:.4f} mm³;",
        f"BM within {np.nanmean(np.abs(found.lines[:, BM] - lines.loc['BM'].to_numpy())):.2f} px",
    )


def fluid():
    rows = sheet("oct-duke-dme").query("set_aside == @SET_ASIDE")
    ours, theirs = [], []
    for row in rows.itertuples():
        bscans = bscans_of(row)
        _, features = analyse(bscans, spacing_of(row))
        ours.append(mask_of(features, bscans.shape, "fluid", "subretinal_fluid")[0])
        theirs.append(cv2.imread(str(REAL_DATA / row.source / row.mask), 0) > 0)
    ours, theirs = np.array(ours), np.array(theirs)
    each = {
        patient: round(float(dice(ours[own], theirs[own])), 2)
        for patient, own in rows.groupby("patient").indices.items()
    }
    ratio = ours.sum() / theirs.sum()
    print(f"oct-duke-dme: pooled Dice {dice(ours, theirs):.2f} {each}; area {ratio:.2f} of theirs")


def rasp():
    ours, theirs = {name: [] for name in RASP_CLASSES}, []
    for row in sheet("oct-rasp").itertuples():
        bscans = bscans_of(row)
        _, features = analyse(bscans, spacing_of(row))
        theirs.append(cv2.imread(str(REAL_DATA / row.source / row.mask), 0))
        for name, masks in ours.items():
            mask = mask_of(features, bscans.shape, name)[0].astype(np.uint8)
            masks.append(cv2.resize(mask, theirs[-1].shape[::-1], interpolation=cv2.INTER_NEAREST))
    for name, value in RASP_CLASSES.items():
        found, true = np.array(ours[name]) > 0, np.array(theirs) == value
        count = true.any(axis=(1, 2)).sum()
        print(
            f"oct-rasp, {name} in {count} scans: Dice {dice(found, true):.2f},",
            f"from above {dice(found.any(axis=1), true.any(axis=1)):.2f};",
            f"{(found & true).sum() / max(found.sum(), 1):.0%} of ours lies in theirs",
        )


def healthy():
    for name in ("oct-miami", "oct-nr206", "oct-disc-lines", "oct-octdl", "oct-noor"):
        rows = sheet(name)
        if name in JUDGED:
            rows = rows.query("label == 'normal' and set_aside == @SET_ASIDE")
        areas = []
        for row in rows.itertuples():
            for bscan in bscans_of(row)[:, None]:
                values, found = sizes(bscan, spacing_of(row))
                areas.append((values * units(bscan, spacing_of(row), found))[LESIONS])
        areas = pd.DataFrame(areas)
        print(
            f"{name}: {(areas < SLIGHT_MM2).all(axis=1).sum()} of {len(areas)} healthy scans have",
            f"under {SLIGHT_MM2} mm² of each lesion, and {(areas == 0).all(axis=1).sum()} none;",
            f"{areas.isna().any(axis=1).sum()} have one withheld;",
            f"the largest is {areas.max().max():.4f} mm² of {areas.max().idxmax()}",
        )


def stability():
    duke = sheet("oct-duke-dme").query("set_aside == @SET_ASIDE")
    for name, rows in (("oct-duke-dme", duke), ("diseased scans", diseased(SET_ASIDE))):
        kept, centres = [], []
        for row in rows.itertuples():
            bscans, spacing = bscans_of(row), spacing_of(row)
            before, found = sizes(bscans, spacing)
            unit = units(bscans, spacing, found)
            allowed = np.maximum(0.15 * (before * unit).fillna(0), 0.02)
            allowed[["retina", "centre"]] = 5
            kept.append({})
            for change in CHANGES:
                after, _ = sizes(changed(bscans, change), spacing)
                same = ((after - before).abs() * unit <= allowed) | (after.isna() & before.isna())
                kept[-1][change] = same.drop("centre").all()
                centres.append((before["centre"] > 0, after["centre"] > 0, same["centre"]))
        kept = pd.DataFrame(kept)
        print(f"{name}: of {len(kept)}, these keep their values:", kept.sum().to_dict(), end="")
        print(f", and {kept.all(axis=1).sum()} under all four")
        before, after, same = np.transpose(centres)
        print(
            f"  {before.sum() // len(CHANGES)} have a centre point. Of {(before & after).sum()}",
            f"pairs that both have one, {(before & after & same).sum()} agree within 5 µm;",
            f"in {(before != after).sum()} more, one of the pair is empty",
        )


def grid():
    """The ETDRS measures of the one real raster. Its mirror image is taken as the other eye."""
    (row,) = sheet("oct-bonn-drusen").itertuples()
    bscans, spacing = bscans_of(row)[::3], spacing_of(row)._replace(bscan_um=3 * row.bscan_um)

    def around_the_fovea(bscans, eye):
        found, features = analyse(bscans, spacing, eye)
        # The pit lies near the raster's edge, so lesions are taken around its middle.
        middle = (len(bscans) - 1) / 2, (bscans.shape[2] - 1) / 2
        placed = measure(bscans, found, spacing, Criteria(), eye, fovea=middle).values
        return pd.Series(features.macula.values | {n: placed[n] for n in placed if "within" in n})

    before = around_the_fovea(bscans, "OD")
    print(f"oct-bonn-drusen, every third B-scan: {before.count()} values around the fovea")
    for change in CHANGES:
        eye = "OS" if change == "mirror" else "OD"
        after = around_the_fovea(changed(bscans, change), eye)
        moved = (after - before).abs()
        print(
            f"  {change}: thickness moves by at most {moved.filter(regex='_um$').max():.1f} µm,",
            f"drusen by {(moved / before).filter(like='drusen').max():.1%};",
            f"{(after.isna() != before.isna()).sum()} values come or go",
        )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for part in (drusen, fluid, rasp, healthy, stability, grid):
        if part.__name__ in sys.argv or len(sys.argv) == 1 + SET_ASIDE:
            part()
