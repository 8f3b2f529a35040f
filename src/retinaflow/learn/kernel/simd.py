"""What it takes for numba to turn the hot loops of the kernel search into vector instructions.

Those loops also run from zero over slices: an index that might be negative is never vectorised.
"""

import numpy as np
from numba import float64, njit
from numba.extending import intrinsic, register_jitable

# No NaN, no infinity and no sign on zero: enough to vectorise a maximum, and no result rounds
# differently. The other fastmath flags reorder arithmetic. A function is optimised once by itself
# and again inside each caller, and fresh and cached code do not run the same copy.
FINITE = {"nnan", "ninf", "nsz"}

compiled = njit(cache=True, fastmath=FINITE, error_model="numpy")
helper = register_jitable(fastmath=FINITE, error_model="numpy")  # called by compiled code alone


@intrinsic
def _larger(context, a, b):  # type: ignore[no-untyped-def]
    def generate(context, builder, signature, pair):  # type: ignore[no-untyped-def]
        greater = builder.fcmp_ordered(">", *pair, flags=["fast"])
        return builder.select(greater, *pair, flags=["fast"])

    return float64(float64, float64), generate


@helper
def larger(a: float, b: float) -> float:
    """`max` of two finite numbers. A running maximum vectorises with this, and not with `max`."""
    return _larger(a, b)  # type: ignore[call-arg]


@helper
def tagged(value: float, index: int | np.int64, mask: np.int64) -> float:
    """`value` with `index` in the bits of `mask`, so that a running maximum is also an argmax."""
    return np.int64(np.float64(value).view(np.int64) & ~mask | index).view(np.float64)


@helper
def tag_of(value: float, mask: np.int64) -> np.int64:
    """The index that `tagged` put in `value`."""
    return np.float64(value).view(np.int64) & mask
