"""Whether an axial spacing fits the retina that was traced with it."""

import numpy as np

from retinaflow.framework.extractor import Finding
from retinaflow.measure.oct.boundaries import BM, ILM
from retinaflow.measure.oct.plausibility import Fit, retina_fit
from retinaflow.measure.oct.quality import DOUBTFUL
from retinaflow.measure.oct.segment import Segmentation, segment
from retinaflow.measure.oct.spacing import Spacing


def check_against_retina(
    bscans: np.ndarray, spacing: Spacing, found: Segmentation
) -> Finding | None:
    """What speaks against the axial spacing with which `found` was traced, if anything does."""
    if not (axial_um := spacing.axial_um):
        return None
    seen = _thickness_um(found, axial_um)
    if seen.size and retina_fit(seen) is Fit.PLAUSIBLE and np.median(found.quality) >= DOUBTFUL:
        return None
    # At a wrong scale the tracing itself may be wrong, so look again without one.
    unscaled = _thickness_um(segment(bscans[len(bscans) // 2][None]), axial_um)
    if not unscaled.size or (fit := retina_fit(unscaled)) is Fit.PLAUSIBLE:
        return None
    what = f"With axial_um {axial_um:g}, the retina is {np.median(unscaled):.0f} µm thick"
    if axial_um > (spacing.lateral_um or np.inf):  # which hardly any device does
        return Finding("implausible_spacing", "excluded", f"{what}; is it swapped with lateral_um?")
    if fit is Fit.IMPOSSIBLE:
        return Finding("implausible_spacing", "excluded", f"{what}; give the right one in its row")
    return Finding("implausible_spacing", "warning", f"{what}; check that spacing")


def _thickness_um(found: Segmentation, axial_um: float) -> np.ndarray:
    rows = found.lines[:, BM] - found.lines[:, ILM]
    return axial_um * rows[np.isfinite(rows)]
