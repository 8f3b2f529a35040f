from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from retinaflow.learn.splits import nested_design
from retinaflow.methods.lesion_finder.folds import Folds
from retinaflow.methods.lesion_finder.method import Settings
from retinaflow.methods.lesion_finder.totals import in_known_units, sample_values


def volume(areas, **cells):
    table = pd.DataFrame({"sample": "v", "found_px": areas, "traced_px": np.nan, "hidden": 0.0})
    table = table.assign(lesions=np.sign(areas), uncertainty=0.1, pixel_mm2=1e-4, bscan_mm=0.2)
    return sample_values(table.assign(**cells), is_poor=False)


def test_a_blink_is_bridged_from_its_neighbours():
    [row] = volume([0] * 7 + [100, np.nan, 300]).itertuples()
    assert row.lesion_volume_mm3 == pytest.approx(600 * 1e-4 * 0.2)
    assert (row.lesion_count, row.lesion_area_px, row.doubt) == (2, 60, "")


@pytest.mark.parametrize(
    ("values", "doubt"),
    [
        (volume([5, np.nan, 5]), "too_few_bscans"),
        (volume([5, 5, 5], hidden=[0, 1, 0]), "hidden_lesion"),
    ],
)
def test_a_doubted_size_is_empty(values, doubt):
    assert values.filter(like="lesion").isna().all(axis=None)
    assert values.at["v", "doubt"] == doubt


def test_pixels_are_given_only_where_a_spacing_is_unknown():
    known, unknown = volume([5]), volume([5], pixel_mm2=np.nan)
    assert "lesion_area_px" not in in_known_units(known)
    assert list(in_known_units(unknown).filter(like="lesion")) == ["lesion_count", "lesion_area_px"]
    both = in_known_units(pd.concat([known, unknown.rename({"v": "w"})]))
    assert {"lesion_area_px", "lesion_area_mm2"} <= set(both)


@pytest.mark.parametrize("parts", [None, [0, 0, 0] + [-1] * 11])
def test_every_traced_patient_is_outlined_and_tuned_without_their_own_tracings(parts):
    groups, y = np.arange(14) // 2, np.zeros(14, int)
    options = {"folds": 4, "repeats": 2, "seed": 0, "test_parts": parts}
    rows = pd.DataFrame({"sample": list("abcdefghijklmn"), "group": groups})
    task = SimpleNamespace(rows=rows, y=y, groups=groups, design_options=options)
    task.design = nested_design(y, groups, **options)
    task.related = pd.DataFrame({"sample": ["later"], "group": [6]})
    folds = Folds(task)
    for sample, group in [*rows.to_numpy(), ("later", 6)]:
        fold, own = folds.outlining(sample), groups == group
        used = [folds.trainings[n] for n in (folds.own[fold], *folds.inner[fold])]
        assert not np.any([*used, *folds.inner[fold].values()], axis=0)[own].any()
    assert folds.trainings[folds.own[folds.outlining("stranger")]].all()


@pytest.mark.parametrize(
    "keys", [{"modality": "bscan", "width": 512}, {"modality": "fundus", "axial_um": 3.9}]
)
def test_a_key_of_another_modality_is_refused(keys):
    with pytest.raises(ValidationError, match="means nothing with modality"):
        Settings(method="lesion_finder", samples="s.csv", **keys)
