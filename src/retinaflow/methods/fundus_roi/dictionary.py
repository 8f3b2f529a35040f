"""What the columns of measurements.csv mean."""

from retinaflow.framework.dictionary import Dictionary, Entry, Term

_INTENSITY = {
    "mean": Term("mean", "the mean of the values"),
    "median": Term("median", "the median of the values"),
    "max": Term("maximum", "the greatest value"),
    "min": Term("minimum", "the least value"),
    "sd": Term("SD", "the standard deviation of the values, over n"),
    "range": Term("range", "the greatest value less the least"),
}
_TEXTURE = {
    "energy": Term("energy", "the sum of the squared shares"),
    "contrast": Term("contrast", "the mean squared difference between a pair's levels"),
    "correlation": Term("correlation", "between a pair's levels"),
    "variance": Term("variance", "that of the rows plus that of the columns"),
    "inverse_difference_moment": Term("inverse difference moment", "the mean of 1/(1 + (i − j)²)"),
    "sum_average": Term("sum average", "the mean of i + j, with levels from 1"),
    "sum_variance": Term("sum variance", "the variance of i + j"),
    "entropy": Term("entropy", "of the pairs, in bits"),
    "sum_entropy": Term("sum entropy", "of i + j, in bits"),
    "difference_variance": Term("difference variance", "the variance of the absolute i − j"),
    "difference_entropy": Term("difference entropy", "of the absolute i − j, in bits"),
    "information_correlation": Term("information correlation", "Haralick's second measure"),
    "maximal_correlation": Term("maximal correlation", "the root of Q's second eigenvalue"),
}
_PROFILE = {
    "variation": Term("variation", "the SD over the mean"),
    "rim_contrast": Term("rim contrast", "the share by which the edge is darker than the mean"),
    "doming": Term("doming", "the correlation of value with nearness to the centre"),
}

DICTIONARY = Dictionary(
    [
        Entry(
            "lesions",
            "Lesions",
            "",
            "The connected regions of the mask, however small. Empty without a mask.",
            "main",
        ),
        Entry("lesion_area_px", "Lesion area", "px", "Of all those regions together.", "main"),
        Entry(
            "{band}.{intensity}",
            "Lesion {intensity}, {band}",
            "grey levels",
            "In the file's units, averaged over the lesions that could be measured.",
        ),
        Entry(
            "{band}.{texture}",
            "Lesion {texture}, {band}",
            "",
            "Of the co-occurrence matrix of levels i and j, averaged over those lesions.",
        ),
        Entry(
            "{band}.{profile}",
            "Lesion {profile}, {band}",
            "",
            "Averaged over those lesions. Exposure does not change it.",
        ),
    ],
    {"intensity": _INTENSITY, "texture": _TEXTURE, "profile": _PROFILE},
)
