"""Generated B-scans with cysts of fluid, of which a few are traced."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from retinaflow.demo.bscan.picture import generate_bscan

SHAPE, AXIAL_UM, LATERAL_UM = (256, 192), 3.9, 24.0


def write_study(folder: Path, patients: int = 12, traced: int = 6, seed: int = 0) -> None:
    """Both eyes of each patient. Two patients in three have oedema, and the first few are traced.

    Every eye's true mask is written, whether or not the sheet names it.
    """
    rng, rows = np.random.default_rng(seed), []
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(patients):
        patient, label = f"P{number + 1:02}", "DME" if number % 3 else "normal"
        for eye in ("OD", "OS"):
            traits = ["oedema"] if label == "DME" else []
            scan, name = (
                generate_bscan(rng, traits, SHAPE, AXIAL_UM, LATERAL_UM),
                f"{patient}_{eye}",
            )
            Image.fromarray(scan.bscan).save(folder / f"{name}.png")
            Image.fromarray(scan.fluid).save(folder / f"{name}_mask.png")
            row = {"sample": name, "patient": patient, "eye": eye, "label": label}
            mask = f"{name}_mask.png" if number < traced else ""
            rows.append(row | {"path": f"{name}.png", "mask": mask})
    sheet = pd.DataFrame(rows).assign(axial_um=AXIAL_UM, lateral_um=LATERAL_UM, generated="yes")
    sheet.to_csv(folder / "samples.csv", index=False)
