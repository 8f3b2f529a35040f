"""Registration on real pictures: error against landmarks, refusals, and time beside SIFT."""

from timing import REAL_DATA, cpu_seconds  # isort: skip

from functools import partial
from itertools import combinations

import cv2
import numpy as np
import pandas as pd

from retinaflow.io.images import read_grey
from retinaflow.measure.fa.orientation import structure
from retinaflow.measure.fa.quadratic import fit_quadratic, move
from retinaflow.measure.fa.registration import register

cv2.setNumThreads(1)


def ours(fixed, moving):
    return partial(move, register(structure(fixed), structure(moving)).transform)


def sift(fixed, moving):
    """SIFT on equalised pictures, the moving one in both polarities, and a robust homography."""
    detector, equalise = cv2.SIFT_create(), cv2.createCLAHE(2).apply
    keys, descriptors = detector.detectAndCompute(equalise(fixed), None)
    fits = [(0, np.eye(3))]
    for version in (moving, 255 - moving):
        others, described = detector.detectAndCompute(equalise(version), None)
        nearest = cv2.BFMatcher().knnMatch(descriptors, described, k=2)
        good = [first for first, second in nearest if first.distance < 0.85 * second.distance]
        if len(good) >= 4:
            ends = np.array([(keys[m.queryIdx].pt, others[m.trainIdx].pt) for m in good])
            matrix, inliers = cv2.findHomography(ends[:, 0], ends[:, 1], cv2.USAC_MAGSAC, 5)
            fits += [] if matrix is None else [(inliers.sum(), matrix)]
    _, matrix = max(fits, key=lambda fit: fit[0])
    return lambda points: cv2.perspectiveTransform(points[None], matrix)[0]


def landmark_pairs():
    folder, rows = REAL_DATA / "registration-pairs", []
    for pair in pd.read_csv(folder / "pairs.csv").itertuples():
        images = read_grey(folder / pair.fixed), read_grey(folder / pair.moving)
        points, targets = np.hsplit(pd.read_csv(folder / pair.points).to_numpy() - 1.0, 2)
        placed = {"floor": move(fit_quadratic(points, targets), points)}
        placed |= {method.__name__: method(*images)(points) for method in (ours, sift)}
        row = {name: np.hypot(*(at - targets).T).mean() for name, at in placed.items()}
        rows.append(
            row | {f"{m.__name__}_s": cpu_seconds(partial(m, *images)) for m in (ours, sift)}
        )
    table = pd.DataFrame(rows)
    for name in ("ours", "sift"):
        excess = table[name] - table["floor"]
        print(
            f"{name}: {(excess <= 2).sum()} of {len(table)} within 2 px of the floor (median "
            f"{excess.median():.2f} px over it), {table[f'{name}_s'].mean():.3f} s a pair"
        )


def other_frames():
    sheet = pd.read_csv(REAL_DATA / "fa-frames" / "samples.csv")
    structures = [structure(read_grey(REAL_DATA / "fa-frames" / path)) for path in sheet["path"]]
    results = {True: [], False: []}
    for a, b in combinations(range(len(sheet)), 2):
        same = sheet["patient"][a] == sheet["patient"][b]
        results[same].append(register(structures[a], structures[b]))
    for same, found in results.items():
        agreement = [result.agreement for result in found]
        print(
            f"{'one patient' if same else 'different patients'}: {sum(r.ok for r in found)} of "
            f"{len(found)} pairs accepted, agreement {min(agreement):.2f} to {max(agreement):.2f}"
        )


if __name__ == "__main__":
    landmark_pairs()
    other_frames()
