"""Writing the generated eyes that the demo's config refers to."""

import shutil
import sys
from pathlib import Path
from pkgutil import resolve_name

from retinaflow.methods.registry import get_method
from retinaflow.study.config import ConfigText


def write_demo_eyes(config: Path, base: Path = Path()) -> None:
    """Fill `base`/demo/METHOD for each method that the config uses, unless it is there already."""
    for name in {study["method"] for study in ConfigText([config]).values["studies"].values()}:
        folder = base / "demo" / name
        if not folder.exists():
            draft = folder.with_name(f".{name}.part")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            resolve_name(get_method(name).demo)(draft)
            draft.rename(folder)


if __name__ == "__main__":
    write_demo_eyes(Path(sys.argv[1]))
