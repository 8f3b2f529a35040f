"""Batches of samples that stay as they are when other samples come and go."""

from collections.abc import Iterable
from hashlib import blake2b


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
