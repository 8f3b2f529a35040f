"""The columns that oct_layers gives to measurements.csv."""

from collections.abc import Mapping

from retinaflow.framework.dictionary import Dictionary, Entry, Role, Term

RINGS = {"inner": "from 1 to 3 mm across", "outer": "from 3 to 6 mm across"}
SIDES = ("superior", "nasal", "inferior", "temporal")
LAYERS = {
    "rnfl": "RNFL",
    "gcl": "GCL",
    "ipl": "IPL",
    "inl": "INL",
    "opl": "OPL",
    "onl": "ONL",
    "elm": "ELM",
    "mz": "myoid zone",
    "ez": "ellipsoid zone",
    "osl": "outer segments",
    "rpe": "RPE",
}
SLABS = {
    "rnfl": Term("RNFL", "from the ILM to RNFL-GCL"),
    "gcl_and_ipl": Term("GCL+IPL", "from RNFL-GCL to IPL-INL"),
    "outer_retina": Term("outer retina", "from the top of the ELM to BM"),
}
STRUCTURES = {
    "retina": Term("retina", "from the ILM to BM"),
    "ez_to_bm": Term("EZ to BM", "from MZ-EZ to BM"),
    "rpe": Term("RPE to BM", "from IZ-RPE to BM"),
    "inl_to_onl": Term("INL to ONL", "from IPL-INL to the ELM"),
}
FIELDS: dict[str, Mapping[str, str | Term]] = {
    "length": {"um": "µm", "px": "px"},
    "size": {"mm3": "mm³", "mm2": "mm²", "px2": "px²"},
    "sector": {f"{ring}_{side}": f"{ring} {side}" for ring in RINGS for side in SIDES},
    "ring": {ring: Term(f"{ring} ring", span) for ring, span in RINGS.items()},
    "region": {"centre": "central subfield", "total": "6 mm circle"}
    | {ring: f"{ring} ring" for ring in RINGS}
    | {f"{ring}_{side}": f"{ring} {side}" for ring in RINGS for side in SIDES},
    "slab": SLABS,
    "lesion": {
        "drusen": "drusen",
        "detachment": "pigment epithelial detachment",
        "fluid": "intraretinal fluid",
        "subretinal_fluid": "subretinal fluid",
        "spots": "hyper-reflective spots",
    },
    "circle": {"1mm": "1 mm", "3mm": "3 mm", "6mm": "6 mm"},
    "structure": STRUCTURES,
    "statistic": {"mean": "mean", "p70": "70th percentile", "p99": "99th percentile", "sd": "SD"},
    "layer": LAYERS,
    "boundary": {"ilm": "ILM", "opl_onl": "OPL-ONL", "mz_ez": "MZ-EZ", "iz_rpe": "IZ-RPE"},
}

