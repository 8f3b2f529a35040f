"""A study of generated angiograms, as files and a sample sheet."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from retinaflow.demo.angiogram import Angiogram, film, generate_background, generate_eye

LESIONS = (1, 1, 2, 1, 0)  # of each eye in turn
FALLS = (0.6, 0.3, 0.9, 0.45)  # the share of the leakage that each treatment in turn takes away


class GeneratedVisit(NamedTuple):
    sample: str
    angiogram: Angiogram
    cells: dict[str, Any]


def write_demo(folder: Path) -> None:
    rng = np.random.default_rng(0)
    backgrounds = [generate_background(320, rng) for _ in range(12)]
    write_study(folder, generate_visits(backgrounds, treated=2))


def generate_visits(
    backgrounds: Iterable[np.ndarray], treated: int = 0, scars: int = 0, seed: int = 0
) -> Iterator[GeneratedVisit]:
    """An eye over each background, and a later visit for those of the first `treated` that leak."""
    for number, background in enumerate(backgrounds):
        rng, patient = np.random.default_rng([seed, number]), f"p{number + 1:03}"
        lesions = LESIONS[number % len(LESIONS)]
        eye = generate_eye(background, rng, lesions, scars)
        yield GeneratedVisit(patient, film(eye, rng), {"patient": patient})
        if lesions and number < treated:
            fall = FALLS[number % len(FALLS)]
            cells = {"patient": patient, "baseline": patient, "true_fall": fall}
            yield GeneratedVisit(f"{patient}_after", film(eye, rng, 1 - fall), cells)


def write_study(folder: Path, visits: Iterable[GeneratedVisit]) -> Path:
    """Save the frames, and a mask for each first visit. Returns the sheet."""
    rows = []
    for sample, angiogram, cells in visits:
        (folder / sample).mkdir(parents=True, exist_ok=True)
        for number, (frame, time) in enumerate(zip(angiogram.frames, angiogram.times, strict=True)):
            files = {"path": f"{sample}/{number:02}.png"}
            Image.fromarray(frame).save(folder / files["path"], compress_level=1)
            if number == angiogram.traced and "baseline" not in cells:
                files["mask"] = f"{sample}/mask.png"
                Image.fromarray(angiogram.mask).save(folder / files["mask"])
            rows.append({"sample": sample, "time_s": int(time), **files, **cells})
    pd.DataFrame(rows).assign(generated="yes").to_csv(sheet := folder / "samples.csv", index=False)
    return sheet
