"""Which pixels BRIEF compares, and by how much they must differ.

Planning reads this module, so it imports no numerical library.
"""

from collections.abc import Sequence
from itertools import product
from random import Random

Pairs = Sequence[Sequence[Sequence[int]]]  # (pair, first or second pixel, row or column)

SIGMAS = 3.0
# On 8-bit OCTA this blur puts 3σ near 5 grey levels, the size of threshold that the paper reports.
NOISE_BLUR_PX = 0.35


def brief_pairs(size: int, count: int, seed: int) -> Pairs:
    """Different pairs of pixels, uniform over a square patch.

    Parameters
    ----------
    size : int
        The patch's side, in pixels.
    count : int
        The number of pairs, and so of bits in a code.
    seed : int
        The same three numbers give the same pairs on every machine.

    Returns
    -------
    pairs : nested lists (count, 2, 2)
        The row and column of each pair's two pixels, from the patch's top left.

    References
    ----------
    Calonder et al., "BRIEF: Binary Robust Independent Elementary Features", ECCV 2010.
    """
    if count > size**2 * (size**2 - 1) // 2:
        raise ValueError(f"a patch of {size} × {size} pixels does not hold {count} pairs")
    random, pixels = Random(f"{seed} {size} {count}"), list(product(range(size), repeat=2))
    pairs: dict[frozenset, list[list[int]]] = {}
    while len(pairs) < count:
        pair = random.sample(pixels, 2)
        pairs[frozenset(pair)] = [list(pixel) for pixel in pair]
    return list(pairs.values())
