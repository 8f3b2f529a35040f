"""Intensity and Haralick features of regions, from the pixels inside each region alone.

The definitions are those of Wang et al., "Drusen diagnosis comparison between hyper-spectral and
color retinal images" (2019), completed from Haralick et al. (1973). Entropies are in bits.
"""

import numpy as np
from numba import njit

from retinaflow.measure.fundus.regions import Regions

INTENSITY = ("mean", "median", "max", "min", "sd", "range")
TEXTURE = (
    "energy",
    "contrast",
    "correlation",
    "variance",
    "inverse_difference_moment",
    "sum_average",
    "sum_variance",
    "entropy",
    "sum_entropy",
    "difference_variance",
    "difference_entropy",
    "information_correlation",
    "maximal_correlation",
)
FEATURES = INTENSITY + TEXTURE
PROFILE = ("variation", "rim_contrast", "doming")

_DIRECTIONS = np.array([(0, 1), (1, -1), (1, 0), (1, 1)])  # 0°, 45°, 90° and 135°


def region_features(
    cube: np.ndarray, regions: Regions, levels: int = 8, distance: int = 1
) -> np.ndarray:
    """The `FEATURES` of each region in each band.

    Pairs count when both pixels are in the region, and texture is the mean over the directions
    that have a pair.

    Parameters
    ----------
    cube : array (H, W, bands)
    regions : Regions
    levels : int
        The range of a region's own values in a band is cut into this many equal steps.
    distance : int
        Between the two pixels of a pair, in pixels along each axis.

    Returns
    -------
    features : array (regions, bands, 19)
        Intensities are in the cube's units. A region without any pair has NaN for texture; one
        with a value that is not finite, for all.
    """
    partners = _neighbours(regions, _DIRECTIONS * distance)
    features = np.empty((len(regions), cube.shape[2], len(FEATURES)))
    for band in range(cube.shape[2]):
        values = cube[regions.rows, regions.columns, band].astype(float)
        features[:, band] = _band_features(values, partners, regions.bounds, levels)
    return features


def region_profiles(cube: np.ndarray, regions: Regions) -> np.ndarray:
    """The `PROFILE` of each region: features beyond the paper's, that exposure does not change.

    Parameters
    ----------
    cube : array (H, W, bands)
    regions : Regions

    Returns
    -------
    profiles : array (regions, bands, 3)
        The SD over the mean; the share by which the region's outermost pixels are darker than its
        mean; and the correlation of a pixel's value with its nearness to the region's centre.
    """
    owners = regions.owners

    def centred(values: np.ndarray) -> np.ndarray:
        return values - regions.mean(values)[owners]

    def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
        return np.divide(above, below, out=np.zeros(len(regions)), where=below != 0)

    rim = _neighbours(regions, np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])).min(axis=0) < 0
    nearness = -centred(centred(regions.rows) ** 2 + centred(regions.columns) ** 2)
    rim_share, nearness_sd = regions.mean(rim), np.sqrt(regions.mean(nearness**2))
    profiles = np.empty((len(regions), cube.shape[2], len(PROFILE)))
    for band in range(cube.shape[2]):
        values = cube[regions.rows, regions.columns, band].astype(float)
        values[np.isinf(values)] = np.nan
        level, excess = regions.mean(np.abs(values)), centred(values)
        sd = np.sqrt(regions.mean(excess**2))
        profiles[:, band, 0] = ratio(sd, level)
        profiles[:, band, 1] = ratio(-regions.mean(excess * rim), rim_share * level)
        profiles[:, band, 2] = ratio(regions.mean(excess * nearness), sd * nearness_sd)
    return profiles


def _neighbours(regions: Regions, steps: np.ndarray) -> np.ndarray:
    """For each step and pixel, the pixel of the same region that the step leads to, or -1."""
    places = (regions.rows << 32) + regions.columns
    return _search(places, regions.bounds, (steps[:, 0] << 32) + steps[:, 1])


@njit(cache=True)
def _search(places: np.ndarray, bounds: np.ndarray, steps: np.ndarray) -> np.ndarray:
    found = np.empty((len(steps), len(places)), np.int32)
    for region in range(len(bounds) - 1):
        start, stop = bounds[region], bounds[region + 1]
        inside = places[start:stop]
        for way, step in enumerate(steps):
            other, result = 0, found[way, start:stop]
            for pixel, place in enumerate(inside):
                while other < len(inside) - 1 and inside[other] < place + step:
                    other += 1
                result[pixel] = start + other if inside[other] == place + step else -1
    return found


@njit(cache=True, error_model="numpy")
def _band_features(
    values: np.ndarray, partners: np.ndarray, bounds: np.ndarray, levels: int
) -> np.ndarray:
    features = np.zeros((len(bounds) - 1, len(FEATURES)))
    grey = np.empty(len(values), np.uint8)
    counts = np.empty((levels, levels))
    margins, matrices = np.empty((3, 2 * levels)), np.empty((3, levels, levels))
    for region in range(len(features)):
        start, stop = bounds[region], bounds[region + 1]
        inside, row = values[start:stop], features[region]
        total, low, high = 0.0, np.inf, -np.inf
        for value in inside:
            total, low, high = total + value, min(low, value), max(high, value)
        if not np.isfinite(total):
            row[:] = np.nan
            continue
        mean, squares, span = total / len(inside), 0.0, high - low if high > low else 1.0
        for pixel in range(start, stop):
            squares += (values[pixel] - mean) ** 2
            grey[pixel] = min(int((values[pixel] - low) * levels / span), levels - 1)
        row[0], row[1], row[2], row[3] = mean, _median(inside), high, low
        row[4], row[5] = np.sqrt(squares / len(inside)), high - low

        texture, directions = row[len(INTENSITY) :], 0
        for way in range(len(partners)):
            counts[:] = 0
            pairs = 0
            for pixel in range(start, stop):
                if partners[way, pixel] >= 0:
                    counts[grey[pixel], grey[partners[way, pixel]]] += 1
                    pairs += 1
            if pairs:
                _add_texture(counts, pairs, texture, margins, matrices)
                directions += 1
        for feature in range(len(texture)):
            texture[feature] /= directions
    return features


