"""Our forward pass beside timm's: python benchmarks/embedding_network.py. Needs the cnn extra."""

from timing import cpu_seconds  # isort: skip

from functools import partial

import numpy as np
import timm
import torch

from retinaflow.measure.embedding.transformer import IMAGENET_MEAN, IMAGENET_SD
from retinaflow.methods.embedding.weights import PINNED_SHA256, REPOSITORY, load_network

SIZES = {"bscan": (168, 448), "octa": (308, 308), "fundus": (448, 448)}
BLOCKS = (6, 9)
TURNS = 3

torch.set_num_threads(1)
network = load_network(PINNED_SHA256)


@torch.inference_mode()
def by_timm(model, picture):
    """It too stops after the last block that is needed."""
    x = torch.from_numpy((picture - IMAGENET_MEAN) / IMAGENET_SD).permute(2, 0, 1)[None]
    options = {"norm": True, "stop_early": True, "output_fmt": "NLC", "intermediates_only": True}
    tokens = model.forward_intermediates(x, [block - 1 for block in BLOCKS], **options)
    return torch.cat(tokens, dim=2)[0].numpy()


for modality, size in SIZES.items():
    # Made for this size, timm need not resample its positions in each call.
    model = timm.create_model(REPOSITORY.removeprefix("timm/"), pretrained=True, img_size=size)
    picture = np.random.default_rng(0).random((*size, 3), np.float32)
    both = partial(network.patch_tokens, picture, BLOCKS), partial(by_timm, model.eval(), picture)
    difference = np.abs(both[0]() - both[1]()).max()
    ours, theirs = np.min([list(map(cpu_seconds, both)) for _ in range(TURNS)], axis=0)
    print(
        f"{modality}: ours {ours:.3f} s, timm {theirs:.3f} s, ratio {ours / theirs:.2f}; "
        f"largest difference {difference:.1e}"
    )
