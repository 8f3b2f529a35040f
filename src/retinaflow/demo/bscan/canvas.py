"""The picture of a section before noise, and the strokes that add detail to it."""

import cv2
import numpy as np

from retinaflow.demo.bscan.anatomy import Section


class Canvas:
    """Starts with the bands alone. Sizes are in µm, and places in rows and columns."""

    def __init__(self, section: Section, rows: int, axial_um: float) -> None:
        self.section, self.axial_um = section, axial_um
        self.lateral_um = float(section.x[1] - section.x[0])
        self.rows = np.arange(rows, dtype=np.float32)[:, None]
        lines = section.tops() / axial_um
        top, bottom = np.percentile(lines[0], 3), np.percentile(lines[-1, ~section.disc], 90)
        spare = rows - (bottom - top)
        self.lines = lines - top + spare * section.rng.uniform(0.1, 0.85)
        steps = np.diff(section.brightness, axis=0, prepend=0, append=0)
        # A pixel on a boundary is shared out between the bands that meet in it.
        first = np.floor(self.lines + 0.5)
        share = self.lines + 0.5 - first
        self.image = self._sum_down(
            np.vstack([first, first + 1]), np.vstack([steps * (1 - share), steps * share])
        )

    def count_above(self, lines: np.ndarray) -> np.ndarray:
        """For each pixel, how many of the lines pass above it."""
        return self._sum_down(np.ceil(lines), np.ones_like(lines)).astype(np.uint8)

    def depth_under(self, band: int) -> np.ndarray:
        """For each pixel, its depth under the top of a band."""
        return (self.rows - self.lines[band].astype(np.float32)) * self.axial_um

    def texture(self, down: float, across: float) -> np.ndarray:
        """Smooth noise of about unit variance, with grains of this size."""
        rows, columns = self.image.shape
        knots = int(rows * self.axial_um / down) + 2, int(columns * self.lateral_um / across) + 2
        noise = self.section.rng.standard_normal(knots, np.float32)
        return cv2.resize(noise, (columns, rows), interpolation=cv2.INTER_CUBIC)

    def stroke(self, line: np.ndarray, thickness: float, level: np.ndarray | float) -> None:
        """Add a thin bright line."""
        distance = np.abs(self.rows - line.astype(np.float32)) * self.axial_um
        added = np.maximum(1 - distance / thickness, 0) * np.asarray(level, np.float32)
        np.minimum(self.image + added, 1.2, out=self.image)

    def blob(self, row: float, column: int, down: float, across: float, level: float) -> None:
        """Paint an oval with these radii."""
        near, sideways = self._near(column, across)
        distance = ((self.rows - row) * self.axial_um / down) ** 2 + sideways**2
        self.image[:, near] += (level - self.image[:, near]) * np.clip(1.5 - distance, 0, 1)

    def shadow(self, row: float, column: int, radius: float, strength: float) -> None:
        """Darken all that lies under a point."""
        near, sideways = self._near(column, radius)
        onset = np.clip((self.rows - row) / 6, 0, 1)
        self.image[:, near] *= 1 - strength * onset * np.clip(1.5 - sideways**2, 0, 1)

    def _near(self, column: int, radius: float) -> tuple[slice, np.ndarray]:
        """The columns around one, and their distances from it in radii."""
        reach = int(1.3 * radius / self.lateral_um) + 1
        near = slice(max(column - reach, 0), column + reach + 1)
        return near, (self.section.x[near] - self.section.x[column]) / radius

    def _sum_down(self, rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """A picture that changes by each of `steps` from its row downwards."""
        height, width = len(self.rows), rows.shape[1]
        places = np.clip(rows, 0, height).astype(int) * width + np.arange(width)
        changes = np.bincount(places.ravel(), steps.ravel(), (height + 1) * width)
        return np.cumsum(changes.reshape(-1, width)[:-1], axis=0, dtype=np.float32)
