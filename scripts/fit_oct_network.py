"""Fit the network that labels the tissues of a B-scan, on generated scans alone.

    pip install torch onnx
    python scripts/fit_oct_network.py [STEPS] [OUT.onnx]

It sees no real scan. New weights change every value: raise `LayerFeatures.version` with them.
"""

import sys
from collections import deque
from itertools import pairwise

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from retinaflow.demo.bscan.picture import generate_bscan
from retinaflow.demo.oct import generate_eye
from retinaflow.measure.oct.boundaries import BM, IZ_RPE
from retinaflow.measure.oct.grid import COLUMN_UM, ROW_UM, standard_greys
from retinaflow.measure.oct.layers import TISSUE_UNDER
from retinaflow.measure.oct.network import WEIGHTS
from retinaflow.measure.oct.tissues import Tissue

STEPS = 16_000
BATCH = 6
NEW_PER_STEP = 2  # a scan costs about as much to generate as to learn from, so it is used thrice
REMEMBERED = 500
# Steps take turns among these. Tall scans show a deep vitreous, and wide ones a whole detachment.
SHAPES = ((224, 144), (352, 96), (192, 160), (256, 128), (192, 208))
WIDTHS = (16, 24, 32, 48, 64)  # channels at each level of the U-Net
LEARNING_RATE = 6e-3

# Kinds of eye, each with its share of the scans and the chance of each trait in it.
EYES = (
    (0.14, {"traction": 0.2, "pseudodrusen": 0.1}),
    (0.24, {"drusen": 1, "pseudodrusen": 0.15, "atrophy": 0.15, "exudates": 0.2}),
    (0.21, {"detachment": 0.85, "drusen": 0.35, "subretinal_fluid": 0.45, "atrophy": 0.12}
     | {"subretinal_material": 0.45, "oedema": 0.2, "exudates": 0.3}),
    (0.33, {"oedema": 0.95, "exudates": 0.65, "subretinal_fluid": 0.25, "traction": 0.2}
     | {"atrophy": 0.04, "solid_swelling": 0.1, "thick_membrane": 0.08}),
    (0.08, {"solid_swelling": 0.9, "exudates": 0.7, "thick_membrane": 0.15}),
)  # fmt: skip
IN_ANY_EYE = {"disc": 0.15, "arcade": 0.18, "thin_choroid": 0.1, "hyaloid": 0.4}
IN_ANY_EYE |= {"steep": 0.12, "weak_signal": 0.15, "dropouts": 0.25, "padding": 0.2}
NOT_A_RETINA = 0.015
PLAIN = 0.07
FLUID_WEIGHT = 2.0


def convolution(inputs, outputs, kernel=3, stride=1, padding=1, dilation=1):
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class UNet(nn.Module):
    """Scores for each tissue and for fluid, for every pair of rows."""

    def __init__(self):
        super().__init__()
        levels = list(pairwise(WIDTHS))
        self.stem = convolution(1, WIDTHS[0], (8, 3), (2, 1), (3, 1))
        self.down = nn.ModuleList(
            nn.Sequential(convolution(a, b, stride=2), convolution(b, b)) for a, b in levels
        )
        # BM under a wide detachment is known only from where it lies on either side.
        self.wide = nn.ModuleList(
            convolution(WIDTHS[-1], WIDTHS[-1], padding=step, dilation=step)
            for step in ((1, 2), (2, 3))
        )
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in reversed(levels))
        self.up = nn.ModuleList(convolution(a, a) for a, _ in reversed(levels))
        self.head = nn.Conv2d(WIDTHS[0], len(Tissue) + 1, 1)

    def forward(self, image):
        levels = [self.stem(image)]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for wide in self.wide:
            features = features + wide(features)
        for narrow, up in zip(self.narrow, self.up, strict=True):
            features = up(levels.pop() + functional.interpolate(narrow(features), scale_factor=2.0))
        return self.head(features)