@njit(cache=True)
def _median(values: np.ndarray) -> float:
    """By quickselect, which reorders `values`. Its partitions have no branch to mispredict."""
    start, stop, middle = 0, len(values), len(values) // 2
    while True:
        pivot = values[(start + stop) // 2]
        equal = _move_to_front(values, start, stop, pivot)
        if middle < equal:
            stop = equal
            continue
        start = _move_to_front(values, equal, stop, np.nextafter(pivot, np.inf))
        if middle < start:
            break
    below = values[0]
    for value in values[:middle]:
        below = max(below, value)
    return pivot if len(values) % 2 else (below + pivot) / 2


@njit(cache=True)
def _move_to_front(values: np.ndarray, start: int, stop: int, limit: float) -> int:
    """Gather the values under `limit` at `start`, and return where they end."""
    end = start
    for place in range(start, stop):
        value = values[place]
        values[place], values[end] = values[end], value
        end += value < limit
    return end


@njit(cache=True, error_model="numpy")
def _add_texture(
    p: np.ndarray, pairs: int, texture: np.ndarray, margins: np.ndarray, matrices: np.ndarray
) -> None:
    """Add one direction's `TEXTURE` to `texture`. Its counts become symmetric probabilities."""
    margins[:] = 0
    marginal, sums, differences = margins[0], margins[1], margins[2]
    energy = entropy = homogeneity = 0.0
    for i in range(len(p)):
        for j in range(i + 1):
            share = p[i, j] = p[j, i] = (p[i, j] + p[j, i]) / (2 * pairs)
            if share:
                both = share if i == j else 2 * share
                marginal[i] += both / 2
                marginal[j] += both / 2
                sums[i + j] += both
                differences[i - j] += both
                energy += both * share
                entropy -= both * np.log2(share)
                homogeneity += both / (1 + (i - j) ** 2)

    _, variance, marginal_entropy = _summary(marginal)
    sum_mean, sum_variance, sum_entropy = _summary(sums)
    difference_mean, difference_variance, difference_entropy = _summary(differences)
    contrast = difference_variance + difference_mean**2
    information = max(2 * marginal_entropy - entropy, 0.0)  # HXY2 - HXY
    texture[0] += energy
    texture[1] += contrast
    texture[2] += 1 - contrast / (2 * variance) if variance else 1.0
    texture[3] += 2 * variance  # of the rows plus that of the columns
    texture[4] += homogeneity
    texture[5] += sum_mean + 2  # levels count from 1
    texture[6] += sum_variance
    texture[7] += entropy
    texture[8] += sum_entropy
    texture[9] += difference_variance
    texture[10] += difference_entropy
    texture[11] += np.sqrt(1 - np.exp(-2 * information))
    texture[12] += _maximal_correlation(p, marginal, matrices)


@njit(cache=True)
def _summary(shares: np.ndarray) -> tuple[float, float, float]:
    """The mean, variance and entropy of a distribution over 0, 1, 2..."""
    mean = variance = entropy = 0.0
    for value in range(len(shares)):
        mean += value * shares[value]
    for value in range(len(shares)):
        if shares[value]:
            variance += (value - mean) ** 2 * shares[value]
            entropy -= shares[value] * np.log2(shares[value])
    return mean, variance, entropy


@njit(cache=True, error_model="numpy")
def _maximal_correlation(p: np.ndarray, marginal: np.ndarray, matrices: np.ndarray) -> float:
    """The root of the second eigenvalue of Haralick's Q, several times faster than by LAPACK.

    Q is similar to the square of p[i, j] / √(p[i] p[j]). Once the eigenvalue 1 is taken out of that
    matrix, squaring it again and again leaves only the eigenvector that is wanted.
    """
    q, power, square = matrices[0], matrices[1], matrices[2]
    size = len(p)
    for i in range(size):
        for j in range(i + 1):
            chance = marginal[i] * marginal[j]
            power[i, j] = power[j, i] = (p[i, j] - chance) / np.sqrt(chance) if chance else 0.0
    np.dot(power, power, q)
    purity, source = 0.0, q
    for _ in range(40):
        trace = 0.0
        for i in range(size):
            trace += source[i, i]
        if trace < 1e-24:
            return 0.0
        previous, purity, eigenvalue, scale = purity, 0.0, 0.0, 1 / trace
        for cell in range(size * size):
            value = power.flat[cell] = source.flat[cell] * scale
            purity += value * value
            eigenvalue += value * q.flat[cell]
        if purity > 1 - 1e-12 or purity - previous < 1e-15:
            break
        source = np.dot(power, power, square)
    return np.sqrt(eigenvalue)
