"""How each pixel of a registered angiogram brightens and fades.

The features follow "Automatic Characterization of Classic Choroidal Neovascularization by Using
AdaBoost for Supervised Learning". A sequence is a (T, H, W) array, NaN where a frame does not cover
a pixel, with its T ascending times in seconds since the injection.
"""

from collections.abc import Sequence

import cv2
import numpy as np

BOUNDS_S = (30.0, 60.0, 150.0, 300.0)  # between the five phases
RANGE = (1, 99)
MIN_PHASES = 3
MIN_COVERED = 0.9  # the share of a region that a frame must show
MIN_CONTRAST = 0.1  # of the sequence's range; a flatter neighbourhood has no bright part


def feature_names(bounds: Sequence[float] = BOUNDS_S, growth: bool = False) -> list[str]:
    """The names of the maps that `features` gives for the same arguments."""
    phases = phase_names(bounds)
    names = [f"{kind} {phase}" for kind in ("intensity", "change") for phase in phases]
    return [*names, "slope", "intercept", *["late growth"] * growth]


def phase_names(bounds: Sequence[float] = BOUNDS_S) -> list[str]:
    """Such as "30–60 s", for the phases that `bounds`, in seconds, part."""
    spans = zip((0, *bounds), bounds, strict=False)
    return [*(f"{start:g}–{end:g} s" for start, end in spans), f"after {bounds[-1]:g} s"]


def phase_of(times: np.ndarray, bounds: Sequence[float] = BOUNDS_S) -> np.ndarray:
    """Each time's phase, from 0. A time on a bound belongs to the phase that it ends."""
    return np.searchsorted(bounds, times)


