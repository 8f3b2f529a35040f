"""How many samples, eyes and patients a result rests on."""

from collections import Counter
from collections.abc import Iterable, Mapping

from retinaflow.grammar import counted

EYES_A_PATIENT = 2


def can_count_eyes(samples: Iterable[tuple[str, str]]) -> bool:
    """From each sample's patient and eye.

    A sample that states no eye counts as one. That is no longer plausible if it gives a patient a
    third, as when the samples are B-scans of one volume.
    """
    eyes: Counter[str] = Counter()
    for (patient, eye), count in Counter(samples).items():
        eyes[patient] += 1 if eye else count
    return all(count <= EYES_A_PATIENT for patient, count in eyes.items() if patient)


def counts_text(counts: Mapping[str, int], with_eyes: bool) -> str:
    """Such as "189 samples, 189 eyes, 188 patients", from counts that are named in the plural."""
    shown = (name for name in counts if with_eyes or name != "eyes")
    return ", ".join(counted(counts[name], name.removesuffix("s")) for name in shown)
