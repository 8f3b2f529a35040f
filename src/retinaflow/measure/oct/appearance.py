"""How the boundaries of one B-scan wave, and how its layers look.

Pictures come from `working_image`, in rows of 3.9 µm and columns of 12 µm. Lines hold the twelve
boundaries in those rows, with NaN where they are not known.
"""

import numpy as np

from retinaflow.measure.oct.boundaries import BM, ILM, IZ_RPE, LAYERS, MZ_EZ, OPL_ONL
from retinaflow.measure.oct.curviness import count_peaks, curviness
from retinaflow.measure.oct.filters import band_mean, blur, blur_known, percentile, shift_columns

CURVY = {"mz_ez": MZ_EZ, "opl_onl": OPL_ONL}
ROUGH = {"ilm": ILM, "opl_onl": OPL_ONL, "mz_ez": MZ_EZ, "iz_rpe": IZ_RPE}
RIPPLE_BLUR = 12  # columns; what this blur removes is shorter than about half a millimetre
OUTER_BANDS = (
    "photoreceptor_unevenness", "rpe_unevenness", "unevenness_p95", "ez_contrast_above",
    "ez_contrast_below", "bm_contrast", "choroid_transmission", "choroid_transmission_sd",
)  # fmt: skip

# Rows of a strip that is levelled on BM.
STRIP_ROWS, BM_ROW = 68, 28
PHOTORECEPTOR_ROWS, RPE_ROWS = slice(4, 18), slice(18, 30)
BRIGHT_ROWS = slice(10, 28)  # from the ellipsoid zone to BM
OVER_BM, UNDER_BM, CHOROID_ROWS = slice(22, 27), slice(30, 34), slice(32, None)
# Rows of a strip that is levelled on MZ-EZ.
EZ_STRIP_ROWS, EZ_ROW = 14, 4
OVER_EZ, IN_EZ, UNDER_EZ = slice(0, 4), slice(4, 8), slice(7, None)
EVEN_BLUR = 16  # columns over which an even band does not change
DIMMEST = 0.2  # keeps a division by the brightness of a shadow within bounds


def waviness(lines: np.ndarray, alpha: float, delta: float) -> dict[str, float]:
    """Measure the curviness and the short ripples of some boundaries.

    Parameters
    ----------
    lines : (12, columns) ndarray
        The boundaries.
    alpha, delta : float
        The constants of `curviness`, in rows.

    Returns
    -------
    dict
        `NAME_curviness`, `NAME_roughness` (in rows) and `mz_ez_peaks`.
    """
    values = {
        f"{name}_curviness": curviness(lines[boundary], lines[BM], alpha, delta)
        for name, boundary in CURVY.items()
    }
    ripples = lines[list(ROUGH.values())]
    for _ in range(2):  # the second pass removes what the first leaves of the globe's curve
        ripples = ripples - blur_known(ripples, 0, RIPPLE_BLUR)
    for name, ripple in zip(ROUGH, ripples, strict=True):
        values[f"{name}_roughness"] = _known_mean(np.abs(ripple))
    outer = lines[BM] - lines[MZ_EZ]
    outer = outer[np.isfinite(outer)]
    return values | {"mz_ez_peaks": count_peaks(outer, delta / 2) if len(outer) else np.nan}


def reflectivity(image: np.ndarray, lines: np.ndarray) -> dict[str, float]:
    """Measure each layer's brightness, where the background is 0 and the brightest layers are 1.

    Parameters
    ----------
    image : (rows, columns) ndarray of float32
        The B-scan.
    lines : (12, columns) ndarray
        Its boundaries.

    Returns
    -------
    dict
        `LAYER_reflectivity`, over the columns in which both of the layer's boundaries are known.
    """
    rows = np.nan_to_num(lines)
    means = np.where(
        np.isnan(np.diff(lines, axis=0)), np.nan, band_mean(image, rows[:-1], rows[1:])
    )
    return {
        f"{name}_reflectivity": _known_mean(mean) for name, mean in zip(LAYERS, means, strict=True)
    }


def outer_bands(image: np.ndarray, lines: np.ndarray) -> dict[str, float]:
    """Measure how distinct and how even the bands above BM are, and how much light passes them.

    Parameters
    ----------
    image : (rows, columns) ndarray of float32
        The B-scan.
    lines : (12, columns) ndarray
        Its boundaries.

    Returns
    -------
    dict
        The values of `OUTER_BANDS`, in the picture's grey scale or as ratios.
    """
    known = np.isfinite(lines[BM])
    image, (ez, bm) = np.ascontiguousarray(image[:, known]), lines[[MZ_EZ, BM]][:, known]
    flat = blur(shift_columns(image, blur(bm[None], 0, 8)[0] - BM_ROW, STRIP_ROWS), 0.8, 2.0)
    # Dividing by the bands' brightness takes the shadows of vessels out.
    bands = flat[: RPE_ROWS.stop] / np.maximum(flat[BRIGHT_ROWS].mean(axis=0), DIMMEST)
    unevenness = np.abs(bands - blur(bands, 0, EVEN_BLUR))
    by_column = unevenness[PHOTORECEPTOR_ROWS.start :].mean(axis=0)
    around_ez = blur(shift_columns(image, ez - EZ_ROW, EZ_STRIP_ROWS), 0.5, 4.0)
    peak = around_ez[IN_EZ].max(axis=0)
    rpe = flat[OVER_BM].mean(axis=0)
    choroid = flat[CHOROID_ROWS].mean(axis=0) / np.maximum(rpe, DIMMEST)
    return {
        "photoreceptor_unevenness": float(unevenness[PHOTORECEPTOR_ROWS].mean()),
        "rpe_unevenness": float(unevenness[RPE_ROWS].mean()),
        "unevenness_p95": percentile(by_column, 95),
        "ez_contrast_above": float(np.median(peak - around_ez[OVER_EZ].min(axis=0))),
        "ez_contrast_below": float(np.median(peak - around_ez[UNDER_EZ].min(axis=0))),
        "bm_contrast": float(np.median(rpe - flat[UNDER_BM].mean(axis=0))),
        "choroid_transmission": float(choroid.mean()),
        "choroid_transmission_sd": float(choroid.std()),
    }


def _known_mean(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(known.mean()) if len(known) else np.nan
