"""Generated en-face OCTA eyes. They look the part and prove the plumbing, never an accuracy.

Lengths are fractions of the image's width, with the fovea near (0.5, 0.5).
"""

import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

LAYERS = ("superficial", "deep", "outer", "choriocapillaris")
Fault = Literal["blink", "motion", "jump", "shadow", "haze", "weak signal", "noisy fovea"]


class Signs(NamedTuple):
    """How marked each sign of disease is: 0 is absent and 1 is plain to see."""

    voids: float = 0  # patches without flow in the choriocapillaris
    tangle: float = 0  # new vessels in the outer retina
    dropout: float = 0  # lost retinal capillaries, a wider avascular zone, microaneurysms


CONDITIONS = {
    "healthy": Signs(),
    "dry": Signs(voids=0.7, dropout=0.1),
    "wet": Signs(voids=0.6, tangle=0.7, dropout=0.1),
    "normal": Signs(),
    "mild": Signs(dropout=0.5),
    "moderate": Signs(dropout=1.0),
}
_SPREAD = Signs(voids=0.3, tangle=0.3, dropout=0.22)  # between eyes, so that classes overlap
_SECOND_EYE = 0.3  # the share of patients who give both eyes


def generate_eye(
    condition: str,
    size: int = 320,
    layers: Sequence[str] = LAYERS,
    seed: int | Generator = 0,
    grain: float = 1.0,
) -> dict[str, np.ndarray]:
    """One eye as a (size, size) uint8 image per layer. `grain` scales the capillary mesh."""
    rng = np.random.default_rng(seed)
    signs = Signs(*np.maximum(rng.normal(CONDITIONS[condition], _SPREAD), 0).tolist())
    if not CONDITIONS[condition].tangle:
        signs = signs._replace(tangle=0)
    eye = _Eye(size, signs, grain, rng)
    streams = dict(zip(LAYERS, rng.spawn(len(LAYERS)), strict=True))
    return {name: eye.scan(getattr(eye, name)(streams[name]), streams[name]) for name in layers}


