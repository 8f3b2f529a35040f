"""What the columns of measurements.csv mean."""

from retinaflow.framework.dictionary import Dictionary, Entry

DICTIONARY = Dictionary(
    [
        Entry(
            "lesion_volume_mm3",
            "Lesion volume",
            "mm³",
            "The outlined area of every B-scan, times the distance between them.",
            "main",
        ),
        Entry(
            "lesion_area_{area}",
            "Lesion area in {area}",
            "{area}",
            "All that the model outlined. Of a volume, the mean over its B-scans.",
            "main",
        ),
        Entry(
            "lesion_count",
            "Lesions",
            "",
            "The separate parts of the outline. Of a volume, the sum over its B-scans.",
            "main",
        ),
        Entry(
            "traced_area_{area}",
            "Traced area in {area}",
            "{area}",
            "As the lesion area, of the tracing. Empty unless every picture is traced.",
            "further",
        ),
        Entry(
            "uncertainty",
            "Uncertainty",
            "",
            "From 0 to 1: of all that may be lesion, the share that could go either way. Of a "
            "volume, that of its least certain B-scan.",
            "technical",
        ),
        Entry("pictures", "Pictures", "", "B-scans, or 1 for a photograph.", "technical"),
        Entry("pictures_traced", "Traced pictures", "", "Those with a tracing.", "technical"),
    ],
    {"area": {"mm2": "mm²", "px": "px"}},
)
