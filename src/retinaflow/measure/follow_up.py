"""How much less a lesion leaks at a later visit."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from retinaflow.measure.leakage import fit_line, region_curve
from retinaflow.measure.quadratic import Grid, resample

MIN_SHARED_FRAMES = 3


class Visit(NamedTuple):
    """(T, H, W) registered frames, their times in seconds, and the (H, W) severity map."""

    frames: np.ndarray
    times: np.ndarray
    severity: np.ndarray

    def seen_from(self, transform: np.ndarray, shape: tuple[int, ...]) -> "Visit":
        """This visit on the pixels of another, which `transform` takes to this one's."""
        source, target = Grid.over(self.severity.shape, 1), Grid.over(shape, 1)
        maps = [*self.frames, self.severity]
        moved = np.stack([resample(m.astype(np.float32), source, transform, target) for m in maps])
        return Visit(moved[:-1], self.times, moved[-1])


def treatment_effect(before: Visit, after: Visit, lesion: np.ndarray) -> dict[str, float]:
    """Leakage inside the earlier `lesion` at two registered visits, and its reductions (0 to 1).

    Speeds are in the earlier visit's grey levels per second. A slope depends on the flash and on
    when frames were taken, so the later curves are read at the earlier times, and brought to the
    earlier `exposure` by the retina around the lesion. `excess` is the speed over that retina's.
    """
    reach = ndimage.distance_transform_edt(~lesion) / lesion.shape[1]
    seen = np.isfinite(before.severity + after.severity)
    regions = (lesion, seen & (reach > 0.02) & (reach < 0.06))
    early, late = (
        np.stack([region_curve(v.frames, r) for r in regions], 1) for v in (before, after)
    )
    late = _read_at(before.times, after.times, late)
    shared = np.isfinite(early + late).all(axis=1)
    exposure, speeds = np.nan, np.full((2, 2), np.nan)
    if shared.sum() >= MIN_SHARED_FRAMES:
        exposure = late[shared, 1].sum() / early[shared, 1].sum()
        curves = np.stack([early, late / exposure], axis=1)
        speeds = fit_line(curves[shared], before.times[shared])[0]
    measures = {
        "speed": speeds[:, 0],
        "excess": speeds[:, 0] - speeds[:, 1],
        "severity": region_curve(np.stack([before.severity, after.severity]), lesion),
    }
    effect = {"exposure": float(exposure)}
    for name, (first, second) in measures.items():
        reduction = 1 - second / first if first > 0 else np.nan
        effect |= {f"{name}_before": first, f"{name}_after": second, f"{name}_reduction": reduction}
    return effect


def _read_at(wanted: np.ndarray, times: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """(T, C) curves at other times. NaN more than a fifth before their start or past their end."""
    known = np.isfinite(curves).all(axis=1)
    if not known.any():
        return np.full((len(wanted), curves.shape[1]), np.nan)
    times = times[known]
    read = np.stack([np.interp(wanted, times, curve) for curve in curves[known].T], axis=1)
    read[(wanted < 0.8 * times[0]) | (wanted > 1.2 * times[-1])] = np.nan
    return read