def features(
    frames: np.ndarray, times: np.ndarray, bounds: Sequence[float] = BOUNDS_S, growth: bool = False
) -> np.ndarray:
    """Describe each pixel's course: its intensity and change in each phase, and a fitted line.

    Intensity is 0 and 1 at the ends of the `intensity_range`, and is not cut off there. A change is
    0.5 for none, and 1 for a rate that would climb that range in the length of its phase; it needs
    two frames there. The line needs a frame in the first phase. A pixel that is not `assessable`
    has no features.

    Parameters
    ----------
    frames : float array (T, H, W)
    times : array (T,)
        In seconds since the injection, ascending.
    bounds : sequence of float
        The times between the phases, in seconds.
    growth : bool
        Whether to add `late_growth`, which is not the paper's.

    Returns
    -------
    maps : float32 array (F, H, W)
        In the order of `feature_names`. NaN where a feature cannot be had.
    """
    low, high = intensity_range(frames)
    scaled = (frames - low) / ((high - low) or 1)
    phase = phase_of(times, bounds)
    members = [phase == n for n in range(len(bounds) + 1)]
    lengths = np.diff([0, *bounds, 2 * bounds[-1]])
    means = np.stack([mean_present(scaled[chosen]) for chosen in members])
    changes = [
        np.clip(0.5 + _rate(scaled[chosen], times[chosen]) * length / 2, 0, 1)
        for chosen, length in zip(members, lengths, strict=True)
    ]
    seen = np.isfinite(means)
    maps = [*means, *changes, *np.where(seen[0], fit_line(scaled, times), np.nan)]
    if growth:
        maps.append(late_growth(means[len(means) // 2], means[-1]))
    return np.where(assessable(seen), maps, np.nan).astype(np.float32)


def assessable(seen: np.ndarray) -> np.ndarray:
    """Whether the (5, ...) phases that were seen show a curve's rise and its late course."""
    return (seen.sum(axis=0) >= MIN_PHASES) & seen[:2].any(axis=0) & seen[-2:].any(axis=0)


def intensity_range(frames: np.ndarray) -> tuple[float, float]:
    """The `RANGE` percentiles of a whole sequence, which a clock or a reflection hardly moves."""
    values = frames[:, ::2, ::2]
    values = values[np.isfinite(values)]
    low, high = np.percentile(values, RANGE) if values.size else (0, 1)
    return float(low), float(high)


def unit_range(values: np.ndarray) -> np.ndarray:
    """The values scaled from their least, 0, to their greatest, 1. NaN stays NaN."""
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    return (values - low) / ((high - low) or 1)


def fit_line(frames: np.ndarray, times: np.ndarray) -> np.ndarray:
    """(2, ...): the least-squares slope per second and the intercept of (T, ...) intensities."""
    seen = np.isfinite(frames)
    middle = np.mean(times) if len(times) else 0.0
    powers = (np.asarray(times, float) - middle) ** np.arange(3)[:, None]
    count, lag, lag_squared = np.tensordot(powers, seen.astype(float), 1)
    total, moment = np.tensordot(powers[:2], np.where(seen, frames, 0).astype(float), 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        slope = np.where(count > 1, count * moment - lag * total, np.nan)
        slope /= count * lag_squared - lag**2
        return np.stack([slope, (total - slope * lag) / count - slope * middle])


def late_growth(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """The gain in the bright share of each pixel's neighbourhood, between two scaled images.

    Bright means nearer the neighbourhood's greatest value than its least, so a stain that
    brightens within its borders scores 0, and a leak that spreads scores above it.
    """
    window = np.ones((earlier.shape[1] // 16 * 2 + 1,) * 2, np.uint8)
    seen = np.isfinite(earlier + later)

    def bright(image: np.ndarray) -> np.ndarray:
        smooth = cv2.medianBlur(np.where(seen, image, 0).astype(np.float32), 5)
        high, low = (
            cv2.dilate(smooth, window),
            cv2.erode(np.where(seen, smooth, smooth.max()), window),
        )
        return (smooth > np.maximum((high + low) / 2, low + MIN_CONTRAST)).astype(np.float32)

    return np.where(seen, cv2.blur(bright(later) - bright(earlier), window.shape), np.nan)


def training_pixels(maps: np.ndarray, lesion: np.ndarray) -> np.ndarray:
    """Where to train: every lesion pixel that has features, and a lattice of about as many others.

    An eye with a small lesion, or none, still gives one background pixel in 256.

    Parameters
    ----------
    maps : array (F, H, W)
        From `features`.
    lesion : bool array (H, W)

    Returns
    -------
    chosen : bool array (H, W)
    """
    usable = np.isfinite(maps).any(axis=0)
    chosen, outside = usable & lesion, usable & ~lesion
    spacing = int(np.clip(np.round(np.sqrt(outside.sum() / max(chosen.sum(), 1))), 1, 16))
    chosen[::spacing, ::spacing] = usable[::spacing, ::spacing]
    return chosen


def look_alikes(
    frames: np.ndarray, times: np.ndarray, lesion: np.ndarray, bounds: Sequence[float], growth: bool
) -> np.ndarray:
    """(N, F) features of the hundredth of the background that is brightest in the last two phases.

    An even lattice all but misses the disc, and a model that has not seen it outlines it. The
    lesion is cut out first, since it raises the scale: in a clear eye the disc scores brighter.

    Parameters
    ----------
    frames, times, bounds, growth
        As for `features`.
    lesion : bool array (H, W)
    """
    halo = np.ones((lesion.shape[1] // 50 * 2 + 1,) * 2, np.uint8)
    clear = np.where(cv2.dilate(lesion.astype(np.uint8), halo), np.float32(np.nan), frames)
    maps = features(clear, times, bounds, growth)
    late = mean_present(maps[len(bounds) - 1 : len(bounds) + 1])
    seen = late[np.isfinite(late)]
    return maps[:, late > (np.percentile(seen, 99) if len(seen) else np.inf)].T


def region_curve(frames: np.ndarray, region: np.ndarray) -> np.ndarray:
    """The (T,) mean of an (H, W) region in each frame; NaN in one that misses a tenth of it."""
    values = frames[:, region].astype(np.float64)
    covered = np.isfinite(values).sum(axis=1) >= MIN_COVERED * region.sum()
    return np.where(covered, mean_present(values.T), np.nan)


def mean_present(values: np.ndarray) -> np.ndarray:
    """The mean along the first axis of the values that are not NaN."""
    seen = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return values.sum(axis=0, where=seen) / seen.sum(axis=0, dtype=values.dtype)


def _rate(frames: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The mean change per second, from the first to the last frame that covers each pixel."""
    ends = np.full((2, 2, *frames.shape[1:]), np.nan, np.float32)
    for (value, time), way in zip(ends, (-1, 1), strict=True):
        for frame, when in zip(frames[::way], times[::way], strict=True):
            seen = np.isfinite(frame)
            np.copyto(value, frame, where=seen)
            time[seen] = when
    change, span = ends[1] - ends[0]
    with np.errstate(invalid="ignore"):
        return change / span
