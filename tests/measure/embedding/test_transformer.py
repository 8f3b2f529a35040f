import numpy as np
import pytest
from scipy.special import ndtr
from support.networks import tiny_weights
from support.places import MODELS

from retinaflow.measure.embedding.transformer import (
    IMAGENET_MEAN,
    IMAGENET_SD,
    Transformer,
    _gelu_in_place,
)

# What timm gives for `picture(2, 3)` and `two_heads()`. A test below keeps it true.
FROM_TIMM = MODELS.parent / "recipes" / "tiny-dinov2-by-timm.npy"


def two_heads():
    return tiny_weights(width=128)


def picture(rows, columns):
    return np.random.RandomState(1).rand(14 * rows, 14 * columns, 3).astype(np.float32)


def by_timm(model, pixels, blocks):
    import torch

    x = torch.from_numpy((pixels - IMAGENET_MEAN) / IMAGENET_SD).permute(2, 0, 1)[None]
    with torch.inference_mode():
        tokens = model.eval().get_intermediate_layers(x, [b - 1 for b in blocks], norm=True)
    return torch.cat(list(tokens), dim=2)[0].numpy()


def tiny_timm():
    import timm
    import torch

    model = timm.create_model(
        "vit_small_patch14_dinov2", embed_dim=128, depth=4, num_heads=2, dynamic_img_size=True
    )
    model.load_state_dict({name: torch.from_numpy(each) for name, each in two_heads().items()})
    return model


def test_it_gives_what_timm_gave():
    tokens = Transformer(two_heads()).patch_tokens(picture(2, 3), (2, 3))
    np.testing.assert_allclose(tokens, np.load(FROM_TIMM), atol=1e-4)


@pytest.mark.cnn
def test_timm_still_gives_that():
    tokens = by_timm(tiny_timm(), picture(2, 3), (2, 3))
    np.testing.assert_allclose(tokens, np.load(FROM_TIMM), atol=1e-4)


@pytest.mark.cnn
@pytest.mark.parametrize("grid", [(12, 32), (22, 22), (40, 9)])
def test_the_pinned_network_matches_timm(grid, tmp_path, monkeypatch):
    import timm

    from retinaflow.methods.embedding import weights

    monkeypatch.setenv(weights.FOLDER_VARIABLE, str(tmp_path))
    ours = weights.load_network(weights.PINNED_SHA256).patch_tokens(picture(*grid), (6, 9))
    name = weights.REPOSITORY.removeprefix("timm/")
    model = timm.create_model(name, pretrained=True, dynamic_img_size=True)
    np.testing.assert_allclose(ours, by_timm(model, picture(*grid), (6, 9)), atol=2e-3)


def test_gelu_is_the_exact_one():
    x = np.append(np.linspace(-12, 12, 5001), [-1e6, 1e6, 0]).astype(np.float32)
    expected = x * ndtr(x.astype(float))
    _gelu_in_place(x)
    np.testing.assert_allclose(x, expected, atol=2e-6, rtol=1e-6)


@pytest.mark.parametrize(
    "weights",
    [
        {},
        {"conv1.weight": np.zeros((64, 3, 7, 7))},
        tiny_weights() | {"reg_token": np.zeros((1, 4, 64))},
        tiny_weights() | {"patch_embed.proj.weight": np.zeros((64, 3, 16, 16))},
        tiny_weights() | {"pos_embed": np.zeros((1, 37**2, 64))},
        tiny_weights(width=96),
        tiny_weights(depth=1),
    ],
)
def test_another_kind_of_network_is_refused(weights):
    with pytest.raises(ValueError, match="DINOv2"):
        Transformer(weights)
