"""Generated eyes with no, mild and moderate retinopathy."""

from pathlib import Path

from retinaflow.demo.octa import write_cohort


def write_demo(folder: Path) -> None:
    write_cohort(folder, {"normal": 24, "mild": 22, "moderate": 22}, layers=("superficial", "deep"))
