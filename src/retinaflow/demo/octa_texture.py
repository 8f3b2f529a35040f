"""The generated cohorts of the OCTA texture demo."""

from pathlib import Path

from retinaflow.demo.octa import write_cohort


def write_demo(folder: Path) -> None:
    """A cohort to learn from, and a second clinic's to apply the models to."""
    write_cohort(folder, {"healthy": 26, "dry": 28, "wet": 30}, size=256)
    write_cohort(folder / "clinic_b", {"healthy": 6, "dry": 6, "wet": 6}, size=256, seed=1)
