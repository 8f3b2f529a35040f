"""The generated eyes of each method's demo."""

import shutil
from pathlib import Path

from retinaflow.io.atomic import DRAFT_SUFFIX
from retinaflow.study.config import ConfigText


def write_demo_eyes(config: Path, base: Path = Path()) -> None:
    """Fill `base`/demo/METHOD for each method that the config uses, unless it is there already."""
    for name in {study["method"] for study in ConfigText([config]).values["studies"].values()}:
        folder = base / "demo" / name
        if not folder.exists():
            draft = folder.with_name(f".{name}{DRAFT_SUFFIX}")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            _write(name, draft)
            draft.rename(folder)


def _write(method: str, folder: Path) -> None:
    from retinaflow.demo import fa, fundus, lesions, oct, octa, octa_texture

    if method == "octa_rings":
        grades = {"normal": 24, "mild": 22, "moderate": 22}
        octa.write_cohort(folder, grades, layers=("superficial", "deep"))
    elif method == "octa_texture":
        octa_texture.write_demo(folder)
    elif method == "oct_layers":
        oct.write_study(folder)
    elif method == "fundus_roi":
        fundus.write_eyes(folder)
    elif method == "lesion_finder":
        lesions.write_study(folder)
    else:
        fa.write_demo(folder)
