from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from retinaflow.errors import InputError
from retinaflow.framework.extractor import Extractor, Finding, Measurement
from retinaflow.framework.features import FeatureShards
from retinaflow.framework.measuring import BatchFiles, mask_runs, measure_batch
from retinaflow.framework.spec import Source
from retinaflow.io.bundles import Details
from retinaflow.study.samples import Sample, Scan

SOURCE = Source("s", "size")


class SizeInItsUnit(Extractor):
    """As with OCT, a column's name depends on whether the spacing is known."""

    measured: ClassVar[list[str]] = []

    @property
    def name(self):
        return "size"

    def measure(self, sample):
        self.measured.append(sample.id)
        unit = sample.scans[0].path
        return Measurement(
            features={f"size_{unit}": -1.3},
            scale={"sizes in": unit},
            values={f"size_{unit}": -1.3, "count": 2 if unit == "um" else np.nan},
            flags=[Finding("no_spacing", "note", "In pixels")] if unit == "px" else [],
            arrays={"id": np.array(sample.id)},
        )


def batch(folder, name, units, earlier=()):
    samples = [Sample(sample, (Scan(unit),)) for sample, unit in units.items()]
    files = BatchFiles(folder / f"{name}.zip", {"features": folder / f"{name}.parquet"})
    stamps = {sample: sample + unit for sample, unit in units.items()}
    SizeInItsUnit.measured.clear()
    measure_batch(SizeInItsUnit(), SOURCE, samples, stamps, files, earlier)
    return files


def test_filling_in_one_spacing_measures_one_sample_and_leaves_no_stale_column(tmp_path):
    old = batch(tmp_path, "old", {"a": "px", "b": "um"})
    assert Details([old.details]).values.to_csv().splitlines()[1:] == ["a,-1.3,,", "b,,2,-1.3"]
    new = batch(tmp_path, "new", {"a": "um", "b": "um"}, [old])
    assert SizeInItsUnit.measured == ["a"]
    clean = batch(tmp_path, "clean", {"a": "um", "b": "um"})
    assert new.shards["features"].read_bytes() == clean.shards["features"].read_bytes()
    details = Details([new.details])
    assert list(details.values) == ["size_um", "count"]
    assert details.table("flags").empty
    assert details.array("id", "b") == "b"


def test_a_table_knows_its_source_and_refuses_rows_of_two_scales(tmp_path):
    shards = FeatureShards(batch(tmp_path, "b", {"a": "px", "b": "um"}).shards.values())
    table = shards.table(SOURCE, pd.DataFrame({"sample": ["b"]}))
    assert (table.source, table.counts, table.scale) == (SOURCE, False, {"sizes in": "um"})
    assert table.frame()["size_um"].tolist() == [-1.3]
    with pytest.raises(InputError, match="sample b: has sizes in um, but a has sizes in px"):
        shards.table(SOURCE, pd.DataFrame({"sample": ["a", "b"]}))


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9)))
def test_runs_give_the_mask_back(mask):
    again = np.zeros(mask.shape, int)
    for run in mask_runs({("3", "fluid"): mask, ("4", "fluid"): ~mask}).itertuples():
        again[run.top : run.bottom, run.x] += int(run.picture)
    np.testing.assert_array_equal(again, np.where(mask, 3, 4))
