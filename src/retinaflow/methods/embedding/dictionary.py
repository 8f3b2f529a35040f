"""What the columns of measurements.csv mean."""

from retinaflow.framework.dictionary import Dictionary, Entry

DICTIONARY = Dictionary(
    [Entry("pictures", "Pictures", "", "How many B-scans or layers the network saw.", "technical")]
)