def traced_eye(
    condition: str, seed: int = 0, size: int = 300, broken_arcade: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """A superficial layer and the true mask of its avascular zone.

    With `broken_arcade`, a narrow channel without flow joins the zone to a patch of dropout.
    """
    rng = np.random.default_rng(seed)
    eye = _Eye(size, CONDITIONS[condition], 1.0, rng)
    flow = eye.superficial(rng)
    if broken_arcade:
        way = np.exp(2j * np.pi * rng.random())
        patch = eye.fovea + way * (eye.zone + 0.13)
        flow *= 1 - eye.draw([(np.array([eye.fovea, patch]), 0.04), (np.array([patch] * 2), 0.12)])
    return eye.scan(flow, rng), eye.beyond_zone < 0


def spoil(image: np.ndarray, fault: Fault, place: float = 0.25, seed: int = 0) -> np.ndarray:
    """An 8-bit scan with a fault of real ones. `place` is how far down the image it starts."""
    rng, size = np.random.default_rng(seed), len(image)
    spoilt, top = image.astype(float), round(place * size)
    floor = np.percentile(image, 2)
    match fault:
        case "blink":
            spoilt[top : top + size // 15] = floor / 2
        case "motion":  # everything decorrelates, and so looks like flow
            line = spoilt[top : top + max(2, size // 150)]
            line[:] = np.maximum(line, rng.normal(np.percentile(image, 95), 15, line.shape))
        case "jump":  # the eye has moved, and the B-scans of the movement were dropped
            spoilt[top:] = np.roll(spoilt[top:], size // 25, axis=1)
        case "shadow" | "haze":  # of a floater or the pupil; of a cataract
            down, across = np.indices(image.shape) / size
            reach = np.hypot(down - place, across - 0.1)
            kept = np.clip((reach - 0.22) / 0.06, 0.15 if fault == "shadow" else 0.5, 1)
            spoilt = floor + (spoilt - floor) * kept
        case "weak signal":
            spoilt = floor + 0.15 * (spoilt - floor) + rng.normal(20, 10, image.shape)
        case "noisy fovea":  # a reflex, or flow projected from below
            middle = np.hypot(*(np.indices(image.shape) / size - 0.5)) < 0.056
            spoilt[middle] += rng.normal(0, image.std() / 4, middle.sum())
    return spoilt.round().clip(0, 255).astype(np.uint8)


def write_cohort(
    folder: str | Path,
    counts: Mapping[str, int],
    size: int = 320,
    layers: Sequence[str] = LAYERS,
    seed: int = 0,
) -> Path:
    """Write `counts[condition]` eyes as PNG files, and return the path of their sample sheet."""
    folder = Path(folder)
    for layer in layers:
        (folder / layer).mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    rows = []
    for cells, grain in _people(counts, rng):
        eye = generate_eye(cells["label"], size, layers, rng.spawn(1)[0], grain)
        for layer, image in eye.items():
            path = f"{layer}/{cells['sample']}.png"
            Image.fromarray(image).save(folder / path, compress_level=0)  # speckle does not pack
            rows.append(cells | {"layer": layer, "path": path})
    header = ["sample", "patient", "eye", "label", "layer", "path", "age", "sex", "site"]
    with (sheet := folder / "samples.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, [*header, "generated"], restval="yes", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    return sheet


def _people(counts: Mapping[str, int], rng: Generator) -> Iterator[tuple[dict[str, str], float]]:
    """Each eye's cells, and the grain of capillaries that a patient's two eyes share."""
    patients = 0
    for condition, remaining in counts.items():
        while remaining > 0:
            patients += 1
            person = {
                "patient": f"P{patients:04}",
                "label": condition,
                "age": f"{rng.normal(68 if any(CONDITIONS[condition]) else 65, 9):.0f}",
                "sex": str(rng.choice(["F", "M"])),
                "site": str(rng.choice(["A", "B", "C"])),
            }
            grain = rng.lognormal(0, 0.04)
            eyes = min(remaining, 2 if rng.random() < _SECOND_EYE else 1)
            for side in rng.permutation(["OD", "OS"])[:eyes].tolist():
                yield person | {"sample": f"{person['patient']}_{side}", "eye": side}, grain
            remaining -= eyes


class _Eye:
    """The anatomy that an eye's layers share. Each layer's method gives its flow, from 0 to 1."""

    def __init__(self, size: int, signs: Signs, grain: float, rng: Generator) -> None:
        self.size, self.signs, self.grain = size, signs, grain
        self.fovea = complex(*rng.normal(0.5, 0.008, 2))
        self.zone = rng.normal(0.095, 0.012) + 0.03 * signs.dropout
        ragged = (0.007 + 0.008 * signs.dropout) * self._field(0.03, rng)
        self.beyond_zone = self._distance(self.fovea) - self.zone + ragged
        lost = _step(self._field(0.022, rng) - 2.9 + 2 * signs.dropout, 0.25)
        self.perfused = _step(self.beyond_zone, 0.004) * (1 - 0.85 * lost)
        self.vessels = self.draw(self._trees(rng))
        self.lesion = self.fovea + complex(*rng.normal(0, 0.07, 2))
        self.signal = rng.normal(1, 0.05) * (1 + 0.05 * self._field(0.2, rng))
        self.speckle = rng.normal(0.2, 0.015)

    def superficial(self, rng: Generator) -> np.ndarray:
        arcade = np.exp(-((self.beyond_zone / 0.004) ** 2))
        capillaries = np.maximum(0.45 * self._mesh(0.0055, rng) * self.perfused, 0.25 * arcade)
        return np.maximum(capillaries + 0.12 * self.perfused, 0.9 * self.vessels)

    def deep(self, rng: Generator) -> np.ndarray:
        capillaries = (0.08 + 0.55 * self._mesh(0.0048, rng)) * self.perfused
        spots = rng.uniform(0.1, 0.9, (rng.poisson(9 * self.signs.dropout), 2)) @ [1, 1j]
        aneurysms = self.draw([(np.array([spot, spot]), 0.014) for spot in spots])
        flow = np.maximum(capillaries, 0.45 * self.vessels)
        return np.maximum(flow, 0.9 * aneurysms * (self.beyond_zone > 0))

    def outer(self, rng: Generator) -> np.ndarray:
        echo = 0.04 + 0.025 * np.abs(self._field(0.004, rng)) + 0.07 * self.vessels
        return np.maximum(echo, self._tangle(rng))

    def choriocapillaris(self, rng: Generator) -> np.ndarray:
        granules = 0.52 + 0.14 * self._field(0.0035 * self.grain, rng)
        central = np.exp(-((self._distance(self.fovea) / 0.45) ** 2))
        voids = _step(self._field(0.014, rng) - 2.4 + 2 * self.signs.voids * central, 0.3)
        halo = min(self.signs.tangle, 0.7) * self._lesion(margin=0.04)
        flow = granules * (1 - 0.8 * voids) * (1 - 0.3 * self.vessels) * (1 - halo)
        return np.maximum(flow, self._tangle(rng))

    def scan(self, flow: np.ndarray, rng: Generator) -> np.ndarray:
        """What the device makes of flow: speckle, a noise floor and faint lines from eye motion."""
        speckle, floor = rng.standard_normal((2, *flow.shape), np.float32)
        lines = 1 + 0.025 * rng.standard_normal((self.size, 1), np.float32)
        image = flow * self.signal * lines * (1 + self.speckle * speckle) + 0.05 * np.abs(floor)
        return np.clip(255 * image, 0, 255).astype(np.uint8)

    def _distance(self, point: complex) -> np.ndarray:
        axis = (np.arange(self.size, dtype=np.float32) + 0.5) / self.size
        return np.sqrt((axis - point.real) ** 2 + (axis[:, None] - point.imag) ** 2)

    def _field(self, scale: float, rng: Generator) -> np.ndarray:
        """Smooth noise of unit variance, made on a grid no finer than its scale needs."""
        side = min(self.size, round(1.2 / scale) + 2)
        white = rng.standard_normal((side, side), np.float32)
        noise = cv2.GaussianBlur(white, (0, 0), max(0.6, scale * side))
        noise = (noise - noise.mean()) / noise.std()
        return cv2.resize(noise, (self.size, self.size), interpolation=cv2.INTER_CUBIC)

    def _mesh(self, scale: float, rng: Generator) -> np.ndarray:
        """A net of capillaries: the lines along which smooth noise crosses zero."""
        net = np.exp(-((self._field(scale * self.grain, rng) / 0.42) ** 2))
        return net * (1 + 0.25 * self._field(0.012, rng))

    def _lesion(self, margin: float = 0) -> np.ndarray:
        radius = 0.04 + 0.15 * self.signs.tangle + margin
        return _step(radius - self._distance(self.lesion), 0.012)

    def _tangle(self, rng: Generator) -> np.ndarray:
        """Loops of new vessels around a few feeders. A slight one is lost in the noise."""
        if self.signs.tangle < 0.3:
            return np.zeros((self.size, self.size), np.float32)
        headings = rng.uniform(0, 2 * np.pi, (6, 1)) + rng.normal(0, 0.4, (6, 14)).cumsum(axis=1)
        feeders = [(self.lesion + 0.015 * np.exp(1j * turn).cumsum(), 0.009) for turn in headings]
        loops = np.maximum(0.8 * self._mesh(0.011, rng), self.draw(feeders))
        return min(self.signs.tangle, 0.8) * loops * self._lesion()

    def _trees(self, rng: Generator) -> list[tuple[np.ndarray, float]]:
        """Vessels that enter at the edge and branch on their way to the avascular zone."""
        trunks = 11
        angles = (
            2 * np.pi * (np.arange(trunks) + rng.random() + rng.normal(0, 0.2, trunks)) / trunks
        )
        tips = []
        for out in np.exp(1j * angles):
            edge = self.fovea + 0.54 * out / max(abs(out.real), abs(out.imag))
            tips.append((edge, -out * np.exp(1j * rng.normal(0, 0.3)), rng.uniform(0.008, 0.018)))
        pieces = []
        while tips:
            start, heading, width = tips.pop()
            steps = heading * np.exp(1j * rng.normal(0, 0.13, rng.integers(3, 7)).cumsum())
            points = start + 0.016 * np.append(0, steps.cumsum())
            outside = np.abs(points - self.fovea) > self.zone + 0.01
            pieces.append((points[np.logical_and.accumulate(outside)], width))
            if outside.all() and width > 0.0035:
                inward = (self.fovea - points[-1]) / abs(self.fovea - points[-1])
                onward = steps[-1] + 0.6 * inward
                tips.append((points[-1], onward / abs(onward), width * 0.82))
                turn = rng.uniform(0.7, 1.3) * (1 if rng.random() < 0.5 else -1)
                tips.append((points[-1], steps[-1] * np.exp(1j * turn), width * 0.36))
        return pieces

    def draw(self, lines: list[tuple[np.ndarray, float]]) -> np.ndarray:
        """Lines, as (complex points, width), drawn large and shrunk so that thin ones fade."""
        side = max(2 * self.size, 640)
        canvas = np.zeros((side, side), np.uint8)
        for points, width in lines:
            corners = (side * points).view(float).reshape(-1, 2).astype(np.int32)
            cv2.polylines(canvas, [corners], False, 255, max(1, round(width * side)))
        small = cv2.resize(canvas, (self.size, self.size), interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(small / np.float32(255), (0, 0), self.size / 600)


def _step(level: np.ndarray, softness: float) -> np.ndarray:
    """0 well below zero and 1 well above it."""
    return np.clip(0.5 + level / (4 * softness), 0, 1)
