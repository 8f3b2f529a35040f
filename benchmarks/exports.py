"""How often exported pictures are put right, how often clean ones are touched, and the cost.

python benchmarks/exports.py [clean] [traits] [faint] [letters] [kinds] [cost] [SEED]
"""

import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from retinaflow import load_model, measure_image
from retinaflow.demo import angiogram, exports
from retinaflow.demo.export_forms import traits
from retinaflow.io.images import read_image
from retinaflow.measure.exports.examine import examine

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
FA_MODEL = ROOT / "tests" / "data" / "models" / "fa_leakage-2.zip"
SETS = {
    "bscan": sorted(folder.name for folder in DATA.glob("oct-*") if folder.name != "oct-vendor"),
    "octa": [*sorted(folder.name for folder in DATA.glob("octa*")), "rossa"],
    "angiogram": ["fa-frames", "registration-pairs"],
    "fundus": ["fundus-idrid", "registration-pairs"],
}
# How many pictures of each set are given every trait, and the spacing that the set states.
SPECTRALIS = {"axial_um": 3.87, "lateral_um": 11.3}
DRAWN = {
    "bscan": {
        "oct-miami": (3, SPECTRALIS),
        "oct-bonn-drusen": (3, SPECTRALIS),
        "oct-noor": (5, {}),
        "oct-octdl": (5, {}),
    },
    "octa": {"octa500-3mm": (12, {"fov_mm": 3}), "octa-faz": (4, {"fov_mm": 3})},
}
ANGIOGRAMS = 3
SEED = int(sys.argv[-1]) if sys.argv[-1].isdecimal() else 0
WORDS = ["Superficial", "Deep", "0.27", "FAZ 0.31", "0.412 mm2", "58.3%", "OD 3x3", "ILM-IPL"]
FONTS = ["DejaVu Sans", "DejaVu Sans:bold", "DejaVu Sans Mono", "DejaVu Serif", "STIXGeneral"]
TOLERANCE = {"bscan": 0.02, "octa": 0.1, "angiogram": 0.1}


def pictures(name, kind):
    for path in sorted((DATA / name).rglob("*")):
        is_picture = path.suffix in (".png", ".jpg", ".jpeg", ".bmp", ".tif")
        if is_picture and path.parent.name not in ("masks", "fluid", "faz"):
            picture = read_image(path)
            if name != "registration-pairs" or (picture.ndim == 3) == (kind == "fundus"):
                yield path, picture


def clean():
    """Every picture that is touched, by set, so that each can be looked at."""
    total = 0
    for kind, names in SETS.items():
        for name in names:
            touched = {}
            for path, picture in pictures(name, kind):
                total += 1
                if findings := examine([picture], kind).findings:
                    checks = "+".join(finding.check for finding in findings)
                    touched.setdefault(checks, []).append(path.stem)
            for checks, stems in touched.items():
                print(f"{name}: {checks}: {len(stems)} ({', '.join(stems[:10])})")
    print(f"of {total} pictures")


