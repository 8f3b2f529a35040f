"""The forward pass of DINOv2 (Oquab et al. 2023), from weights in timm's layout, without torch."""

from collections.abc import Mapping
from functools import cache
from math import isqrt

import numpy as np
from numba import njit
from PIL import Image

Weights = Mapping[str, np.ndarray]

PATCH = 14  # pixels each way
HEAD_WIDTH = 64
FEWEST_BLOCKS = 4
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_SD = np.array([0.229, 0.224, 0.225], np.float32)
NORM_EPSILON = 1e-6
# erf(x) = 1 - p(x) ** -16 within 3e-7 (Abramowitz and Stegun, 7.1.28). Highest power first.
ERF_POLYNOMIAL = (
    0.0000430638, 0.0002765672, 0.0001520143, 0.0092705272, 0.0422820123, 0.0705230784, 1.0,
)  # fmt: skip


def weight_shapes(width: int, depth: int, positions: int) -> dict[str, tuple[int, ...]]:
    """The arrays of a network with `depth` blocks, tokens of `width`, and so many positions."""
    shapes: dict[str, tuple[int, ...]] = {
        "cls_token": (1, 1, width),
        "pos_embed": (1, positions, width),
    }
    layers: dict[str, tuple[int, ...]] = {
        "patch_embed.proj": (width, 3, PATCH, PATCH),
        "norm": (width,),
    }
    for block in (f"blocks.{number}" for number in range(depth)):
        shapes |= {f"{block}.ls1.gamma": (width,), f"{block}.ls2.gamma": (width,)}
        layers |= {
            f"{block}.norm1": (width,),
            f"{block}.attn.qkv": (3 * width, width),
            f"{block}.attn.proj": (width, width),
            f"{block}.norm2": (width,),
            f"{block}.mlp.fc1": (4 * width, width),
            f"{block}.mlp.fc2": (width, 4 * width),
        }
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return shapes


def middle_blocks(depth: int) -> tuple[int, int]:
    """Half and three quarters of the way through. Later tokens tell less of their own patch."""
    return depth // 2, 3 * depth // 4


class Transformer:
    """A DINOv2 of any size, without registers.

    Parameters
    ----------
    weights : mapping of arrays
        By timm's names.

    Raises
    ------
    ValueError
        If the weights are those of another kind of network.
    """

    def __init__(self, weights: Weights) -> None:
        shapes = {name: array.shape for name, array in weights.items()}
        positions, self.width = shapes.get("pos_embed", (1, 1))[-2:]
        self._side = isqrt(positions - 1)  # of the grid of patches on which it was trained
        self.depth = sum(name.endswith(".attn.qkv.weight") for name in weights)
        expected = weight_shapes(self.width, self.depth, 1 + self._side**2)
        if shapes != expected or self.width % HEAD_WIDTH or self.depth < FEWEST_BLOCKS:
            raise ValueError("these are not the weights of a DINOv2")
        self._weights = {name: np.asarray(array, np.float32) for name, array in weights.items()}
        self._positions = cache(self._resampled_positions)

    def patch_tokens(self, picture: np.ndarray, blocks: tuple[int, ...] = ()) -> np.ndarray:
        """Describe each patch of a picture.

        Parameters
        ----------
        picture : (rows, columns, 3) ndarray
            RGB from 0 to 1, a whole number of patches each way.
        blocks : tuple of int, optional
            After which blocks to take the tokens, counted from 1. No later block is run.
            By default, the `middle_blocks`.

        Returns
        -------
        (patches, len(blocks) * width) ndarray of float32
            In reading order, each block's tokens through the network's last normalisation.
        """
        blocks = blocks or middle_blocks(self.depth)
        x, taken = self._embed(picture), []
        for number in range(max(blocks)):
            block = f"blocks.{number}"
            attended = _attention(
                self._linear(f"{block}.attn.qkv", self._norm(f"{block}.norm1", x))
            )
            x += self._linear(f"{block}.attn.proj", attended) * self._weights[f"{block}.ls1.gamma"]
            hidden = self._linear(f"{block}.mlp.fc1", self._norm(f"{block}.norm2", x))
            _gelu_in_place(hidden.ravel())
            x += self._linear(f"{block}.mlp.fc2", hidden) * self._weights[f"{block}.ls2.gamma"]
            if number + 1 in blocks:
                taken.append(self._norm("norm", x[1:]))
        return np.hstack(taken)

    def _embed(self, picture: np.ndarray) -> np.ndarray:
        """The class token, and then a token for each patch."""
        rows, columns = picture.shape[0] // PATCH, picture.shape[1] // PATCH
        pixels = (picture.astype(np.float32) - IMAGENET_MEAN) / IMAGENET_SD
        patches = pixels.reshape(rows, PATCH, columns, PATCH, 3).transpose(0, 2, 4, 1, 3)
        tokens = self._linear("patch_embed.proj", patches.reshape(rows * columns, -1))
        return np.vstack([self._weights["cls_token"][0], tokens]) + self._positions(rows, columns)

    def _resampled_positions(self, rows: int, columns: int) -> np.ndarray:
        """Pillow's bicubic filter is the one that timm asks of torch."""
        learnt = self._weights["pos_embed"][0]
        planes = [
            Image.fromarray(plane).resize((columns, rows), Image.Resampling.BICUBIC)
            for plane in learnt[1:].T.reshape(-1, self._side, self._side)
        ]
        return np.vstack([learnt[:1], np.array(planes).reshape(self.width, -1).T])

    def _linear(self, name: str, x: np.ndarray) -> np.ndarray:
        weight = self._weights[f"{name}.weight"]
        result = x @ weight.reshape(len(weight), -1).T
        result += self._weights[f"{name}.bias"]
        return result

    def _norm(self, name: str, x: np.ndarray) -> np.ndarray:
        centred = x - x.mean(axis=1, keepdims=True)
        centred /= np.sqrt(np.vecdot(centred, centred) / self.width + NORM_EPSILON)[:, None]
        centred *= self._weights[f"{name}.weight"]
        centred += self._weights[f"{name}.bias"]
        return centred


def _attention(qkv: np.ndarray) -> np.ndarray:
    """A head at a time, so that its scores stay in the processor's cache."""
    heads = []
    for query, key, value in qkv.reshape(len(qkv), 3, -1, HEAD_WIDTH).transpose(2, 1, 0, 3):
        scores = key @ (query * HEAD_WIDTH**-0.5).T  # a column for each query: it reduces faster
        scores -= scores.max(axis=0)
        np.exp(scores, out=scores)
        heads.append(scores.T @ value / scores.sum(axis=0)[:, None])
    return np.hstack(heads)


@njit(cache=True, error_model="numpy")
def _gelu_in_place(values: np.ndarray) -> None:
    """With scipy's erf this step would take longer than all the rest of the network."""
    half, root_half = np.float32(0.5), np.float32(0.5**0.5)
    for i in range(len(values)):
        size, p = abs(values[i]), np.float32(0)
        for coefficient in ERF_POLYNOMIAL:
            p = p * (size * root_half) + np.float32(coefficient)
        for _ in range(4):
            p *= p
        values[i] = max(values[i], np.float32(0)) - half * size / p
