"""A pretrained convolutional network whose last stage is fine-tuned. Needs the `cnn` extra.

The frozen layers learn nothing, so their output for a fixed set of altered views of each image is
computed once and serves every split and epoch.
"""

from collections.abc import Iterable
from copy import deepcopy

import cv2
import numpy as np
import timm
import torch
from torch import nn

from retinaflow.learn.candidates import Split

IMAGENET_GREY, IMAGENET_SPREAD = 0.449, 0.226
BATCH = 16
FROZEN_STRIDE = 16  # the stage that halves the resolution once more is trained, with the head
MOST_TURN = 20  # degrees
ZOOMS, CONTRASTS = (0.9, 1.1), (0.8, 1.2)


def pretrained(name: str, channels: int, weights: str | None = None) -> nn.Module:
    """A MobileNetV2, EfficientNet or ResNet by its timm name, from the hub or a file of weights."""
    source = {"file": weights} if weights else None
    return timm.create_model(
        name, pretrained=True, pretrained_cfg_overlay=source, in_chans=channels
    )


def cross_validate(
    network: nn.Module,
    images: np.ndarray,
    y: np.ndarray,
    splits: Iterable[Split],
    seed: int,
    epochs: int = 10,
    views: int = 8,
    rate: float = 1e-3,
) -> list[np.ndarray]:
    """Fine-tune a copy of the network on each split, and score the split's test rows.

    Classes weigh equally in the loss, so the most probable class is a balanced decision.

    Parameters
    ----------
    network : Module
        From `pretrained`.
    images : (rows, y, x, channels) uint8 array
    y : (rows,) int array
    splits : iterable of Split
    seed : int
    epochs : int
    views : int
        Altered views of each image, beside the image itself.
    rate : float
        Adam's first learning rate, which falls along a cosine.

    Returns
    -------
    list of (test rows, classes) arrays
        Each split's probabilities.
    """
    torch.set_num_threads(1)  # sums, and so results, would depend on the number of threads
    frozen, tail = split_network(network)
    random = np.random.default_rng(seed)
    cached = [_frozen_output(frozen, image / np.float32(255), views, random) for image in images]
    labels = torch.as_tensor(y, dtype=torch.long)
    probabilities = []
    for train, test in splits:
        torch.manual_seed(seed)
        model = nn.Sequential(deepcopy(tail), nn.Linear(network.num_features, int(y.max()) + 1))
        _fine_tune(model, [cached[row] for row in train], labels[train], epochs, rate)
        with torch.no_grad():
            logits = torch.cat([model(cached[row][:1].float()) for row in test])
        probabilities.append(logits.double().softmax(dim=1).numpy())
    return probabilities


def split_network(network: nn.Module) -> tuple[nn.Module, nn.Module]:
    """The layers to freeze, and the rest up to the pooled features."""
    layers: dict[str, nn.Module] = {}
    for name, child in network.eval().named_children():
        layers |= dict(child.named_children()) if name == "blocks" else {name: child}
    last = next(s["module"] for s in network.feature_info if s["reduction"] == FROZEN_STRIDE)
    cut = list(layers).index(last.removeprefix("blocks.")) + 1
    ordered = list(layers.values())
    return nn.Sequential(*ordered[:cut]), nn.Sequential(*ordered[cut:-1])


def augment(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """`image` (y, x, channel; 0 to 1) turned, zoomed, flipped and changed in contrast at random."""
    height, width = image.shape[:2]
    middle = ((width - 1) / 2, (height - 1) / 2)
    turn = random.uniform(-MOST_TURN, MOST_TURN)
    move = cv2.getRotationMatrix2D(middle, turn, random.uniform(*ZOOMS))
    moved = cv2.warpAffine(image, move, (width, height), borderMode=cv2.BORDER_REFLECT)
    flipped = moved.reshape(image.shape)[:: random.choice([1, -1]), :: random.choice([1, -1])]
    return ((flipped - flipped.mean()) * random.uniform(*CONTRASTS) + flipped.mean()).clip(0, 1)


def _frozen_output(
    frozen: nn.Module, image: np.ndarray, views: int, random: np.random.Generator
) -> torch.Tensor:
    """Of the image as it is, then of its altered views; in half precision, to save memory."""
    batch = np.array([image] + [augment(image, random) for _ in range(views)], np.float32)
    pixels = torch.from_numpy((batch - IMAGENET_GREY) / IMAGENET_SPREAD).permute(0, 3, 1, 2)
    with torch.no_grad():
        return frozen(pixels).half()


def _fine_tune(
    model: nn.Module, cached: list[torch.Tensor], labels: torch.Tensor, epochs: int, rate: float
) -> None:
    batches = -(-len(labels) // BATCH)
    optimiser = torch.optim.Adam(model.parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs * batches)
    weight = len(labels) / labels.bincount()[labels]
    model.train()
    for _ in range(epochs):
        view = torch.randint(len(cached[0]), (len(labels),))
        for batch in torch.randperm(len(labels)).tensor_split(batches):
            logits = model(torch.stack([cached[row][view[row]] for row in batch]).float())
            losses = nn.functional.cross_entropy(logits, labels[batch], reduction="none")
            optimiser.zero_grad()
            (losses * weight[batch]).mean().backward()
            optimiser.step()
            schedule.step()
    model.eval()
