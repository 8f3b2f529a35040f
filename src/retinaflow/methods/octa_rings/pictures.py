"""Rings, votes, weights, vessels and the avascular zone, drawn on a scan."""

from itertools import cycle

import cv2
import numpy as np
import pandas as pd
from matplotlib.colors import to_rgb

from retinaflow.measure.octa.rings import ring_map
from retinaflow.methods.octa_rings.biomarkers import Layer
from retinaflow.methods.octa_rings.extractors import RingFeatures
from retinaflow.report.blocks import Pictures, class_colours
from retinaflow.report.images import in_eight_bits
from retinaflow.report.results import StudyResults, TaskResults

WIDTHS = (384, 512)  # px: lines on a scan are fine, and a page with dozens can still be mailed
ZONE_COLOUR = (255, 221, 0)
VOTE_OPACITY, WEIGHT_OPACITY, WEIGHT_COLOUR = 0.42, 0.7, "#C028E0"
MASK_COLOURS = {"non_perfused": "#2F8CFF", "flow_deficits": "#2F8CFF", "left_out": "#8060FF"}
LINE_COLOUR, LARGE_COLOUR, FORK_COLOUR = "#FF4040", "#FF9600", "#7CFF00"
TRACED_WIDTH = 900  # px, at most, to which a layer is enlarged so that its lines are fine
TRACING_KEY = (
    "Non-perfused spaces and flow deficits are blue, the avascular zone yellow, and what is left "
    "out violet. Centre lines are red, those of large vessels orange, and branch points green."
)
COLOUR_NAMES = ("blue", "red", "green", "orange", "pink", "light blue", "black", "yellow")


class Canvas:
    """A scan with its rings. `centre` and `edges` are in image widths."""

    def __init__(self, scan: np.ndarray, centre: np.ndarray, edges: np.ndarray) -> None:
        grey = np.atleast_3d(scan).mean(axis=2, dtype=np.float32)
        self.width = width = int(np.clip(grey.shape[1], *WIDTHS))
        size = width, round(width * grey.shape[0] / grey.shape[1])
        way = cv2.INTER_AREA if grey.shape[1] > width else cv2.INTER_LINEAR
        sized = cv2.resize(grey, size, interpolation=way)
        self.grey = in_eight_bits(sized)
        self.centre, self.edges = centre * width - 0.5, edges * width

    def with_zone(self, outline: np.ndarray | None) -> np.ndarray:
        picture = self._outlined(cv2.cvtColor(self.grey, cv2.COLOR_GRAY2RGB), (86, 180, 233))
        if outline is not None:
            points = (outline * self.width - 0.5).round().astype(np.int32)
            cv2.polylines(picture, [points], True, ZONE_COLOUR, 2, cv2.LINE_AA)
        return picture

    def tinted(self, tints: dict[int, tuple[str, float]]) -> np.ndarray:
        """With each ring, counted from 1, under a colour of some opacity."""
        rings = ring_map(self.grey.shape, (self.centre[0], self.centre[1]), self.edges)
        shades = np.tile(np.arange(256.0)[:, None], (len(self.edges), 1, 3))  # ring, grey, RGB
        for ring, (colour, opacity) in tints.items():
            shades[ring - 1] += opacity * (255 * np.array(to_rgb(colour)) - shades[ring - 1])
        palette = shades.astype(np.uint8).reshape(-1, 3)
        picture = palette.take(256 * rings.astype(np.uint16) + self.grey, axis=0)
        return self._outlined(picture, (255, 255, 255))

    def _outlined(self, picture: np.ndarray, colour: tuple[int, int, int]) -> np.ndarray:
        x, y = (round(16 * value) for value in self.centre)
        for edge in self.edges[1:]:
            cv2.circle(picture, (x, y), round(16 * edge), colour, 1, cv2.LINE_AA, shift=4)
        return picture


def traced(layer: Layer) -> Pictures:
    """A layer with its spaces, and again with its centre lines if it has vessels."""
    zoom = max(1, TRACED_WIDTH // layer.image.shape[1])

    def enlarged(mask: np.ndarray) -> np.ndarray:
        return cv2.resize(mask.view(np.uint8) * 255, None, fx=zoom, fy=zoom)

    def tint(picture: np.ndarray, where: np.ndarray, colour: str, opacity: float) -> None:
        pixels, own = picture.reshape(-1, 3), np.flatnonzero(where)
        pixels[own] = (1 - opacity) * pixels.take(own, 0) + opacity * 255 * np.array(to_rgb(colour))

    grey = cv2.resize(np.nan_to_num(layer.image).astype(np.float32), None, fx=zoom, fy=zoom)
    spaces = cv2.cvtColor(in_eight_bits(grey), cv2.COLOR_GRAY2RGB)
    lines = spaces.copy()
    for name, mask in layer.masks().items():
        if name in MASK_COLOURS:
            tint(spaces, enlarged(mask) > 127, MASK_COLOURS[name], VOTE_OPACITY)
    if layer.zone:
        outline = np.rint((layer.zone.outline + 0.5) * zoom - 0.5).astype(np.int32)
        cv2.polylines(spaces, [outline], True, ZONE_COLOUR, 2)
    if layer.network.noisy:
        return [("spaces", spaces)]
    forks = np.zeros(layer.image.shape, bool)
    forks[tuple(layer.skeleton.branch_points.T[::-1])] = True
    tint(lines, enlarged(layer.skeleton.length > 0) > 127, LINE_COLOUR, WEIGHT_OPACITY)
    tint(lines, enlarged(layer.large_skeleton.length > 0) > 63, LARGE_COLOUR, 1)
    tint(lines, enlarged(forks) > 63, FORK_COLOUR, 1)
    return [("spaces", spaces), ("centre lines", lines)]


def canvas_of(results: StudyResults, sample: str, edges: list[float], layer: str = "") -> Canvas:
    placement = np.asarray(results.details["rings"].array("placement", sample))
    return Canvas(results.picture(sample, layer), placement[:2], np.array(edges) * placement[2])


def explained(
    results: StudyResults, task: TaskResults, row: pd.Series, layout: RingFeatures
) -> Pictures:
    """A row of predictions as each ring's vote and LIME weight, on the eye's first layer."""
    eye = task.analyses.table("lime").set_index("sample").loc[[row["sample"]]].set_index("ring")
    weights = eye.filter(like="seed_").mean(axis=1)
    canvas = canvas_of(results, row["sample"], layout.layouts[row["ring_width"]])
    colours = class_colours(task.classes)
    votes = {k: (colours[row[f"vote_ring_{k}"]], VOTE_OPACITY) for k in eye.index}
    opacities = WEIGHT_OPACITY * weights / (weights.max() or 1)
    return [
        ("votes", canvas.tinted(votes)),
        ("weights", canvas.tinted({k: (WEIGHT_COLOUR, o) for k, o in opacities.items()})),
    ]


def explanation_key(classes: list[str]) -> str:
    key = ", ".join(f"{colour} for {name}" for name, colour in zip(classes, cycle(COLOUR_NAMES)))
    return (
        f"A ring's vote is {key}. Its LIME weight runs from clear for none to deep violet for the "
        "eye's greatest."
    )
