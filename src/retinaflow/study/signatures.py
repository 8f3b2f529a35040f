"""Knowing a picture again after it was saved in another format, depth, brightness or size."""

from collections.abc import Iterable
from functools import cache
from hashlib import shake_256

import cv2
import numpy as np

SIGNATURE_PX = 64
FEWEST_SIGNS = 256  # a signature with fewer says too little to be known by
SIMHASH_BITS = 768
# Saved models hold simhashes, so the signature, the directions and the bits must never change.
_DIRECTIONS_SEED = b"retinaflow simhash"
LEAST_AGREEMENT = 0.68  # the share of equal bits; other eyes agree on little more than half
_COMPARED_AT_ONCE = 512


def signature(grey: np.ndarray, order: int = 2) -> np.ndarray:
    """The signs of a thumbnail's detail: eyes share their outline, but not this.

    It is a derivative of that `order` both down and across, so level layers and frames leave no
    trace. The second gives the finest detail; the first is coarser, and survives harsher saving.
    """
    small = cv2.resize(grey, (SIGNATURE_PX, SIGNATURE_PX), interpolation=cv2.INTER_AREA)
    detail = cv2.Sobel(small, cv2.CV_32F, order, order, ksize=3)
    return (np.sign(detail) * (np.abs(detail) > 0.02 * small.std() + 1e-3)).astype(np.int8)


def simhash(grey: np.ndarray) -> str:
    """The side of each of 768 fixed random planes on which a picture's signature lies, in hex.

    Like signatures agree in most bits (Charikar, STOC 2002). The 96 bytes cannot give the picture
    back: they stand for 4,096 signs, which themselves hold no outline or brightness.
    It is empty for a picture with next to no detail.
    """
    signs = signature(grey, order=1)
    if np.count_nonzero(signs) < FEWEST_SIGNS:
        return ""
    return np.packbits(_directions() @ signs.ravel().astype(np.float32) > 0).tobytes().hex()


def best_agreement(simhashes: Iterable[str], known: Iterable[str]) -> np.ndarray:
    """For each simhash, the greatest share of its bits that one of `known` has too."""
    new, old = _bits(simhashes), _bits(known)
    best = np.zeros(len(new))
    for start in range(0, len(old), _COMPARED_AT_ONCE):
        products = new @ old[start : start + _COMPARED_AT_ONCE].T
        best = np.maximum(best, products.max(axis=1))
    return (1 + best / SIMHASH_BITS) / 2


def _bits(simhashes: Iterable[str]) -> np.ndarray:
    """(simhash, bit) as ±1, and 0 for an empty simhash."""
    rows = [_as_signs(bytes.fromhex(text)) if text else [0] * SIMHASH_BITS for text in simhashes]
    return np.array(rows, np.float32).reshape(-1, SIMHASH_BITS)


def _as_signs(content: bytes) -> np.ndarray:
    return 2 * np.unpackbits(np.frombuffer(content, np.uint8)).astype(np.float32) - 1


@cache
def _directions() -> np.ndarray:
    # A hash function's stream is the same for ever, which NumPy's generators do not promise.
    stream = shake_256(_DIRECTIONS_SEED).digest(SIMHASH_BITS * SIGNATURE_PX**2 // 8)
    return _as_signs(stream).reshape(SIMHASH_BITS, -1)
