import huggingface_hub
import numpy as np
import pytest
from safetensors.numpy import save_file
from support.networks import write_tiny_weights

from retinaflow.errors import InputError
from retinaflow.methods.embedding import weights
from retinaflow.methods.embedding.weights import fetch_weights, kept_at, load_network, sha256_of


@pytest.fixture
def hub(tiny, monkeypatch):
    """Serves the tiny network as the pinned one, and notes what was asked of it."""
    asked = []

    def download(repository, file, revision):
        asked.append(revision)
        return str(tiny)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(weights, "PINNED_SHA256", sha256_of(tiny))
    return asked


def test_the_pinned_revision_is_downloaded_once(hub):
    fetch_weights(weights.PINNED_SHA256)
    assert load_network(weights.PINNED_SHA256).depth == 4
    assert hub == [weights.REVISION]


def test_other_weights_from_the_hub_are_not_kept(hub, tiny, kept):
    write_tiny_weights(tiny, seed=1)
    with pytest.raises(InputError, match="other weights"):
        fetch_weights(weights.PINNED_SHA256)
    assert not kept.exists()


def test_a_models_own_weights_are_never_replaced_by_the_hubs(hub):
    with pytest.raises(InputError, match=f"Copy that file to .*{'a' * 64}"):
        fetch_weights("a" * 64)
    assert hub == []


def test_kept_weights_that_were_changed_are_refused(tiny):
    sha256 = sha256_of(tiny)
    write_tiny_weights(fetch_weights(sha256, tiny), seed=1)
    with pytest.raises(InputError, match="is damaged"):
        load_network(sha256)


@pytest.mark.parametrize(
    "write",
    [
        lambda path: path.write_text("<html>Sign in</html>"),
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: save_file({"conv1.weight": np.zeros(3, np.float32)}, path),
    ],
)
def test_a_file_of_anything_else_is_named_and_not_kept(tiny, write):
    write(tiny)
    with pytest.raises(InputError, match=r"tiny\.safetensors: does not hold a DINOv2"):
        fetch_weights(sha256_of(tiny), tiny)
    assert not kept_at(sha256_of(tiny)).exists()
