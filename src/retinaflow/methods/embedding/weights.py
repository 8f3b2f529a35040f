"""The network's weights. They are known by their digest, so a model need hold no path."""

import os
from functools import lru_cache
from hashlib import file_digest
from pathlib import Path
from shutil import copyfile
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from retinaflow.errors import InputError, Problem
from retinaflow.io.atomic import atomic

if TYPE_CHECKING:
    from retinaflow.measure.embedding.transformer import Transformer

NETWORK = "vit_small_patch14_dinov2.lvd142m"
REPOSITORY, FILE = f"timm/{NETWORK}", "model.safetensors"
REVISION = "4610ca143709d58a633b6397a74412c2c3842454"
PINNED_SHA256 = "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081"
FOLDER_VARIABLE = "RETINAFLOW_WEIGHTS"


def sha256_of(file: Path) -> str:
    with file.open("rb") as content:
        return file_digest(content, "sha256").hexdigest()


def checked_sha256(file: Path, expected: str) -> str:
    """Any will do if none is `expected`."""
    sha256 = sha256_of(file)
    if expected not in ("", sha256):
        what = "is damaged, or holds other weights than it should"
        raise InputError(Problem(str(file), what, "Delete it, and run the command again"))
    return sha256


def kept_at(key: str) -> Path:
    folder = os.environ.get(FOLDER_VARIABLE) or user_cache_path("retinaflow")
    return Path(folder, f"{key}.safetensors")


def keep(file: Path, kept: Path) -> None:
    if not kept.exists():
        with atomic(kept) as draft:
            copyfile(file, draft)


def fetch_weights(sha256: str, file: Path | None = None) -> Path:
    """Where these weights are kept. The first call copies them there, from `file` or the hub."""
    kept = kept_at(sha256)
    if not kept.exists():
        file = file or download_pinned(sha256)
        _read(file, sha256)
        keep(file, kept)
    return kept


def load_network(sha256: str) -> "Transformer":
    return _read(fetch_weights(sha256), sha256)


loaded_network = lru_cache(maxsize=1)(load_network)


def download_pinned(sha256: str) -> Path:
    if sha256 != PINNED_SHA256:
        what = "it was made with a file of `weights` that this computer does not have"
        raise InputError(Problem("the model", what, f"Copy that file to {kept_at(sha256)}"))
    return download(REPOSITORY, REVISION, kept_at(sha256))


def download(repository: str, revision: str, kept: Path) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, FILE, revision=revision))
    except Exception as error:  # the hub's client passes on those of its own HTTP library
        what = f"its weights could not be downloaded ({type(error).__name__})"
        remedy = (
            f"On any computer, fetch {FILE} of Hugging Face's {repository} at revision "
            f"{revision}. Name it under `weights` in the study, or save it as {kept}"
        )
        raise InputError(Problem("embedding", what, remedy)) from None


def _read(file: Path, sha256: str) -> "Transformer":
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    from retinaflow.measure.embedding.transformer import Transformer

    checked_sha256(file, sha256)
    try:
        return Transformer(load_file(file))
    except (SafetensorError, TypeError, ValueError):
        what = "does not hold a DINOv2 without registers, in timm's layout, as safetensors"
        remedy = f"Give a file like {REPOSITORY}'s, or name its timm model under `network`"
        raise InputError(Problem(str(file), what, remedy)) from None
