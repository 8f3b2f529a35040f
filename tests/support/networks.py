"""A DINOv2 small enough for any test, of random weights."""

import numpy as np
from safetensors.numpy import save_file

from retinaflow.measure.embedding.transformer import weight_shapes


def tiny_weights(seed=0, width=64, depth=4):
    random, weights = np.random.RandomState(seed), {}
    for name, shape in weight_shapes(width, depth, positions=1 + 37**2).items():
        normal = random.standard_normal(shape)
        if name.endswith("weight"):
            normal = 1 + normal / 10 if len(shape) == 1 else normal / np.sqrt(normal[0].size)
        weights[name] = (normal if name.endswith("weight") else normal / 5).astype(np.float32)
    return weights


def write_tiny_weights(path, seed=0):
    save_file(tiny_weights(seed), path)
    return path
