"""What a thumbnail tells: the kind of picture, its polarity, and which way up a B-scan is.

Every function takes (H, W) of uint8, without its frame.
"""

from functools import cached_property

import cv2
import numpy as np

from retinaflow.measure.exports.choices import Kind

LAYERED = 0.3  # the least `layering` of a B-scan
CLEARLY_LAYERED = 0.43  # more than any other picture's
SPECKLED = 0.24  # the least `speckle` of an OCTA picture
NOISE = 0.66  # more `speckle` than capillaries give
EVEN = 0.665  # the median of `differences` over their mean: 0.85 in noise, less among vessels
SMOOTH = 0.09  # detail over contrast, which even an OCTA picture out of focus exceeds
GRAIN = 0.04  # the usual detail over the usual level, which is about 0.2 in OCTA
FLAT_CORNER = 0.15  # of the detail in the middle, where a round field leaves a corner empty
SURROUND_CONTRAST = 8  # levels between a field and its surround
LIT = 40  # the least usual level of an angiogram whose ground can be judged
PALE = 170  # a level that the unlit parts of an angiogram reach only in a negative
WHITE_SLAB = 215  # the usual level of the negative of a slab with little flow
BLANK = 2.0  # the standard deviation of a thumbnail that shows nothing


def thumbnail(grey: np.ndarray, height: int, width: int) -> np.ndarray:
    """As float32. Halving first gives nearly the same means several times faster."""
    while grey.shape[0] >= 2 * height and grey.shape[1] >= 2 * width:
        even = grey[: grey.shape[0] // 2 * 2, : grey.shape[1] // 2 * 2]
        grey = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32)


def quantile(values: np.ndarray, share: float) -> float:
    """The nearest of the values themselves, at a tenth of the cost of `np.quantile`."""
    rank = round(share * (values.size - 1))
    if values.dtype == np.uint8:
        return float(np.searchsorted(np.bincount(values.ravel()).cumsum(), rank + 1))
    return float(np.partition(values, rank, axis=None)[rank])


