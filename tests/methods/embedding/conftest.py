import pytest
from support.networks import write_tiny_weights

from retinaflow.methods.embedding.weights import FOLDER_VARIABLE


@pytest.fixture(autouse=True)
def kept(tmp_path, monkeypatch, request):
    """An empty folder of weights, on a computer without a network. Tests of `cnn` have one."""
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "kept"))
    if not request.node.get_closest_marker("cnn"):
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    return tmp_path / "kept"


@pytest.fixture
def tiny(tmp_path):
    return write_tiny_weights(tmp_path / "tiny.safetensors")
