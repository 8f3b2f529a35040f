"""`retinaflow measure` on real scans, on the clock: python benchmarks/measure_command.py

One scan from a cold start, as the quickest of three runs; then many, on one core and on two.
"""

import subprocess
import sys
import time
from tempfile import TemporaryDirectory

from timing import REAL_DATA

COMMAND = [sys.executable, "-c", "from retinaflow.cli.app import main; main()", "measure"]
SETS = {
    "oct_layers": ("oct-octdl/images", []),
    "octa_rings": ("octa500-3mm/ILM_OPL", ["--set", "fov_mm=3"]),
}


def seconds(*arguments):
    with TemporaryDirectory() as folder:
        start = time.monotonic()
        subprocess.run([*COMMAND, *arguments, "--out", folder], check=True, capture_output=True)
        return time.monotonic() - start


for method, (folder, settings) in SETS.items():
    scans, options = sorted((REAL_DATA / folder).iterdir()), ["--method", method, *settings]
    alone = min(seconds(scans[0], *options) for _ in range(3))
    one, two = (seconds(*scans, *options, "--cores", cores) for cores in "12")
    print(f"{method}: one scan {alone:.1f} s; {len(scans)}: {one:.1f} s, or {two:.1f} on two cores")
