import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from retinaflow.io.bundle import Bundle, write_bundle

TABLE = pd.DataFrame({"sample": ["007", "NA"], "value": [1.5, np.nan]})


def test_members_come_back_as_they_were(tmp_path):
    write_bundle(tmp_path / "b.zip", [("a.b/c", TABLE), ("array", np.eye(2)), ("n", [np.int8(3)])])
    bundle = Bundle(tmp_path / "b.zip")
    pd.testing.assert_frame_equal(bundle["a.b/c"], TABLE)
    assert (bundle["array"] == np.eye(2)).all()
    assert bundle["n"] == [3]


def test_reading_starts_no_thread_that_could_abort_a_job_at_exit(tmp_path):
    write_bundle(tmp_path / "b.zip", [("table", TABLE)])
    script = (
        "import pandas, psutil, pyarrow.parquet; from retinaflow.io.bundle import Bundle;"
        "count = psutil.Process().num_threads; before = count();"
        "Bundle('b.zip')['table']; print(count() - before)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).strip() == b"0"


def test_an_array_of_objects_is_not_saved(tmp_path):
    with pytest.raises(ValueError, match="pickle"):
        write_bundle(tmp_path / "b.zip", [("array", np.array([{}]))])
    assert list(tmp_path.iterdir()) == []
