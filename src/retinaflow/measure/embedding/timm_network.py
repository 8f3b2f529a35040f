"""Patch tokens from any timm model, on the GPU if torch sees one. Needs the `cnn` extra."""

from collections.abc import Mapping

import numpy as np
import timm
import torch
from torch import nn
from torch.nn import functional

from retinaflow.measure.embedding.transformer import PATCH, middle_blocks

# Of a network that halves its maps stage by stage, as a ResNet does: those of an eighth and a
# sixteenth of the picture's size, which are half and three quarters of the way through.
PYRAMID_STAGES = [-3, -2]


class TimmNetwork:
    """A convolutional network or a transformer, frozen.

    Parameters
    ----------
    name : str
        timm's name for it, such as `resnet18.a1_in1k`.
    weights : mapping of tensors
        All of its weights, with a head for any number of classes or with none.

    Raises
    ------
    ValueError
        If the weights are those of another network.
    """

    def __init__(self, name: str, weights: Mapping[str, torch.Tensor]) -> None:
        torch.set_num_threads(1)  # sums, and so results, would depend on the number of threads
        torch.backends.cudnn.allow_tf32 = False  # with it a GPU would round to three digits
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        try:
            model = _created(name, weights, dynamic_img_size=True)
            self._size = None
        except TypeError:  # only transformers that can resample their positions know that option
            model = _created(name, weights)
            config = model.pretrained_cfg
            self._size = config["input_size"][1:] if config.get("fixed_input_size") else None
        self._mean, self._sd = (
            torch.tensor(model.pretrained_cfg[key], device=self.device)[:, None, None]
            for key in ("mean", "std")
        )
        self._stops_early = hasattr(model, "forward_intermediates")
        if not self._stops_early:
            model = _created(name, weights, features_only=True)
        self._model = model.eval().to(self.device)
        strides = [stage["reduction"] for stage in model.feature_info]
        self._is_pyramid = len(set(strides)) > 1
        blocks = [block - 1 for block in middle_blocks(len(strides))]
        self._stages = PYRAMID_STAGES if self._is_pyramid else blocks
        self._stride = strides[self._stages[-1]]

    @torch.inference_mode()
    def patch_tokens(self, picture: np.ndarray) -> np.ndarray:
        """Describe each patch of a picture, half and three quarters of the way through.

        The picture is resized so that a patch is one cell of the later stage's map. For a network
        that takes one size alone it is stretched to that, and the maps are stretched back.

        Parameters
        ----------
        picture : (rows, columns, 3) ndarray
            RGB from 0 to 1, a whole number of patches each way.

        Returns
        -------
        (patches, width) ndarray of float32
            In reading order, both stages side by side.
        """
        grid = picture.shape[0] // PATCH, picture.shape[1] // PATCH
        size = self._size or [self._stride * side for side in grid]
        x = torch.tensor(np.ascontiguousarray(picture, np.float32), device=self.device)
        x = functional.interpolate(x.permute(2, 0, 1)[None], size, mode="bilinear", antialias=True)
        tokens = []
        for stage in self._maps((x - self._mean) / self._sd):
            cells = functional.adaptive_avg_pool2d(stage, grid)[0].flatten(1).T
            # A pyramid's stages have scales of their own, and the larger would drown the other.
            tokens.append(functional.normalize(cells) if self._is_pyramid else cells)
        return torch.hstack(tokens).cpu().numpy()

    def _maps(self, x: torch.Tensor) -> list[torch.Tensor]:
        if not self._stops_early:
            maps = self._model(x)
            return [maps[stage] for stage in self._stages]
        return self._model.forward_intermediates(
            x, indices=self._stages, norm=True, stop_early=True, intermediates_only=True
        )


def _created(name: str, weights: Mapping[str, torch.Tensor], **options: bool) -> nn.Module:
    """With the head that the weights have. For any other, timm would let missing weights pass."""
    config = timm.get_pretrained_cfg(name)
    head = config.classifier if isinstance(config.classifier, str) else config.classifier[0]
    classes = len(weights.get(f"{head}.weight", ()))
    given = {"state_dict": dict(weights), "num_classes": classes, "custom_load": False}
    try:
        return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=given, **options)
    except (RuntimeError, LookupError) as error:
        raise ValueError(f"these are not the weights of {name}") from error
