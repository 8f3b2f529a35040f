"""The size of a voxel."""

from typing import NamedTuple


class Spacing(NamedTuple):
    """Micrometres between rows, columns and B-scans; None where unknown."""

    axial_um: float | None = None
    lateral_um: float | None = None
    bscan_um: float | None = None


UNKNOWN = Spacing()
PLAUSIBLE_UM = ((0.5, 20.0), (0.5, 200.0), (0.5, 3000.0))  # least and greatest, for each axis
