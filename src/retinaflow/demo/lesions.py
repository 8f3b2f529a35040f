"""Generated B-scans with cysts of fluid, of which a few are traced."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from retinaflow.demo.oct import generate_eye

SHAPE = (1, 256, 384)


def write_study(folder: Path, patients: int = 12, traced: int = 6) -> None:
    """Both eyes of each patient. Two patients in three have oedema; the first few are traced."""
    rng, rows = np.random.default_rng(0), []
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(patients):
        patient, label = f"P{number + 1:02}", "DME" if number % 3 else "normal"
        for side in ("OD", "OS"):
            eye = generate_eye(rng, label, SHAPE, 4.5, severity=rng.uniform(0.6, 1.2))
            name = f"{patient}_{side}"
            row = {"sample": name, "patient": patient, "eye": side, "label": label}
            files = {"path": f"{name}.png"}
            Image.fromarray(eye.bscans[0]).save(folder / files["path"])
            if number < traced:
                files["mask"] = f"{name}_mask.png"
                Image.fromarray(eye.cysts[0]).save(folder / files["mask"])
            rows.append(row | files | eye.spacing._asdict())
    sheet = pd.DataFrame(rows).drop(columns="bscan_um").assign(generated="yes")
    sheet.to_csv(folder / "samples.csv", index=False)