def example(rng, shape):
    """A working image with its tissues and fluid, at a scale that is only roughly right."""
    if rng.random() < PLAIN:
        return plain_example(rng, shape)
    _, chances = EYES[rng.choice(len(EYES), p=[share for share, _ in EYES])]
    traits = [trait for trait, chance in (chances | IN_ANY_EYE).items() if rng.random() < chance]
    scale = ROW_UM * rng.lognormal(0.02, 0.14), COLUMN_UM * rng.lognormal(0.14, 0.28)
    bscan, tissue, fluid = generate_bscan(rng, traits, shape, *scale)
    if rng.random() < NOT_A_RETINA:
        bscan = 255 - bscan if rng.random() < 0.5 else rng.permuted(bscan, axis=0)
        tissue, fluid = np.full_like(tissue, Tissue.OTHER), np.zeros_like(fluid)
    return standard_greys(bscan.astype(np.float32)), tissue, fluid


def plain_example(rng, shape):
    """A scan of the demo's eyes, in which nothing but its shape gives a druse away."""
    rows, columns = shape
    label = rng.choice(["AMD", "DME"])
    size = 1, rows, int(rng.uniform(220, 300))
    eye = generate_eye(rng, label, size, rng.uniform(3.5, 4.5), rng.uniform(0.1, 1.5))
    lines = eye.lines[0]
    underside = lines[IZ_RPE] + (lines[BM] - lines[IZ_RPE]).min()
    tissue = np.zeros(size[1:], np.uint8)
    depth = np.arange(rows)[:, None]
    for boundary, under in TISSUE_UNDER.items():
        if boundary == BM:
            tissue[depth >= underside] = Tissue.UNDER_RPE
        tissue[depth >= lines[boundary]] = under
    left = rng.integers(size[2] - columns)
    parts = standard_greys(eye.bscans[0].astype(np.float32)), tissue, eye.cysts[0]
    return [part[:, left : left + columns] for part in parts]


def batches(rng, shape):
    recent = deque((example(rng, shape) for _ in range(10 * BATCH)), REMEMBERED)
    while True:
        recent.extend(example(rng, shape) for _ in range(NEW_PER_STEP))
        chosen = [
            [part[:, ::side] for part in recent[rng.integers(len(recent))]]
            for side in rng.choice([-1, 1], BATCH)
        ]
        images, tissue, fluid = map(np.stack, zip(*chosen, strict=True))
        gain, offset = rng.normal(1, 0.08, (BATCH, 1, 1)), rng.normal(0, 0.04, (BATCH, 1, 1))
        images = (images * gain + offset).astype(np.float32)[:, None]
        yield torch.from_numpy(images), torch.from_numpy(tissue).long(), torch.from_numpy(fluid)


def loss_of(scores, tissue, fluid):
    """Cross-entropy against both rows of each pair, so that a score places a boundary within it."""
    scores = scores.float()
    log_chances = functional.log_softmax(scores[:, :-1], dim=1)
    pairs = torch.stack([tissue[:, ::2], tissue[:, 1::2]], dim=1)
    tissue_loss = -log_chances.gather(1, pairs).mean()
    wet = (fluid[:, ::2].float() + fluid[:, 1::2].float()) / 2
    fluid_loss = functional.binary_cross_entropy_with_logits(scores[:, -1], wet)
    return tissue_loss + FLUID_WEIGHT * fluid_loss


def fit(steps):
    torch.manual_seed(0)
    network = UNet().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.03, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, total_steps=steps, pct_start=0.05, anneal_strategy="linear"
    )
    losses = deque(maxlen=250)
    rng = np.random.default_rng(0)
    sources = [batches(rng, shape) for shape in SHAPES]
    for step in range(steps):
        images, tissue, fluid = next(sources[step % len(sources)])
        with torch.autocast("cpu", torch.bfloat16):
            scores = network(images.contiguous(memory_format=torch.channels_last))
        loss = loss_of(scores, tissue, fluid)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if (step + 1) % losses.maxlen == 0:
            print(f"step {step + 1} of {steps}: loss {np.mean(losses):.4f}", flush=True)
    return network.eval()


def save(network, path):
    torch.onnx.export(
        network,
        (torch.zeros(1, 1, *SHAPES[0]),),
        path,
        input_names=["image"],
        output_names=["scores"],
        dynamic_axes={"image": {2: "rows", 3: "columns"}},
        dynamo=False,
    )


if __name__ == "__main__":
    steps = int(sys.argv[1]) if sys.argv[1:] else STEPS
    save(fit(steps), sys.argv[2] if sys.argv[2:] else WEIGHTS)
