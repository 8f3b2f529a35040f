"""The tissues that the network tells apart."""

from enum import IntEnum


class Tissue(IntEnum):
    """From the vitreous down. `OTHER` has no place in that order."""

    VITREOUS = 0  # and any other part of the picture that shows nothing
    RNFL = 1
    GCL_AND_IPL = 2
    INL = 3
    OPL = 4
    ONL = 5  # down to the ellipsoid zone
    PHOTORECEPTORS = 6
    SUBRETINAL_FLUID = 7
    SUBRETINAL_MATERIAL = 8
    RPE = 9
    UNDER_RPE = 10  # between a lifted RPE and Bruch's membrane
    CHOROID = 11  # and all below it
    OTHER = 12  # the optic disc, or anything else that is not an upright retina