def kinds():
    for real, names in SETS.items():
        some = [each for name in names for _, each in list(pictures(name, real))[::5]]
        for expected in (kind for kind in SETS if kind != real):
            left_out = sum(examine([picture], expected).left_out for picture in some)
            print(f"{real} given as {expected}: {left_out} of {len(some)} left out")
    frames = [each for name in SETS["angiogram"] for _, each in pictures(name, "angiogram")]
    middles = [
        each[len(each) // 4 : -len(each) // 4, each.shape[1] // 4 : -each.shape[1] // 4]
        for each in frames
    ]
    left_out = sum(examine([picture], "octa").left_out for picture in middles)
    print(f"the middle of an angiogram given as octa: {left_out} of {len(middles)} left out")


def save(picture, path):
    Image.fromarray(picture).save(path, compress_level=1)
    return path


def measure_one(kind, picture, cells, folder):
    """Mean thickness or the zone's area; NaN with the checks that name the cause."""
    method, name = ("oct_layers", "retina_mean") if kind == "bscan" else ("octa_rings", "zone_area")
    [tables] = measure_image(save(picture, folder / "scan.png"), method, **cells).values()
    values = tables.get("measurements", pd.DataFrame()).filter(like=name).to_numpy()
    return (values.item(0) if values.size else np.nan), tables["flags"]


def measure_film(frames, times, folder):
    paths = [save(frame, folder / f"{number}.png") for number, frame in enumerate(frames)]
    sheet = pd.DataFrame({"sample": "eye", "time_s": times, "path": paths})
    sheet.to_csv(folder / "samples.csv", index=False)
    applied = load_model(FA_MODEL).predict(folder / "samples.csv")
    return applied.predictions["area_mm2"].item(), applied.qc


def eyes(kind, folder):
    """Each eye's name, and a function that measures it under a trait."""
    rng = np.random.default_rng(SEED)
    if kind == "angiogram":
        frames = list(pictures("fa-frames", kind))
        for number in rng.permutation(len(frames)):
            path, frame = frames[number]
            ground = cv2.resize(frame, (320, 320), interpolation=cv2.INTER_AREA)
            film = angiogram.film(angiogram.generate_eye(ground, rng), rng)
            yield path.stem, lambda trait, film=film: _film_under(trait, film, folder)
        return
    for name, (count, cells) in DRAWN[kind].items():
        grey = [(path, picture) for path, picture in pictures(name, kind) if picture.ndim == 2]
        for number in rng.choice(len(grey), count, replace=False):
            path, picture = grey[number]
            yield path.stem, lambda t, p=picture, c=cells: measure_one(kind, t(p), c, folder)


def _film_under(trait, film, folder):
    frames = [trait(frame) for frame in film.frames[1::2]]
    if (correction := examine(frames, "angiogram")).left_out:  # `predict` has no sample then
        return np.nan, pd.DataFrame(correction.findings)
    return measure_film(frames, film.times[1::2], folder)


def faint_traits(kind):
    """Those that the rules often or always miss."""
    word = partial(exports.writing, text="Superficial", at=(0.35, 0.47), size=15)
    forms = {
        "grey letters": partial(word, colour=140, at=(0.1, 0.3)),
        "grey letters in the middle": partial(word, colour=140),
        "black letters in the middle": partial(word, colour=exports.BLACK),
        "thin letters in the middle, JPEG": exports.together(
            partial(word, font="STIXGeneral"), partial(exports.jpeg, quality=75)
        ),
        "jet at other levels": lambda p: exports.false_colour(np.uint8(255 * (p / 255) ** 0.8)),
        "JPEG of quality 60": partial(exports.jpeg, quality=60),
    }
    if kind == "bscan":
        forms["smoothed white tracing"] = smoothed_tracing
    return {} if kind == "angiogram" else {("", form): trait for form, trait in forms.items()}


def smoothed_tracing(bscan):
    line = (exports.surface_line(bscan) == exports.RED).all(axis=2).astype(np.float32)
    cover = (2 * cv2.GaussianBlur(line, (3, 3), 0.6)).clip(0, 1)
    return np.uint8(bscan + 0.9 * cover * (255 - bscan))


def with_traits(traits=traits):
    for kind, tolerance in TOLERANCE.items():
        if not traits(kind):
            continue
        tally, measured = Counter(), 0
        with TemporaryDirectory() as folder:
            for name, under in eyes(kind, Path(folder)):
                if not (right := under(np.array)[0]) > 0:
                    continue  # the clean picture has no value to compare with
                for (_, form), trait in traits(kind).items():
                    value, flags = under(trait)
                    if abs(value / right - 1) <= tolerance:
                        tally["right"] += 1
                    elif np.isnan(value):
                        causes = flags.loc[flags["severity"] != "note", "check"]
                        tally[f"empty ({form}: {', '.join(causes)})"] += 1
                    else:
                        tally["another number"] += 1
                        print(f"  {name}, {form}: {value / right - 1:+.1%}")
                if (measured := measured + 1) == ANGIOGRAMS and kind == "angiogram":
                    break
        print(f"{kind}: {measured} eyes × {len(traits(kind))} forms", dict(tally.most_common()))


def letters():
    """Every eye of one set, with a word of some font, size and shade across its fovea."""
    rng, tally = np.random.default_rng(SEED), Counter()
    with TemporaryDirectory() as folder:
        area = partial(measure_one, "octa", cells={"fov_mm": 3}, folder=Path(folder))
        for path, picture in pictures("octa500-3mm", "octa"):
            text, font = str(rng.choice(WORDS)), str(rng.choice(FONTS))
            at, size = rng.uniform((0.33, 0.42), (0.48, 0.58)), int(rng.integers(11, 19))
            shade = int(rng.choice([0, 0, 110, 128, 140, 160, 180, 200, 255]))
            written = exports.writing(picture, text, at, size, shade, font)
            if rng.random() < 0.2:
                written = exports.jpeg(written, 90)
            if not (right := area(picture)[0]) > 0:
                continue
            error = area(written)[0] / right - 1
            if abs(error) > TOLERANCE["octa"]:
                print(f"  {path.stem}, {font}, {size} px, level {shade}: {error:+.1%}")
                tally["another number"] += 1
            else:
                tally["empty" if np.isnan(error) else "right"] += 1
    print(dict(tally.most_common()))


def cost():
    """Processor time to examine and apply, over that of the whole of `measure_image` without."""
    off = {"picture_box": "whole", "picture_colours": "luminance", "picture_polarity": "normal"}
    off |= {"picture_overlays": "keep", "picture_orientation": "upright", "picture_kind": "right"}
    for kind, name, method, cells in (
        ("bscan", "oct-miami", "oct_layers", SPECTRALIS),
        ("bscan", "oct-noor", "oct_layers", {}),
        ("bscan", "oct-duke-dme", "oct_layers", SPECTRALIS),
        ("octa", "octa500-3mm", "octa_rings", {"fov_mm": 3}),
        ("octa", "octa500-3mm", "octa_texture", {}),
    ):
        some = list(pictures(name, kind))[:30]
        measure_image(some[0][0], method, **cells)
        step = whole = 0.0
        for path, picture in some:
            start = time.process_time()
            examine([picture], kind).apply(picture)
            between = time.process_time()
            measure_image(path, method, **cells | off)
            step, whole = step + between - start, whole + time.process_time() - between
        each = 1000 / len(some)
        print(f"{method}, {name}: {step * each:.1f} of {whole * each:.1f} ms, {step / whole:.0%}")

    rng = np.random.default_rng(0)
    ground = next(pictures("fa-frames", "angiogram"))[1]
    film = angiogram.film(angiogram.generate_eye(ground, rng), rng)
    with TemporaryDirectory() as folder:
        measure_film(film.frames, film.times, Path(folder))
        start = time.process_time()
        examine(film.frames, "angiogram")
        between = time.process_time()
        measure_film(film.frames, film.times, Path(folder))
        step, whole = between - start, time.process_time() - between
    print(f"fa_leakage: {step * 1000:.0f} of {whole * 1000:.0f} ms, {step / whole:.0%}")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    parts = {
        "clean": clean,
        "traits": with_traits,
        "faint": partial(with_traits, faint_traits),
        "letters": letters,
        "kinds": kinds,
        "cost": cost,
    }
    for part in [name for name in parts if name in sys.argv] or parts:
        print(f"\n{part}")
        parts[part]()
