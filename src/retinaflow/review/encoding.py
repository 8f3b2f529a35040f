"""Views as the page receives them: JSON, and pictures as PNG."""

import numpy as np

from retinaflow.framework import overlay
from retinaflow.framework.measuring import mask_runs
from retinaflow.framework.view import Picture, View
from retinaflow.io.levels import for_screen
from retinaflow.review.session import Case
from retinaflow.study.samples import DOUBT

Json = dict[str, object]


def palette_json() -> Json:
    return {
        "colours": overlay.COLOURS,
        "others": overlay.OTHER_COLOURS,
        "covering": sorted(overlay.COVERING),
        "opacity": overlay.MASK_OPACITY,
    }


def case_json(case: Case) -> Json:
    verdict = case.review.verdict
    return {
        "study": case.method.study.name,
        "name": case.name,
        "checks": sorted({flag.check for flag in case.flags if flag.severity != "note"}),
        "doubt": case.doubt,
        "verdict": verdict and verdict.kind,
        "reason": verdict and verdict.reason,
        "corrected": case.review.corrected,
        "actions": len(case.review.actions),
    }


def view_json(case: Case, view: View) -> Json:
    # Some checks compare scans, which only a run does. A correction outdates what it said.
    own = {flag.check for flag in view.flags}
    earlier = [flag for flag in case.flags if flag.check not in own and not case.review.corrected]
    flags = sorted([*view.flags, *earlier], key=lambda flag: -DOUBT[flag.severity])
    pictures = [
        {
            "name": each.name,
            "title": each.title,
            "width": each.pixels.shape[1],
            "height": each.pixels.shape[0],
            "aspect": float(each.aspect),
            "tools": each.tools._asdict() | {"crop": [""] if each.can_crop else []},
        }
        for each in view.pictures
    ]
    thickness = view.map and view.map._asdict() | {
        "thickness": _numbers(view.map.thickness, 0),
        "size_mm": _numbers(view.map.size_mm, 4),
        "centre_mm": _numbers(view.map.centre_mm, 4),
        "bscan": view.map.bscan.tolist(),
        "sectors": {place: _numbers(value, 0) for place, value in view.map.sectors.items()},
    }
    return {
        "case": case_json(case),
        "pictures": pictures,
        "first": view.first,
        "values": [[name, _value(value)] for name, value in view.values.items()],
        "flags": [flag._asdict() for flag in flags],
        "map": thickness,
    }


def overlays_json(picture: Picture) -> Json:
    """A mask is its vertical runs, as x, top, bottom, x, top, bottom and so on."""
    runs = {name: mask_runs({("", name): mask}) for name, mask in picture.masks.items()}
    return {
        "lines": {name: _numbers(points, 2) for name, points in picture.lines.items()},
        "guesses": {name: _numbers(points, 2) for name, points in picture.guesses.items()},
        "masks": {
            name: r[["x", "top", "bottom"]].to_numpy().ravel().tolist() for name, r in runs.items()
        },
        "circles": {name: _numbers(circles, 2) for name, circles in picture.circles.items()},
        "fovea": None if picture.fovea is None else _numbers(picture.fovea, 2),
        "box": picture.box and [int(side) for side in picture.box],
    }


def png(picture: Picture) -> bytes:
    """At full resolution. A screen shows 8 bits, so deeper pictures are stretched to those."""
    return overlay.png(for_screen(picture.pixels))


def _value(value: float | str) -> object:
    return value if isinstance(value, str) else _numbers(value, 6)


def _numbers(values: object, decimals: int) -> object:
    """JSON has no NaN."""
    rounded = np.round(np.asarray(values, float), decimals)
    return np.where(np.isfinite(rounded), rounded, np.array(None)).tolist()
