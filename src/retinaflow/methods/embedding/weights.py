"""The network's weights. They are known by their digest, so a model need hold no path."""

import os
from hashlib import file_digest
from pathlib import Path
from shutil import copyfile
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from retinaflow.errors import InputError, Problem
from retinaflow.io.atomic import atomic

if TYPE_CHECKING:
    from retinaflow.measure.embedding.transformer import Transformer

REPOSITORY, FILE = "timm/vit_small_patch14_dinov2.lvd142m", "model.safetensors"
REVISION = "4610ca143709d58a633b6397a74412c2c3842454"
PINNED_SHA256 = "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081"
FOLDER_VARIABLE = "RETINAFLOW_WEIGHTS"


def sha256_of(file: Path) -> str:
    with file.open("rb") as content:
        return file_digest(content, "sha256").hexdigest()


def kept_at(sha256: str) -> Path:
    folder = os.environ.get(FOLDER_VARIABLE) or user_cache_path("retinaflow")
    return Path(folder, f"{sha256}.safetensors")


def fetch_weights(sha256: str, file: Path | None = None) -> Path:
    """Where these weights are kept. The first call copies them there, from `file` or the hub."""
    kept = kept_at(sha256)
    if not kept.exists():
        file = file or _download(sha256)
        _read(file, sha256)
        with atomic(kept) as draft:
            copyfile(file, draft)
    return kept


def load_network(sha256: str) -> "Transformer":
    return _read(fetch_weights(sha256), sha256)


def _download(sha256: str) -> Path:
    if sha256 != PINNED_SHA256:
        what = "it was made with a file of `weights` that this computer does not have"
        raise InputError(Problem("the model", what, f"Copy that file to {kept_at(sha256)}"))
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, FILE, revision=REVISION))
    except Exception as error:  # the hub's client passes on those of its own HTTP library
        what = f"its weights could not be downloaded ({type(error).__name__})"
        remedy = (
            f"On any computer, fetch {FILE} (88 MB) of Hugging Face's {REPOSITORY} at revision "
            f"{REVISION}. Name it under `weights` in the study, or save it as {kept_at(sha256)}"
        )
        raise InputError(Problem("embedding", what, remedy)) from None


def _read(file: Path, sha256: str) -> "Transformer":
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    from retinaflow.measure.embedding.transformer import Transformer

    if sha256_of(file) != sha256:
        what = "is damaged, or holds other weights than it should"
        raise InputError(Problem(str(file), what, "Delete it, and run the command again"))
    try:
        return Transformer(load_file(file))
    except (SafetensorError, TypeError, ValueError):
        what = "does not hold a DINOv2 without registers, in timm's layout, as safetensors"
        raise InputError(Problem(str(file), what, f"Give a file like {REPOSITORY}'s")) from None
