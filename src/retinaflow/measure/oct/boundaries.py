"""The twelve boundaries from the vitreous down, and their places in an array of lines."""

BOUNDARIES = (
    "ILM", "RNFL-GCL", "GCL-IPL", "IPL-INL", "INL-OPL", "OPL-ONL",
    "ONL-ELM", "ELM-MZ", "MZ-EZ", "EZ-OSL", "IZ-RPE", "BM",
)  # fmt: skip
ILM, RNFL_GCL, GCL_IPL, IPL_INL, INL_OPL, OPL_ONL = range(6)
ONL_ELM, ELM_MZ, MZ_EZ, EZ_OSL, IZ_RPE, BM = range(6, 12)

# The layer under each boundary but the last.
LAYERS = ("rnfl", "gcl", "ipl", "inl", "opl", "onl", "elm", "mz", "ez", "osl", "rpe")
