"""The columns of measurements.csv."""

from retinaflow.framework.dictionary import Dictionary, Entry, Term

_SIDES = ("superior", "nasal", "inferior", "temporal")

DICTIONARY = Dictionary(
    [
        Entry(
            "{layer}_vessel_density_pct",
            "Vessel density, whole scan ({layer})",
            "%",
            "The share that vessels cover: AngioVue's vessel density, AngioPlex's perfusion "
            "density, and OCTAVA's vessel area density.",
            "main",
        ),
        Entry(
            "{layer}_{region}_vessel_density_pct",
            "Vessel density, {region} ({layer})",
            "%",
            "The share that vessels cover.",
            "standard",
        ),
        Entry(
            "{layer}_skeleton_density_per_{length}",
            "Skeleton density, whole scan ({layer})",
            "per {length}",
            "The length of the vessels' centre lines over the area: AngioPlex's vessel density, "
            "also called vessel length density.",
            "standard",
        ),
        Entry(
            "{layer}_zone_area_{area}",
            "FAZ area ({layer})",
            "{area}",
            "Of the foveal avascular zone.",
            "main",
        ),
        Entry(
            "{layer}_zone_perimeter_{length}",
            "FAZ perimeter ({layer})",
            "{length}",
            "The length of the zone's edge.",
            "standard",
        ),
        Entry(
            "{layer}_zone_acircularity",
            "FAZ acircularity index ({layer})",
            "",
            "The perimeter over that of a disc of the same area, so 1 or more.",
            "standard",
        ),
        Entry(
            "{layer}_fd300_pct",
            "FD-300 ({layer})",
            "%",
            "Vessel density in a ring 300 µm wide round the zone.",
            "main",
        ),
        Entry(
            "{layer}_nonperfused_area_{area}",
            "Non-perfused area outside the FAZ ({layer})",
            "{area}",
            "Of the spaces of 0.01 mm² or more in which a disc 85 µm wide has room between the "
            "vessels. What is not read is taken to have as much as the rest.",
            "main",
        ),
        Entry(
            "{layer}_fractal_dimension",
            "Fractal dimension ({layer})",
            "",
            "Of the centre lines, by counting boxes of 30 to 650 µm.",
            "standard",
        ),
        Entry(
            "{layer}_branch_points_per_{length}",
            "Branch point density ({layer})",
            "per {length}",
            "Forks and crossings over the length of the centre lines, as in OCTAVA.",
            "standard",
        ),
        Entry(
            "{layer}_calibre_{small_length}",
            "Calibre of large vessels ({layer})",
            "{small_length}",
            "Their mean width at half their height, which includes the blur of the beam. Large "
            "vessels are the layer's most prominent: arterioles and venules, where it has them.",
            "standard",
        ),
        Entry(
            "{layer}_tortuosity",
            "Tortuosity of large vessels ({layer})",
            "",
            "Arc length over chord length, each summed over segments of 100 µm or more.",
            "standard",
        ),
        Entry(
            "{layer}_flow_deficits_pct",
            "Flow deficits, whole scan ({layer})",
            "%",
            "The share of the choriocapillaris whose flow is two standard deviations below the "
            "usual, in patches over 24 µm across.",
            "main",
        ),
        Entry(
            "{layer}_{region}_flow_deficits_pct",
            "Flow deficits, {region} ({layer})",
            "%",
            "The share of the choriocapillaris that they cover.",
            "standard",
        ),
        Entry(
            "{layer}_flow_deficit_size_{small_area}",
            "Mean size of flow deficits ({layer})",
            "{small_area}",
            "Their area over their number.",
            "standard",
        ),
        Entry(
            "{layer}_flow_deficits_per_{area}",
            "Number of flow deficits ({layer})",
            "per {area}",
            "Over the area that is read.",
        ),
        Entry(
            "{layer}_avascular_area_{area}",
            "Total avascular area ({layer})",
            "{area}",
            "The non-perfused area and the zone. It is given even if the zone has no edge.",
        ),
        Entry(
            "{layer}_zone_circularity",
            "FAZ circularity ({layer})",
            "",
            "4π area / perimeter², which is 1 for a disc, as in AngioPlex.",
        ),
        Entry(
            "{layer}_{sector}_vessel_density_pct",
            "Vessel density, {sector} ({layer})",
            "%",
            "In a sector of the ETDRS grid.",
        ),
        Entry(
            "{layer}_{region}_skeleton_density_per_mm",
            "Skeleton density, {region} ({layer})",
            "per mm",
            "The length of the centre lines over the area.",
        ),
        Entry(
            "{layer}_{sector}_skeleton_density_per_mm",
            "Skeleton density, {sector} ({layer})",
            "per mm",
            "In a sector of the ETDRS grid.",
        ),
        Entry(
            "{layer}_{sector}_flow_deficits_pct",
            "Flow deficits, {sector} ({layer})",
            "%",
            "In a sector of the ETDRS grid.",
        ),
        Entry(
            "{layer}_{width}_ring{ring}_vessel_density",
            "Vessel density, ring {ring} of {width} ({layer})",
            "",
            "The share of one of the classifier's rings that vessels cover, from 0 to 1. Rings "
            "count from the centre. A width such as 75px is in 1024ths of the image's width.",
        ),
        Entry(
            "{layer}_{width}_ring{ring}_skeleton_density_per_{length}",
            "Skeleton density, ring {ring} of {width} ({layer})",
            "per {length}",
            "The length of the centre lines over the ring's area.",
        ),
        Entry(
            "{layer}_{width}_ring{ring}_p{percent}",
            "Percentile {percent}, ring {ring} of {width} ({layer})",
            "grey levels",
            "Of the ring's pixels, on a scale of 8 bits.",
        ),
        Entry("fovea_x", "Fovea's column", "px", "From 0 at the input's left.", "technical"),
        Entry("fovea_y", "Fovea's row", "px", "From 0 at the input's top.", "technical"),
        Entry(
            "fovea_offset_{length}",
            "Fovea's offset",
            "{length}",
            "Its distance from the image's middle.",
            "technical",
        ),
        Entry(
            "magnification",
            "Magnification",
            "",
            "What the device's lengths were multiplied by for this eye's axial length.",
            "technical",
        ),
    ],
    {
        "region": {
            "centre": Term("fovea", "the ETDRS grid's central disc, 1 mm across"),
            "inner": Term("parafovea", "the ETDRS grid's inner ring, 1 to 3 mm across"),
            "outer": Term("perifovea", "the ETDRS grid's outer ring, 3 to 6 mm across"),
        },
        "sector": {f"{r}_{side}": f"{r} {side}" for r in ("inner", "outer") for side in _SIDES},
        "length": {"mm": "mm", "px": "px"},
        "area": {"mm2": "mm²", "px2": "px²"},
        "small_length": {"um": "µm", "px": "px"},
        "small_area": {"um2": "µm²", "px2": "px²"},
    },
)
