import numpy as np
import pytest

from retinaflow.learn.candidates import Split

pytestmark = pytest.mark.cnn


@pytest.mark.parametrize("name", ["mobilenetv2_100", "efficientnet_b0", "resnet18"])
def test_the_two_parts_compute_what_the_whole_network_does(name):
    import timm
    import torch

    from retinaflow.learn.cnn import split_network

    network, pixels = timm.create_model(name), torch.randn(1, 3, 64, 64)
    frozen, tail = split_network(network)
    expected = network.forward_head(network.forward_features(pixels), pre_logits=True)
    assert frozen(pixels).shape[2:] == (4, 4)
    assert torch.equal(tail(frozen(pixels)), expected)


def test_it_learns_from_a_file_of_weights_and_never_sees_test_labels(tmp_path):
    import torch

    from retinaflow.learn.cnn import cross_validate, pretrained

    name = "mobilenetv2_100.ra_in1k"
    torch.save(pretrained(name, 3).state_dict(), tmp_path / "weights.pth")
    network = pretrained(name, 1, str(tmp_path / "weights.pth"))
    y = np.arange(32) % 2
    images = np.random.default_rng(0).integers(80, 180, (32, 64, 64, 1), np.uint8)
    images[y == 1, 16:48, 16:48] = 0
    splits = [Split(np.arange(24), np.arange(24, 32))]
    (scores,) = cross_validate(network, images, y, splits, seed=0, epochs=15, views=2)
    assert scores.argmax(axis=1).tolist() == y[24:].tolist()

    y[24:] = 1 - y[24:]
    assert (cross_validate(network, images, y, splits, 0, epochs=15, views=2)[0] == scores).all()