class Appearance:
    """The traits of one picture, each worked out when it is first asked for."""

    def __init__(self, grey: np.ndarray) -> None:
        self.grey = grey
        self.aspect = grey.shape[1] / grey.shape[0]
        self.fine = thumbnail(grey, 152, 152)

    @cached_property
    def coarse(self) -> np.ndarray:
        return cv2.GaussianBlur(thumbnail(self.fine, 76, 76), (5, 5), 1.1)

    @cached_property
    def differences(self) -> np.ndarray:
        return cv2.absdiff(self.fine, cv2.blur(self.fine, (3, 3)))

    @cached_property
    def detail(self) -> np.ndarray:
        """(19, 19): how much each cell of the picture varies from one pixel to the next."""
        return thumbnail(self.differences, 19, 19)

    @cached_property
    def spread(self) -> float:
        return float(cv2.meanStdDev(self.fine)[1][0, 0])

    @cached_property
    def speckle(self) -> float:
        """The finest detail, as a share of all contrast. Capillaries make it high."""
        return float(self.detail.mean()) / max(self.spread, BLANK)

    @cached_property
    def round_field(self) -> bool:
        """Whether three corners or more are empty, as around a fundus camera's field."""
        details = np.sort(self.detail[::18, ::18], axis=None)
        is_flat = details[2] < FLAT_CORNER * quantile(self.detail[5:14, 5:14], 0.5)
        return bool(is_flat) and self.has_surround

    @cached_property
    def has_surround(self) -> bool:
        """Whether most of it differs from its corners. An empty slab with a lesion does not."""
        corner = quantile(self.coarse[1::73, 1::73], 0.5)
        return quantile(np.abs(self.coarse - corner), 0.6) > SURROUND_CONTRAST

    @cached_property
    def has_bare_ground(self) -> bool:
        """Whether detail is confined to vessels, with lit and smooth ground between them."""
        if self.speckle > SPECKLED or quantile(self.coarse, 0.5) < LIT:
            return False
        # Medians, so that one bright lesion in a dark slab does not decide.
        detail = quantile(self.detail, 0.5)
        contrast = quantile(self.coarse, 0.85) - quantile(self.coarse, 0.15)
        usual, mean = quantile(self.differences, 0.5), float(self.differences.mean())
        return detail < SMOOTH * contrast / 2 or usual < EVEN * min(mean, 1.15 * detail)

    @cached_property
    def lacks_grain(self) -> bool:
        """Whether its ground is too smooth for its level to be flow, which is always speckled."""
        level, usual = quantile(self.coarse, 0.5), quantile(self.differences, 0.5)
        if usual < EVEN * self.differences.mean():  # as among sharp vessels
            return level > LIT / 2 and usual < 1.8 * GRAIN * level
        return level > LIT / 2 and usual < GRAIN * level and self.speckle < SPECKLED

    @cached_property
    def layering(self) -> float:
        """From 1 where all edges run across the picture, through 0, to −1 where all run down."""
        # A device may sample depth so finely that a B-scan is tall, and its layers look steep.
        is_stretched = self.aspect < 1 and self.crossing > 1
        down = cv2.Sobel(self.coarse, cv2.CV_32F, 0, 1) * (1 if is_stretched else self.aspect)
        across = cv2.Sobel(self.coarse, cv2.CV_32F, 1, 0)
        energy = down * down + across * across
        # An edge counts for no more than a strong layer's, so that a rim or a line cannot decide.
        weight = 1 / (energy + quantile(energy[::2, ::2], 0.85) + 1)
        return float(
            ((down * down - across * across) * weight).sum() / (energy * weight + 1e-6).sum()
        )

    @cached_property
    def crossing(self) -> float:
        """In doublings, by how much the plainest columns vary more than the plainest rows.

        Every column of a B-scan crosses the retina, but some rows lie wholly above or below it.
        """
        columns, rows = (quantile(np.ptp(self.coarse, axis=axis), 0.1) + 1 for axis in (0, 1))
        return float(np.log2(columns / rows))

    @cached_property
    def vessel_skew(self) -> float:
        """Positive where thin things are brighter than their surroundings."""
        inner = self.fine[24:-24, 24:-24]  # within a round field
        thin = inner - cv2.blur(inner, (11, 11))
        squares = thin * thin
        return float((squares * thin).mean() / (squares.mean() + 1) ** 1.5)

    @property
    def is_empty(self) -> bool:
        """Blank, or nothing but noise. Whoever measures it can say better what is lacking."""
        return self.spread < BLANK or self.speckle > NOISE

    @property
    def is_clearly_layered(self) -> bool:
        """Across or down. Among capillaries, a few vessels that run down are not enough."""
        least = CLEARLY_LAYERED + (self.layering < 0) * max(self.speckle - SPECKLED, 0)
        return abs(self.layering) > least and self.layering * self.crossing > 0

    @property
    def is_smooth_where_bright(self) -> bool:
        """As in a negative. The choriocapillaris is bright with dark gaps too, but speckled."""
        level = cv2.blur(self.grey, (7, 7))
        roughness = cv2.blur(cv2.absdiff(self.grey, cv2.blur(self.grey, (3, 3))), (7, 7))
        brightest = level >= quantile(level, 0.98)
        return quantile(roughness[brightest], 0.5) < 0.75 * max(quantile(roughness, 0.9), 1)

    @property
    def may_be_bscan(self) -> bool:
        """A steep or swollen retina is no more layered than the stripes of an eye that moved."""
        if self.is_empty:
            return True
        if self.is_clearly_layered:
            return True
        # Layers suffice, since after a blink not every column crosses them.
        is_layered = self.layering > LAYERED or (self.layering > 0 and self.crossing > 1.5)
        return (
            is_layered and not self.round_field and (self.speckle < SPECKLED or self.crossing > 2.2)
        )

    def kind(self) -> Kind | None:
        """What it plainly is, if anything. A grey photograph cannot be told from an angiogram."""
        if self.is_empty:
            return None
        if self.is_clearly_layered:
            return "bscan"
        if self.may_be_bscan:
            return None
        if self.round_field or self.has_bare_ground or self.lacks_grain:
            return "angiogram"
        # Noise fills the corners of a dim angiogram, and a shadow may empty those of OCTA.
        is_dim_field = np.ptp(self.coarse[1::73, 1::73]) < BLANK and self.has_surround
        if is_dim_field:
            return "angiogram" if self.speckle < 0.7 * SPECKLED else None
        return "octa" if self.speckle > SPECKLED else None

    def is_inverted(self, kind: Kind) -> bool:
        """Whether signal is dark, and its absence bright."""
        if kind == "bscan":
            # The retina is where the edges are. Most of the rest is background.
            edges = cv2.morphologyEx(self.coarse, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
            background = self.coarse[edges <= quantile(edges, 0.5)]
            retina = self.coarse[edges >= quantile(edges, 0.85)]
            return quantile(background, 0.5) > quantile(retina, 0.5) + BLANK
        if kind == "octa":
            # Flow is speckled and its absence is smooth, in slabs without vessels too.
            if self.vessel_skew >= 0:
                return False
            levels = thumbnail(self.fine, 19, 19)
            usual, middle = quantile(levels, 0.5), levels[6:13, 6:13]
            if usual < WHITE_SLAB and usual - middle.min() > 2 * (middle.max() - usual):
                return False  # a bright grey curve smooths the flow too, but the fovea stays dark
            together = float(np.mean((levels - levels.mean()) * (self.detail - self.detail.mean())))
            falls_with_level = together < -0.25 * float(levels.std() * self.detail.std())
            return falls_with_level and (usual > WHITE_SLAB or self.is_smooth_where_bright)
        # Vessels are dark early and late too, but then the field or its surround is also dark.
        surround = quantile(self.coarse[::75, ::75], 0.5)
        looks_negative = self.vessel_skew < 0 or quantile(self.coarse, 0.25) > PALE
        return kind == "angiogram" and surround > PALE and looks_negative


def uprightness(bscan: np.ndarray) -> float:
    """Positive if the vitreous is above the retina in a white-on-black B-scan, else negative.

    Signal sets in at once at the retina's surface, and fades slowly through the choroid. This is
    the log of the ratio of the steepest rise to the steepest fall, in the usual column.
    """
    small = cv2.GaussianBlur(thumbnail(bscan, 128, 48), (3, 5), sigmaX=0.5, sigmaY=0.7)
    shown = small[small > 1]
    if not shown.size:
        return 0.0
    background, brightest = quantile(shown, 0.15), quantile(small.max(axis=0), 0.5)
    # The bright bands within the retina have steep edges of their own, which are cut off.
    tissue = np.clip(small, background, (background + brightest) / 2)
    steps = tissue[3:] - tissue[:-3]
    rise, fall = quantile(steps.max(axis=0), 0.5), -quantile(steps.min(axis=0), 0.5)
    return float(np.log((max(rise, 0) + 1) / (max(fall, 0) + 1)))
