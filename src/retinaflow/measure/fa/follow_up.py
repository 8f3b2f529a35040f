"""How much less a lesion leaks at a later visit."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from retinaflow.measure.fa.leakage import fit_line, region_curve
from retinaflow.measure.fa.quadratic import WorkingGrid, resample

MIN_SHARED_FRAMES = 3
OVERHANG = 0.2  # a curve holds its value this share of the time before and after its frames
SURROUND = (0.03, 0.12)  # from and to this far from the lesion, as shares of the width


class Visit(NamedTuple):
    """(T, H, W) registered frames, their times in seconds, and the (H, W) severity map."""

    frames: np.ndarray
    times: np.ndarray
    severity: np.ndarray

    def seen_from(self, transform: np.ndarray, shape: tuple[int, ...]) -> "Visit":
        """This visit on the pixels of another, which `transform` takes to this one's."""
        source, target = WorkingGrid.over(self.severity.shape, 1), WorkingGrid.over(shape, 1)
        maps = [*self.frames, self.severity]
        moved = np.stack([resample(m.astype(np.float32), source, transform, target) for m in maps])
        return Visit(moved[:-1], self.times, moved[-1])


def treatment_effect(before: Visit, after: Visit, lesion: np.ndarray) -> dict[str, float]:
    """Compare the leakage inside a lesion at two visits.

    A slope depends on the flash and on when frames were taken. So the lesion is measured against
    the retina around it in each frame, and the later visit is read at the earlier one's times.

    Parameters
    ----------
    before, after : Visit
        Both on the earlier visit's pixels.
    lesion : bool array (H, W)
        As outlined at the earlier visit.

    Returns
    -------
    effect : dict
        `_before`, `_after` and `_reduction` (1 − after / before) of three measures, NaN where they
        cannot be had. `relative` is the slope of the lesion over its surround, per second: healthy
        retina has none. `speed` is the paper's slope, in the earlier visit's grey levels per
        second: it includes the retina's fading. `severity` is the mean severity.
    """
    reach = ndimage.distance_transform_edt(~lesion) / lesion.shape[1]
    around = (reach > SURROUND[0]) & (reach < SURROUND[1])
    for visit in (before, after):
        showing = np.isfinite(region_curve(visit.frames, lesion))
        around &= np.isfinite(visit.frames[showing]).all(axis=0)
    level = region_curve(before.frames, around)
    later = region_curve(after.frames, lesion) / region_curve(after.frames, around)
    ratios = np.column_stack(
        [region_curve(before.frames, lesion) / level, _read_at(before.times, after.times, later)]
    )
    shared = np.isfinite(ratios).all(axis=1)
    ratios[~shared | (shared.sum() < MIN_SHARED_FRAMES)] = np.nan
    measures = {
        "speed": fit_line(ratios * level[:, None], before.times)[0],
        "relative": fit_line(ratios, before.times)[0],
        "severity": region_curve(np.stack([before.severity, after.severity]), lesion),
    }
    effect: dict[str, float] = {}
    for name, (first, second) in measures.items():
        reduction = 1 - second / first if first > 0 else np.nan
        effect |= {f"{name}_before": first, f"{name}_after": second, f"{name}_reduction": reduction}
    return effect


def _read_at(wanted: np.ndarray, times: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """A curve at other times. NaN more than a fifth before its start or past its end."""
    times, curve = times[np.isfinite(curve)], curve[np.isfinite(curve)]
    if not len(times):
        return np.full(len(wanted), np.nan)
    within = (wanted >= (1 - OVERHANG) * times[0]) & (wanted <= (1 + OVERHANG) * times[-1])
    return np.where(within, np.interp(wanted, times, curve), np.nan)
