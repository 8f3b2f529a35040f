"""The real OCT scans that the benchmarks read: those that shaped the design, and the rest."""

from timing import REAL_DATA  # isort: skip

import zlib

import pandas as pd

from retinaflow.io.volumes import read_volume
from retinaflow.measure.oct.features import Criteria, measure
from retinaflow.measure.oct.segment import segment
from retinaflow.measure.oct.spacing import Spacing

SET_ASIDE_DUKE = ["p05", "p09"]
# Faults were first seen on these patients, so they cannot be set aside.
SEEN_BEFORE = "9837663|9861332|8184974|9925591|9894035|6652117|^DME_617$"
JUDGED = {"oct-noor": 50, "oct-kermany": 6, "oct-octdl": 44}  # diseased scans from each set


def sheet(name):
    """A set's samples, with `set_aside` for the patients that had no part in any choice."""
    rows = pd.read_csv(REAL_DATA / name / "samples.csv", dtype={"patient": str})
    if name == "oct-duke-dme":
        aside = rows.patient.isin(SET_ASIDE_DUKE)
    elif name in JUDGED:
        seen = rows.patient[rows["sample"].str.contains(SEEN_BEFORE)]
        odd = rows.patient.map(lambda patient: zlib.crc32(patient.encode()) % 2 == 1)
        aside = odd & ~rows.patient.isin(seen)
    else:
        aside = False
    return rows.assign(source=name, set_aside=aside)


def diseased(set_aside):
    """A hundred random diseased scans, of the patients set aside or of the others."""
    parts = []
    for name, count in JUDGED.items():
        rows = sheet(name)
        rows = rows[(rows.label != "normal") & (rows.set_aside == set_aside)]
        parts.append(rows.sample(count, random_state=0))
    return pd.concat(parts)


def bscans_of(row):
    return read_volume(REAL_DATA / row.source / row.path).bscans


def spacing_of(row):
    if row.source == "oct-miami":
        return Spacing(3.87)
    return Spacing(*(getattr(row, name, None) for name in Spacing._fields))


def analyse(bscans, spacing, eye=""):
    """The boundaries, and the features unless the scan is past trust."""
    found = segment(bscans, spacing)
    return found, measure(bscans, found, spacing, Criteria(), eye) if found.usable else None
