"""Rings, votes, weights and the avascular zone, drawn on a scan."""

import cv2
import numpy as np
from matplotlib.colors import to_rgb

from retinaflow.measure.octa.rings import ring_map

SIZE = 336  # px wide
ZONE_COLOUR = (255, 221, 0)


class Canvas:
    """A scan with its rings. `centre` and `edges` are in image widths."""

    def __init__(self, scan: np.ndarray, centre: np.ndarray, edges: np.ndarray) -> None:
        grey = np.atleast_3d(scan).mean(axis=2, dtype=np.float32)
        size = SIZE, round(SIZE * grey.shape[0] / grey.shape[1])
        small = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
        self.grey = np.dstack([255 * (small - small.min()) / (np.ptp(small) or 1)] * 3)
        self.centre, self.edges = centre * SIZE - 0.5, edges * SIZE

    def with_zone(self, outline: np.ndarray | None) -> np.ndarray:
        picture = self._outlined(self.grey, (86, 180, 233))
        if outline is not None:
            points = (outline * SIZE - 0.5).round().astype(np.int32)
            cv2.polylines(picture, [points], True, ZONE_COLOUR, 2, cv2.LINE_AA)
        return picture

    def tinted(self, tints: dict[int, tuple[str, float]]) -> np.ndarray:
        """With each ring, counted from 1, under a colour of some opacity."""
        rings = ring_map(self.grey.shape, (self.centre[0], self.centre[1]), self.edges)
        picture = self.grey.copy()
        for ring, (colour, opacity) in tints.items():
            inside = rings == ring - 1
            picture[inside] += opacity * (255 * np.array(to_rgb(colour)) - picture[inside])
        return self._outlined(picture, (255, 255, 255))

    def _outlined(self, pixels: np.ndarray, colour: tuple[int, int, int]) -> np.ndarray:
        picture = pixels.astype(np.uint8)
        x, y = (round(16 * value) for value in self.centre)
        for edge in self.edges[1:]:
            cv2.circle(picture, (x, y), round(16 * edge), colour, 1, cv2.LINE_AA, shift=4)
        return picture
