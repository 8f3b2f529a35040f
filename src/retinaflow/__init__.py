"""From retinal scans and a spreadsheet to a classifier, its honest accuracy and a report."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from retinaflow.api import load_model, load_results, measure_image

__all__ = ["load_model", "load_results", "measure_image"]


def __getattr__(name: str) -> Any:
    """Import late: every job imports this package, and few need these."""
    if name not in __all__:
        raise AttributeError(name)
    from retinaflow import api

    return getattr(api, name)
