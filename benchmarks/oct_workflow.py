"""What oct_layers costs through Snakemake: python benchmarks/oct_workflow.py PATIENTS BSCANS

PATIENTS generated eyes of each of three labels. With 49 B-scans they are of the paper's size.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from PIL import Image

from retinaflow.demo.oct import write_study
from workflow import print_costs

CONFIG = """
studies:
  oct:
    method: oct_layers
    samples: samples.csv
    tasks: {diagnosis: {classes: [normal, AMD, DME]}}
    validation: {folds: 5}
    published: {repeats: 1}
"""

patients, bscans = map(int, sys.argv[1:])
with TemporaryDirectory() as name:
    folder = Path(name)
    write_study(folder, patients, (bscans, 496, 1024) if bscans > 1 else (1, 224, 256))
    if bscans == 1:
        sheet = pd.read_csv(folder / "samples.csv").drop(columns="bscan_um")
        for path in sheet["path"]:
            Image.open(folder / path).save(folder / f"{path}.png")
        sheet.assign(path=sheet["path"] + ".png").to_csv(folder / "samples.csv", index=False)
    (folder / "config.yaml").write_text(CONFIG)
    print_costs(folder / "config.yaml", 1)
