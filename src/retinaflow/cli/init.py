"""`retinaflow init`: the first files of a project."""

import shlex
from pathlib import Path

import yaml

from retinaflow.cli.console import CONSOLE
from retinaflow.demo.writing import write_demo_eyes
from retinaflow.errors import InputError, Problem, suggest
from retinaflow.framework.method import method_names, method_type
from retinaflow.pipeline.folders import CHECKOUT

EXAMPLES = CHECKOUT / "config"
# The kinds of scan on which `embedding` classified best: see docs/figures/embedding.md.
BEST_WITH_EMBEDDING = {"bscan": "B-scans", "octa": "OCTA"}


def start_project(folder: Path, method: str | None, demo: bool) -> None:
    if method not in method_names() and (method or not demo):
        what = f"'{method}' is no method" if method else "a method is needed, or else --demo"
        raise InputError(Problem("--method", what, suggest(method or "", method_names())))
    if demo:
        files = {"config.yaml": _demo_config(method)}
    else:
        examples = {"config.yaml": f"{method}.yaml", "samples.csv": f"{method}.csv"}
        files = {name: (EXAMPLES / example).read_bytes() for name, example in examples.items()}
    # Our own unchanged files may be there, from an `init` that was interrupted.
    taken = [
        Problem(str(path), "exists already, and is left as it is", "Choose another folder")
        for name, content in files.items()
        if (path := folder / name).exists() and path.read_bytes() != content
    ]
    if taken:
        raise InputError(*taken)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)

    config = shlex.quote(str(folder / "config.yaml"))
    if demo:
        with CONSOLE.status("Generating eyes"):
            write_demo_eyes(folder / "config.yaml", folder)
        print(f"Wrote a config and generated eyes to {folder}. Next:")
    else:
        print(f"Wrote config.yaml and samples.csv to {folder}. Describe your scans in them, then:")
        print(f"  retinaflow check {config}")
    print(f"  retinaflow run {config}")
    classifies_eyes = method and not demo and not method_type(method).own_task
    kind = method_type(method).modality.kind if method and classifies_eyes else None
    if method != "embedding" and kind in BEST_WITH_EMBEDDING:
        print(
            f"To classify {BEST_WITH_EMBEDDING[kind]}, `method: embedding` with `modality: {kind}` "
            "measured best on real eyes. Add it as a second study of the same sheet."
        )


def _demo_config(method: str | None) -> bytes:
    text = (EXAMPLES / "config.yaml").read_bytes()
    if not method:
        return text
    config = yaml.safe_load(text)
    studies = {name: keys for name, keys in config["studies"].items() if keys["method"] == method}
    if not studies:
        shown = ", ".join(sorted({keys["method"] for keys in config["studies"].values()}))
        what = f"there are generated eyes for {shown}, but not for {method}"
        remedy = (
            f"Leave out --demo: `retinaflow init DIR --method {method}` writes a commented config "
            "and an example sheet, to fill with your own data"
        )
        raise InputError(Problem("--demo", what, remedy))
    compare = [
        pair
        for pair in config.pop("compare", [])
        if all(task.partition("/")[0] in studies for task in pair)
    ]
    config |= {"studies": studies} | ({"compare": compare} if compare else {})
    return yaml.safe_dump(config, sort_keys=False, default_flow_style=None, encoding="utf-8")
