"""The report's account of the standard measures: how they were made, in words and on some eyes."""

from retinaflow.framework.axial_length import magnification_of
from retinaflow.methods.octa_rings.extractors import RingFeatures
from retinaflow.methods.octa_rings.measuring import trace_and_measure
from retinaflow.methods.octa_rings.method import OctaRings
from retinaflow.methods.octa_rings.pictures import TRACING_KEY, traced
from retinaflow.report.blocks import Gallery, Section
from retinaflow.report.results import StudyResults

MOST_TRACED = 4  # eyes


def standard_text(results: StudyResults, rings: RingFeatures) -> str:
    slabs = {rings.slab(layer) for layer in results.study.layers}
    sentences = [f"En-face angiograms{results.layers_text} were resampled to 10 µm a pixel."]
    if "plexus" in slabs:
        sentences.append(
            "In each retinal plexus, large vessels were outlined at half their height, and "
            "capillaries were the pixels of perfused tissue that outranked their surroundings. "
            "That map was thinned to centre lines (Guo and Hall). The foveal avascular zone was "
            "outlined by dynamic programming. Non-perfused spaces were those of 0.01 mm² or more "
            "outside it that held a disc 85 µm wide."
        )
    if "choriocapillaris" in slabs:
        sentences.append(
            "Flow deficits were patches over 24 µm across whose log signal was two standard "
            "deviations below that of the image's perfused choriocapillaris."
        )
    sentences.append(
        "Pixels under blinks, motion lines, shadows and overlays were left out, and so was any "
        "region that lost over a third."
    )
    if rings.to_scale:
        samples = results.study.samples
        corrected = sum(magnification_of(sample) is not None for sample in samples)
        sentences.append("The ETDRS grid was centred on the fovea.")
        sentences.append(
            f"Lateral scale was corrected for axial length (Littmann and Bennett) in {corrected} "
            f"of {len(samples)} samples."
            if corrected
            else "Lateral scale was not corrected for axial length."
        )
    return " ".join(sentences)


def tracing_section(results: StudyResults, method: OctaRings) -> Section:
    """The maps are too large to keep for every eye, so these few are traced again."""
    first_of_label: dict[str, str] = {}
    for name in sorted(results.samples, key=results.alias):
        if results.details["rings"].array("placement", name) is not None:
            first_of_label.setdefault(results.samples[name].label, name)
    pictures = []
    for label, name in sorted(first_of_label.items())[:MOST_TRACED]:
        sample = results.inspected.sample(results.samples[name])
        for layer, found in trace_and_measure(sample, method.rings())[1].items():
            title = results.title(name, layer)
            pictures += [(f"{title}\n{label} {part}", picture) for part, picture in traced(found)]
    gallery = Gallery("tracing", f"The first eye of each label. {TRACING_KEY}", pictures, 208)
    return Section("Vessels and non-perfusion", [gallery] if pictures else [])
