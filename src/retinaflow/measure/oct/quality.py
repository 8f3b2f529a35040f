"""Where a B-scan on the working grid shows a retina, and how well it bears out its boundaries."""

import numpy as np

from retinaflow.measure.oct.boundaries import BM, ILM, IZ_RPE, MZ_EZ
from retinaflow.measure.oct.filters import band_mean, blur, runs, shift_columns, smooth, window_mean

DOUBTFUL = 0.95  # a B-scan that scores less is flagged
NARROWEST = 12  # columns of retina that are worth tracing


def has_retina(image: np.ndarray, ilm: np.ndarray, rpe: np.ndarray) -> np.ndarray:
    """The columns in which the outline encloses a retina. Narrow shadows count as retina."""
    contrast = band_mean(image, ilm, rpe + 3) - band_mean(image, ilm - 25, ilm - 3)
    outer = blur(shift_columns(image, rpe - 30, 34), 1.5, 2)
    rpe_contrast = outer[24:].max(axis=0) - outer[:24].min(axis=0)
    present = (ilm > 4) & (rpe < len(image) - 5)
    # The optic disc is tissue without an RPE. A shadow looks the same, but is narrower.
    faint, disc = smooth(contrast, 1.5) < 0.1, (rpe_contrast < 0.17) | (rpe - ilm < 32)
    for absent, widest in ((faint, 16), (disc, 36)):
        for part in runs(absent):
            if part.stop - part.start > widest or part.start < 3 or part.stop > len(ilm) - 3:
                present[part] = False
    for part in runs(present):
        present[part] = part.stop - part.start >= NARROWEST
    return present & (present.mean() > 0.15)


def support(image: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """The columns in which the picture around the ILM and the RPE looks as it should."""
    ilm, ez, rpe, bm = lines[[ILM, MZ_EZ, IZ_RPE, BM]]
    soft = blur(image, 0.7, 1.5)
    vitreous, surface = band_mean(soft, ilm - 9, ilm - 2), band_mean(soft, ilm + 1, ilm + 8)
    outer = np.maximum(band_mean(soft, ez, ez + 5), band_mean(soft, rpe, rpe + 6))
    bands = window_mean(soft, -3, 3)
    rows = np.arange(len(image))[:, None]
    brightest_above = np.where(rows < ilm - 6, bands, 0).max(axis=0)
    brightest_below = np.where(rows > bm + 6, bands, 0).max(axis=0)
    nuclear = shift_columns(bands, ez - 22, 18).min(axis=0)
    noise = 1.5 * float(np.median(np.abs(np.diff(shift_columns(soft, ilm - 24, 20)[::4], axis=0))))
    supported = (
        (surface - vitreous > max(0.2, 2.5 * noise))
        & (outer - nuclear > max(0.2, 2.5 * noise))
        & (brightest_above < surface)
        & (brightest_below < outer + 0.05)
        & (np.abs(bm - smooth(bm, 6)) < 2)
        & (bm - ez < 42)  # under a high detachment, BM is a guess
        & (ez - ilm > 20)
        & (bm < len(image) - 4)
    )
    for part in runs(~supported):  # the shadow of a vessel casts no doubt
        supported[part] = part.stop - part.start <= 4
    return supported


def frayed_ends(supported: np.ndarray) -> np.ndarray:
    """Up to a millimetre at either end where support gives out, as on the way into the disc."""
    frayed = np.zeros_like(supported)
    for end, marks in ((supported, frayed), (supported[::-1], frayed[::-1])):
        lead = np.cumsum(np.where(end[: min(40, len(end) // 3)], -1, 2))
        if lead.max() > 0:
            marks[: lead.argmax() + 1] = True
    return frayed