# fmt: off
COLUMNS: dict[Role, list[tuple[str, str, str, str]]] = {
    "main": [
        ("etdrs_centre_um", "Central subfield thickness", "µm",
         "Mean from the ILM to BM in the ETDRS grid's 1 mm circle."),
        ("etdrs_total_volume_mm3", "Macular volume", "mm³",
         "From the ILM to BM in the grid's 6 mm circle."),
        ("centre_point_{length}", "Centre point thickness", "{length}",
         "From the ILM to BM at the fovea of a line scan."),
        ("drusen_{size}", "Drusen", "{size}",
         "Volume in the whole scan, or mean area in a B-scan."),
        ("fluid_{size}", "Intraretinal fluid", "{size}",
         "Volume in the whole scan, or mean area in a B-scan."),
    ],
    "standard": [
        ("centre_line_{length}", "Central 1 mm thickness", "{length}",
         "Mean from the ILM to BM along the 1 mm of a line scan around the fovea. It weighs the "
         "pit more than the central subfield does."),
        ("etdrs_{sector}_um", "Retinal thickness, {sector}", "µm",
         "Mean from the ILM to BM in an ETDRS sector."),
        ("{slab}_etdrs_{ring}_um", "{slab} thickness, {ring}", "µm",
         "Mean in a ring of the ETDRS grid."),
        ("retina_mean_{length}", "Retinal thickness, whole scan", "{length}",
         "Mean from the ILM to BM."),
        ("{slab}_mean_{length}", "{slab} thickness, whole scan", "{length}",
         "Mean where both boundaries are trusted."),
        ("{lesion}_{size}", "{lesion}", "{size}",
         "Volume in the whole scan, or mean area in a B-scan."),
        ("{lesion}_within_3mm_mm3", "{lesion} within 3 mm", "mm³",
         "Volume in the circle of that diameter around the fovea."),
        ("drusen_area_within_3mm_mm2", "Drusen area within 3 mm", "mm²",
         "Seen from the front, in the circle of that diameter around the fovea."),
    ],
    "further": [
        ("etdrs_{region}_um", "Retinal thickness, {region}", "µm",
         "Mean from the ILM to BM in a part of the ETDRS grid."),
        ("etdrs_{region}_volume_mm3", "Retinal volume, {region}", "mm³",
         "That mean times the region's area."),
        ("{slab}_etdrs_{region}_um", "{slab} thickness, {region}", "µm",
         "Mean in a part of the ETDRS grid."),
        ("{slab}_etdrs_{region}_volume_mm3", "{slab} volume, {region}", "mm³",
         "That mean times the region's area."),
        ("{lesion}_within_{circle}_mm3", "{lesion} within {circle}", "mm³",
         "Volume in the circle of that diameter around the fovea."),
        ("drusen_area_within_{circle}_mm2", "Drusen area within {circle}", "mm²",
         "Seen from the front, in the circle of that diameter around the fovea."),
        ("{structure}_{statistic}_{length}", "{structure}, {statistic} of thickness", "{length}",
         "Over the whole scan, with any lesion between the boundaries."),
        ("{layer}_mean_{length}", "{layer} thickness, whole scan", "{length}",
         "Mean where both boundaries are trusted."),
        ("{layer}_reflectivity", "{layer} reflectivity", "",
         "Brightness, from the background (0) through the plexiform layers (0.5) to the brightest "
         "layers (1)."),
        ("paper_drusen_{size}", "Drusen by the paper's rule", "{size}",
         "ELM-to-BM thickness above its straight-line fit, where the RPE is lifted and passes "
         "drusen_ratio. It misses bright drusen."),
        ("{boundary}_curviness", "{boundary} curviness", "",
         "The paper's algorithm 1, averaged over B-scans."),
        ("{boundary}_roughness", "{boundary} roughness", "",
         "Mean height of ripples shorter than half a millimetre, in rows of 3.9 µm."),
        ("mz_ez_peaks", "Peaks of MZ-EZ", "",
         "Those of half the curviness's delta, in a B-scan."),
        ("photoreceptor_unevenness", "Unevenness of the photoreceptors", "",
         "Mean departure of their brightness from that of the same depth near by."),
        ("rpe_unevenness", "Unevenness of the RPE", "",
         "Mean departure of its brightness from that of the same depth near by."),
        ("unevenness_p95", "Unevenness, 95th percentile", "",
         "Of both together, over the columns."),
        ("ez_contrast_above", "Contrast above the ellipsoid zone", "",
         "Its reflectivity less that of the darkest row above it."),
        ("ez_contrast_below", "Contrast under the ellipsoid zone", "",
         "Its reflectivity less that of the darkest row under it."),
        ("bm_contrast", "Contrast at BM", "",
         "The reflectivity just above BM less that just under it."),
        ("choroid_transmission", "Transmission to the choroid", "",
         "The choroid's reflectivity over the RPE's."),
        ("choroid_transmission_sd", "Transmission to the choroid, SD", "",
         "Of that ratio, over the columns."),
    ],
    "technical": [
        ("bscans", "B-scans", "", "How many the scan has."),
        ("quality", "Quality", "",
         "The share of the retina in which the ILM, IZ-RPE and BM are trusted."),
        ("axial_um", "Axial spacing", "µm", "Between rows."),
        ("lateral_um", "Lateral spacing", "µm", "Between columns, after any magnification."),
        ("bscan_um", "Spacing of B-scans", "µm", "After any magnification."),
        ("magnification", "Magnification", "",
         "The factor by which axial_length_mm corrected the lateral scale."),
        ("fovea", "Fovea", "",
         "What was taken for it: the pit, a point placed in review, a raster's middle, or none."),
    ],
}
# fmt: on

DICTIONARY = Dictionary(
    [Entry(*column, role) for role, columns in COLUMNS.items() for column in columns], FIELDS
)
