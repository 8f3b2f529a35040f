"""Batches of samples that are sized to their work, and stay as other samples come and go."""

from collections.abc import Iterable
from hashlib import blake2b
from math import log2

# A study is measured in about so many jobs, which keeps many cores busy to the end. But a job is
# not so short that starting it matters, nor so long that a failure loses much.
JOBS_A_STUDY = 32
LEAST_SECONDS, MOST_SECONDS = 2, 64


def job_seconds(study_seconds: float) -> int:
    """A power of two, so that it seldom changes as a study grows."""
    wanted = min(max(study_seconds / JOBS_A_STUDY, LEAST_SECONDS), MOST_SECONDS)
    return 2 ** int(log2(wanted))


def stable_batches(samples: Iterable[str], size: int) -> dict[str, list[str]]:
    """Halve the samples by the bits of their ids' hashes until no part exceeds `size`.

    A batch is named by the bits that its samples share. A new sample thus changes one batch, and
    the name of a batch that splits begins the names of its halves.
    """
    bits = {sample: int.from_bytes(blake2b(sample.encode()).digest()) for sample in samples}
    batches, waiting = {}, [("b", sorted(bits))]
    while waiting:
        name, members = waiting.pop()
        if len(members) > size:
            for bit in (1, 0):
                half = [sample for sample in members if bits[sample] >> len(name) & 1 == bit]
                waiting.append((f"{name}{bit}", half))
        elif members:
            batches[name] = members
    return batches
