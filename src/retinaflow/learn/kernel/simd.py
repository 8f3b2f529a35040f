"""What it takes for numba to turn the hot loops of the kernel search into vector instructions.

Those loops also run from zero over slices: an index that might be negative is never vectorised.
"""

from typing import Any

import numpy as np
from numba import float64, njit
from numba.extending import intrinsic

compiled = njit(cache=True, fastmath=True, error_model="numpy")

# For functions that only compiled code calls, and that allocate nothing: slices then cost nothing.
helper = njit(  # type: ignore[call-overload]
    fastmath=True, error_model="numpy", no_cpython_wrapper=True, _nrt=False
)


@intrinsic
def _maxnum(_: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        greater = builder.fcmp_ordered(">", *arguments, flags=["fast"])
        return builder.select(greater, *arguments, flags=["fast"])

    return float64(float64, float64), generate


@helper
def larger(a: float, b: float) -> float:
    """`max` of two finite numbers. A running maximum vectorises with this, and not with `max`."""
    return _maxnum(a, b)  # type: ignore[call-arg]


@helper
def tagged(value: float, index: int, mask: int) -> float:
    """`value` with `index` in its last bits, so that a running maximum is also an argmax."""
    return np.int64(np.float64(value).view(np.int64) & ~mask | index).view(np.float64)


@helper
def tag_of(value: float, mask: int) -> np.int64:
    return np.float64(value).view(np.int64) & mask


@helper
def decay(x: float) -> float:
    """exp(−x) for x ≥ 0, to rounding. It stops at exp(−60), far from the slow subnormal numbers."""
    x = min(x, 60.0)
    halvings = np.int32(x * 1.4426950408889634 + 0.5)
    rest = halvings * 0.6931471805599453 - x
    series = 1.0
    for term in range(12, 0, -1):
        series = 1.0 + series * (rest * (1.0 / term))
    return series * np.int64((1023 - halvings) << 52).view(np.float64)
