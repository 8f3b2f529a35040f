"""What the columns of measurements.csv mean."""

from retinaflow.framework.dictionary import Dictionary, Entry

DICTIONARY = Dictionary(
    [
        Entry(
            "area_mm2",
            "Leak area",
            "mm²",
            "Of the outline. It needs `fov_mm`, and is 0 where nothing leaks.",
            "main",
        ),
        Entry("area_px", "Leak area in pixels", "px", "Of the outline, in the input's pixels."),
        Entry(
            "leakage_speed",
            "Leakage speed",
            "grey levels/s",
            "The mean slope of brightness (0 to 255) against time, inside the outline.",
            "main",
        ),
        Entry(
            "mean_severity",
            "Mean severity",
            "",
            "Inside the outline, from 0 to 1: how much its pixels are like the training lesions'.",
            "standard",
        ),
        Entry("frames", "Frames", "", "The sample's rows in the sheet.", "technical"),
        Entry("registered", "Frames registered", "", "The others are left out.", "technical"),
        Entry(
            "least_agreement",
            "Least agreement",
            "",
            "The share of blocks that confirm the transform, in the worst registered frame.",
            "technical",
        ),
        Entry("reference_s", "Reference frame", "s", "Its time since the injection.", "technical"),
        Entry("width", "Width", "px", "Of the reference frame.", "technical"),
        Entry("height", "Height", "px", "Of the reference frame.", "technical"),
        Entry("pixel_mm", "Pixel size", "mm", "`fov_mm` over the width.", "technical"),
        Entry(
            "late_brightness",
            "Late brightness",
            "",
            "The retina's least brightness in the last two phases, over its greatest before.",
            "technical",
        ),
        Entry("baseline", "Baseline", "", "The earlier visit, from the sheet.", "technical"),
    ]
)
