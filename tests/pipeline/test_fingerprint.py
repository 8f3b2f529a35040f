import subprocess
import sys

import pytest
from support.places import ROOT

from retinaflow.framework.method import method_names, method_type
from retinaflow.pipeline.fingerprint import imported

MEASURE_SCANS = [name for name in method_names() if method_type(name).modality.sheet.has_scans]


@pytest.mark.parametrize("method", MEASURE_SCANS)
def test_measuring_rests_on_its_own_code_and_no_job_but_the_report_on_the_reports(method):
    measuring = imported(f"retinaflow.methods.{method}.extractors")
    assert any(name.startswith("retinaflow.measure.") for name in measuring)
    assert "retinaflow.learn.search" not in measuring
    assert "matplotlib" not in {
        name.partition(".")[0]
        for name in measuring | imported(f"retinaflow.methods.{method}.steps")
    }
    assert "retinaflow.report.blocks" in imported(f"retinaflow.methods.{method}.method")


def test_planning_imports_no_numerical_library():
    code = (
        "import sys, retinaflow.pipeline.plan.snakefile\n"
        "from retinaflow.framework.method import method_names, method_type\n"
        "[method_type(name) for name in method_names()]\n"
        "print({'numpy', 'pandas', 'numba', 'cv2', 'matplotlib'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "set()\n"
