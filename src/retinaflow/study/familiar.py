"""Which new samples a model has met in training, and so cannot be tested on."""

from collections.abc import Collection, Iterator

import pandas as pd

from retinaflow.grammar import counted
from retinaflow.study.samples import Flag, Sample
from retinaflow.study.signatures import LEAST_AGREEMENT, best_agreement

TALLIES = ["samples", "patients", "samples_left_out"]
OTHER_SOURCE = "other_source"  # the check
SHIFT_TEXT = (
    "As a whole, this sheet is unlike the model's own eyes, as from another device or clinic. Its "
    "probabilities and calls may be far off; `retinaflow recalibrate` fits them to labelled eyes"
)


def training_copies(
    pictures: pd.DataFrame, hashes: Collection[str], simhashes: Collection[str]
) -> set[str]:
    """The samples, of a table of `describe` rows, that hold a training picture in any form."""
    alike = best_agreement(pictures["simhash"], simhashes) >= LEAST_AGREEMENT
    return set(pictures.loc[pictures["hash"].isin(hashes) | alike, "sample"])


def familiar_flags(
    samples: pd.DataFrame, copies: Collection[str], patients: Collection[str]
) -> list[Flag]:
    """A flag for each sample that must not be scored.

    `samples` has sample, patient and group, which joins patients who share a picture. `copies` are
    the samples with a training picture, and `patients` those who may have trained the model.
    """
    copied, named = samples["sample"].isin(copies), samples["patient"].isin(patients)
    related = samples["group"].isin(samples.loc[copied | named, "group"]) & ~copied & ~named
    findings = [
        (copied, "in_training", "The model learnt from this picture"),
        (named, "same_patient", "The model may have learnt from this patient"),
        (related, "same_patient", "The model learnt from another picture of this patient"),
    ]
    return [
        Flag(sample, check, "warning", f"{message}: not scored")
        for found, check, message in findings
        for sample in samples.loc[found, "sample"]
    ]


def assumptions(
    samples: list[Sample], same_patients: bool | None, knows_copies: bool
) -> Iterator[str]:
    """What external metrics take on trust, where the model is used without its study."""
    if same_patients is None:
        yield (
            "These patients are assumed to be new to the model, which holds no ids and knows only "
            "its training pictures. Other scans of its training patients would flatter the metrics."
        )
    if unnamed := sum(not sample.patient for sample in samples):
        yield f"`patient` is empty for {counted(unnamed, 'sample')}, so each counts as a person."
    if not knows_copies:
        yield (
            "This model knows a training picture only by its exact pixels, so none is assumed to "
            "have been saved again. Run its study again for a model that knows such copies."
        )


def tallies(scored: pd.DataFrame, left_out: int) -> pd.DataFrame:
    """The rows of metrics.csv that say what the others rest on. `scored` has sample and group."""
    counts = [scored["sample"].nunique(), scored["group"].nunique(), left_out]
    return pd.DataFrame({"protocol": "external", "metric": TALLIES, "value": counts})


def tallies_text(metrics: pd.DataFrame) -> str:
    """The `tallies` among a table of metrics, as a sentence."""
    samples, patients, left_out = metrics.set_index("metric").loc[TALLIES, "value"].astype(int)
    text = f"External metrics, on {counted(samples, 'sample')} of {counted(patients, 'patient')}."
    if left_out:
        known = counted(left_out, "sample")
        text += f" They leave out {known} whose picture or patient was in training."
    return text
