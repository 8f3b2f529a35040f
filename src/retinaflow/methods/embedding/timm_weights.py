"""A timm model with its weights, which are kept under their digest, or else under its name."""

from functools import lru_cache
from pathlib import Path

import timm
from safetensors import SafetensorError
from safetensors.torch import load_file

from retinaflow.errors import InputError, Problem, suggest
from retinaflow.measure.embedding.timm_network import TimmNetwork
from retinaflow.methods.embedding.weights import (
    checked_sha256,
    download,
    download_pinned,
    keep,
    kept_at,
)


def load_timm(name: str, sha256: str, file: Path | None = None) -> tuple[TimmNetwork, str]:
    """With its weights' digest. The first call keeps a copy of them, from `file` or the hub."""
    repository, kept = _repository(name), kept_at(sha256 or name)
    if kept.exists():
        file = kept
    elif sha256:
        file = file or download_pinned(sha256)
    elif repository:
        file = download(repository, "main", kept)
    else:
        what = f"timm has no pretrained weights for {name} on Hugging Face"
        raise InputError(Problem("`network`", what, "Name a file under `weights`"))
    sha256 = checked_sha256(file, sha256)
    try:
        network = TimmNetwork(name, load_file(file))
    except (SafetensorError, ValueError):
        what = f"does not hold the weights of timm's {name}, as safetensors"
        remedy = "Check `network`, or save that model with `safetensors.torch.save_model`"
        raise InputError(Problem(str(file), what, remedy)) from None
    keep(file, kept)
    return network, sha256


loaded_timm = lru_cache(maxsize=1)(load_timm)


def _repository(name: str) -> str | None:
    names = timm.list_pretrained()
    if name not in names and name not in timm.list_models():
        raise InputError(Problem("`network`", f"'{name}' is no timm model", suggest(name, names)))
    config = timm.get_pretrained_cfg(name)
    return config.hf_hub_id if config else None
