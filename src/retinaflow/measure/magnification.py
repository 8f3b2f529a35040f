"""The lateral scale of a scan, corrected for the length of the eye.

A device scans an angle, and states millimetres for a model eye. In a longer eye the same angle
covers more retina. Depths are not affected.
"""

PRINCIPAL_POINT_MM = 1.82  # behind the cornea's apex
REFERENCE_LENGTH_MM = 23.95  # the model eye of Optovue's devices. That of Zeiss's Cirrus is 24.46


def magnification(axial_length_mm: float, reference_mm: float = REFERENCE_LENGTH_MM) -> float:
    """The true length on the retina of what the device states as 1 mm.

    Littmann's formula is t = p q s, with Bennett's q = 0.01306 (axial length - 1.82). The device's
    factor p is whatever makes t = s in its model eye, so the constant cancels.

    Parameters
    ----------
    axial_length_mm : float
        Of the eye, from the cornea to the retina.
    reference_mm : float
        The axial length that the device assumes.

    Returns
    -------
    factor : float
        Multiply lateral lengths by it, and areas by its square.

    References
    ----------
    Bennett, Rudnicka and Edgar, "Improvements on Littmann's method of determining the size of
    retinal features by fundus photography", Graefe's Archive (1994).
    """
    return (axial_length_mm - PRINCIPAL_POINT_MM) / (reference_mm - PRINCIPAL_POINT_MM)
