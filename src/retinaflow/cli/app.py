"""The `retinaflow` command. Each subcommand imports its work late, so that --help is instant."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from retinaflow.errors import InputError, Problem
from retinaflow.pipeline.jobs.running import share_compiled_code

app = Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

CONFIG = Path("config.yaml")
Directory = Annotated[
    Path | None,
    Option(exists=True, file_okay=False, help="Work here, and not in the config's folder."),
]
Out = Annotated[Path, Option(metavar="DIR", file_okay=False, help="The folder to write to.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A study's key or a row's cell, such as fov_mm=3."),
]
Cores = Annotated[int | None, Option(min=1, metavar="N", help="Cores to use; by default, all.")]


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("retinaflow"))
        raise Exit


@app.callback()
def retinaflow(
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """From retinal scans and a spreadsheet to a classifier, its honest accuracy and a report."""


@app.command()
def measure(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Scans, or folders of them.")],
    method: Annotated[str, Option(help="Such as oct_layers or octa_rings.")],
    out: Out,
    settings: Settings = None,
    cores: Cores = None,
) -> None:
    """Measure scans into a table, and draw what was found. It needs no sheet and no config."""
    from retinaflow.cli.measure import measure_into
    from retinaflow.study.config import read_settings

    measure_into(out, paths, method, read_settings(settings or ()), cores)


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR", file_okay=False)],
    method: Annotated[str | None, Option(help="Such as octa_texture.")] = None,
    demo: Annotated[bool, Option("--demo", help="Write generated eyes, ready to run.")] = False,
) -> None:
    """Start a project in DIR with a commented config and an example sheet."""
    from retinaflow.cli.init import start_project

    start_project(folder, method, demo)


@app.command()
def check(config: Annotated[Path, Argument()] = CONFIG, directory: Directory = None) -> None:
    """List every problem in the config, the sheets and the scans, and say what would run."""
    from retinaflow.cli.check import check_project

    check_project(_enter(config, directory))


@app.command(context_settings={"ignore_unknown_options": True})
def run(
    arguments: Annotated[list[str] | None, Argument(metavar="[CONFIG] [SNAKEMAKE OPTIONS]")] = None,
    cores: Annotated[str, Option(metavar="N", help="Cores to use on this computer.")] = "all",
    slurm: Annotated[bool, Option("--slurm", help="Submit the jobs to SLURM.")] = False,
    account: Annotated[str | None, Option(help="The SLURM account.")] = None,
    partition: Annotated[str | None, Option(help="The SLURM partition.")] = None,
    directory: Directory = None,
) -> None:
    """Run what is out of date. The same command resumes a run that was stopped."""
    from retinaflow.cli.run import run_project, slurm_options

    if (account or partition) and not slurm:
        raise InputError(Problem("run", "an account or a partition needs --slurm", "Add it"))
    others = list(arguments or ())
    config = Path(others.pop(0)) if others and not others[0].startswith("-") else CONFIG
    options = slurm_options(account, partition) if slurm else ["--cores", cores]
    raise Exit(run_project(_enter(config, directory), [*options, *others]))


@app.command()
def review(
    config: Annotated[Path, Argument()] = CONFIG,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="By default, a free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page, or only print its address.")] = True,
    directory: Directory = None,
) -> None:
    """See every scan with what was measured in it, and accept, correct or reject it."""
    from retinaflow.cli.review import review_project

    review_project(_enter(config, directory), port, browser)


@app.command()
def predict(
    model: Annotated[Path, Argument(help="A task's model.zip.")],
    paths: Annotated[
        list[Path],
        Argument(metavar="PATH...", help="Scans; or one sheet, or YAML holding an `apply` entry."),
    ],
    out: Out,
    settings: Settings = None,
    cores: Cores = None,
) -> None:
    """Give a saved model's probabilities for new scans, and score them if they have labels."""
    from retinaflow.cli.predict import predict_into
    from retinaflow.study.config import read_settings

    predict_into(out, model, paths, read_settings(settings or ()), cores)


@app.command()
def recalibrate(
    model: Annotated[Path, Argument(help="A task's model.zip.")],
    sheet: Annotated[Path, Argument(help="Labelled eyes from the new device, as for `predict`.")],
    out: Annotated[Path, Option(metavar="NEW_MODEL", dir_okay=False, help="The file to write.")],
) -> None:
    """Fit a saved model's probabilities and threshold to another device or clinic."""
    from retinaflow.cli.recalibrate import recalibrate_into

    recalibrate_into(out, model, sheet)


def _enter(config: Path, directory: Path | None) -> Path:
    """Go to the folder that the config's paths start from. Returns the config's whole path."""
    config = config / CONFIG if config.is_dir() else config
    if not config.is_file():
        remedy = "Give the config's path, or make one with `retinaflow init`"
        raise InputError(Problem(str(config), "there is no such file", remedy))
    config = config.absolute()
    os.chdir(directory or config.parent)
    return config


def main() -> None:
    share_compiled_code()
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"retinaflow: error: {error}")
