import numpy as np
import pytest
from support.places import MODELS

from retinaflow import measure_image
from retinaflow.errors import InputError
from retinaflow.methods.embedding import timm_extractor
from retinaflow.methods.embedding.weights import kept_at, sha256_of

ANGIOGRAM = MODELS / "octa_rings-eyes/superficial/P0002_OD.png"
RESNET = "resnet18.a1_in1k"


def features(**keys):
    found = measure_image(ANGIOGRAM, "embedding", modality="octa", **keys)
    return found["patches"]["features"].to_numpy()[0]


def save_random(path, name, **options):
    import timm
    from safetensors.torch import save_model

    save_model(timm.create_model(name, **options), path)
    return str(path)


def test_without_the_extra_the_message_names_it(monkeypatch):
    monkeypatch.setattr(timm_extractor, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="needs the extra `cnn`"):
        features(network=RESNET)


@pytest.mark.parametrize("name", ["hf-hub:someone/model", "local-dir:/models", "../resnet18"])
def test_a_network_is_no_address(name):
    with pytest.raises(InputError, match="network"):
        features(network=name)


@pytest.mark.cnn
def test_through_timm_the_usual_network_gives_the_usual_features():
    assert features(gpu=True) == pytest.approx(features(), abs=1e-3)


@pytest.mark.cnn
def test_a_name_and_a_file_of_its_weights_give_the_same():
    by_name = features(network=RESNET)
    assert np.array_equal(by_name, features(network=RESNET, weights=str(kept_at(RESNET))))
    assert kept_at(sha256_of(kept_at(RESNET))).exists()


@pytest.mark.cnn
@pytest.mark.parametrize(
    ("name", "classes"),
    [
        ("resnet18", 0),
        ("convnext_atto", 5),
        ("densenet121", 1000),  # which cannot stop early
        ("vit_tiny_patch16_224", 0),
        ("swin_tiny_patch4_window7_224", 3),  # which takes one size alone
    ],
)
def test_in_any_kind_of_network_a_spot_changes_its_own_patches_most(tmp_path, name, classes):
    import torch

    from retinaflow.methods.embedding.timm_weights import load_timm

    torch.manual_seed(0)
    save_random(file := tmp_path / "own.safetensors", name, num_classes=classes)
    network, _ = load_timm(name, sha256_of(file), file)
    picture = np.full((12 * 14, 32 * 14, 3), 0.3, np.float32)
    plain = network.patch_tokens(picture)
    picture[3 * 14 : 4 * 14, 25 * 14 : 26 * 14] = 1
    change = np.abs(network.patch_tokens(picture) - plain).sum(axis=1).reshape(12, 32)
    assert np.unravel_index(change.argmax(), change.shape) == pytest.approx((3, 25), abs=1)


@pytest.mark.cnn
@pytest.mark.parametrize("other", ["resnet10t", "resnet34", "vit_tiny_patch16_224"])
def test_the_weights_of_another_network_are_refused(tmp_path, kept, other):
    file = save_random(tmp_path / "own.safetensors", other, num_classes=0)
    with pytest.raises(InputError, match="does not hold the weights of timm's resnet18"):
        features(network="resnet18", weights=file)
    assert not kept.exists()


@pytest.mark.cnn
def test_a_misspelt_name_is_mended():
    with pytest.raises(InputError, match=RESNET):
        features(network="resnet18.a1_in1")
