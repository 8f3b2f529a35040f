"""Checks on pixels that hold for every method: blank, saturated, duplicate and odd pictures."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
import pandas as pd

from retinaflow.io.images import image_format, read_page, scaled
from retinaflow.measure.exports.colour_scales import is_coloured, sample_colours
from retinaflow.measure.exports.correction import NO_CORRECTION, Correction
from retinaflow.study.compression import jpeg_step
from retinaflow.study.samples import Flag, Scan
from retinaflow.study.sheet_cells import number
from retinaflow.study.signatures import FEWEST_SIGNS, signature, simhash

NEAR_DUPLICATE = 0.55  # signatures of other eyes correlate up to 0.2, re-saved ones over 0.85
BLANK, SATURATED = 0.999, 0.25  # the share of pixels at one level; at the highest level
TELLING_VALUES = 8  # so many different decimals make a row of a table one person's
FLAG_COLUMNS = list(Flag._fields)


@dataclass(frozen=True)
class Preview:
    """One picture that stands for a scan, (H, W) or (H, W, 3), such as a volume's middle B-scan."""

    picture: np.ndarray
    format: str
    pixels: np.ndarray | None = None  # all of the scan, where that is more than the picture
    # Those to put right, as measuring reads them: `picture` if None, and none for a cube.
    pictures: Sequence[np.ndarray] | np.ndarray | None = None

    def to_examine(self) -> Sequence[np.ndarray] | np.ndarray:
        return [self.picture] if self.pictures is None else self.pictures

    def corrected(self, correction: Correction) -> np.ndarray:
        """The picture that stands for the scan, put right."""
        if not correction.changes_pixels:
            return self.picture
        middle = len(self.to_examine()) // 2
        return correction.apply(self.to_examine()[middle], middle).picture


def preview_image(scan: Scan) -> Preview:
    page = read_page(scan.path)
    return Preview(page.pixels, image_format(scan.path), pictures=[scaled(page)])


def describe(
    preview: Preview,
    correction: Correction = NO_CORRECTION,
    faults: Sequence[tuple[str, str, str]] = (),
) -> dict[str, object]:
    """For the checks: how a scan was saved, and what it shows once it is put right."""
    saved, picture = preview.picture, preview.corrected(correction)
    grey = _small_grey(picture)
    pixels = np.ascontiguousarray(saved if preview.pixels is None else preview.pixels)
    return {
        "format": preview.format,
        "bits": 8 * saved.itemsize,
        "hash": sha256(pixels.data).hexdigest()[:32],
        "simhash": simhash(grey if picture is saved else _small_grey(saved)),
        "jpeg_step": jpeg_step(saved),
        "findings": json.dumps(correction.findings),
        "faults": json.dumps(faults),
        "height": picture.shape[0],
        "width": picture.shape[1],
        "coloured": picture.ndim == 3
        and not correction.left_out
        and is_coloured(sample_colours(picture)),
        "blank": bool(np.mean(grey == np.median(grey)) >= BLANK),
        "saturated": float(np.mean(grey == grey.max())),
        "signature": signature(grey).tobytes(),
    }


def describe_cells(cells: Sequence[str]) -> dict[str, object]:
    """As `describe`, for a sample that has inputs and no picture.

    Two people may share an age and a sex, but not many decimals: only such a row has a hash.
    """
    values = [number(text) for text in cells]
    decimals = {value for value in values if value is not None and not value.is_integer()}
    own = sha256(repr(values).encode()).hexdigest()[:32] if len(decimals) >= TELLING_VALUES else ""
    saved = {"format": "cells", "bits": 0, "hash": own, "simhash": "", "jpeg_step": 1.0}
    shown = {"height": 1, "width": 1, "coloured": False, "blank": False, "saturated": 0.0}
    return saved | shown | {"findings": "[]", "faults": "[]", "signature": bytes(1)}


def _small_grey(picture: np.ndarray) -> np.ndarray:
    step = max(1, min(picture.shape[:2]) // 512)
    return np.nan_to_num(np.atleast_3d(picture[::step, ::step]).mean(axis=2, dtype=np.float32))


def correction_flags(pictures: pd.DataFrame) -> pd.DataFrame:
    """What was done to put each picture right. Of several layers, the message names its own."""
    by_layer = pictures["layer"].nunique() > 1
    flags = [
        Flag(sample, check, severity, f"{layer}: {message}" if by_layer else message)
        for sample, layer, findings in pictures[["sample", "layer", "findings"]].to_numpy()
        for check, severity, message in json.loads(findings)
    ]
    return pd.DataFrame(flags, columns=FLAG_COLUMNS, dtype=str)


def sizes(pictures: pd.DataFrame) -> pd.Series:
    return pictures["width"].astype(str) + "×" + pictures["height"].astype(str)


def picture_flags(pictures: pd.DataFrame, grey_expected: bool) -> pd.DataFrame:
    """Flags from a table of `describe` rows with their `sample` and `layer`."""
    all_blank = pictures.groupby("sample")["blank"].transform("all")
    size = sizes(pictures)
    usual = size.groupby(pictures["layer"]).transform(lambda of_layer: of_layer.mode()[0])
    # Among scans that were each cropped by hand, no size is odd.
    has_usual = (size == usual).groupby(pictures["layer"]).transform("mean") > 0.5
    checks = [
        (all_blank, "blank", "excluded", "Every picture is of one grey level"),
        (pictures["blank"] & ~all_blank, "blank", "warning", "A picture is of one grey level"),
        (
            (pictures["saturated"] > SATURATED) & ~pictures["blank"],
            "saturated",
            "warning",
            f"Over {SATURATED:.0%} of a picture is at its brightest level",
        ),
        (
            pictures["coloured"] & grey_expected,
            "colour",
            "warning",
            "A picture is coloured where grey is expected; its luminance was measured",
        ),
        (
            (size != usual) & has_usual,
            "size",
            "warning",
            "It is " + size + " px where most are " + usual,
        ),
        (
            pictures["bits"] != pictures["bits"].mode()[0],
            "bit_depth",
            "warning",
            "It has " + pictures["bits"].astype(str) + " bits a pixel, unlike most",
        ),
    ]
    flags = [
        pictures.assign(check=check, severity=severity, message=message).loc[hit, FLAG_COLUMNS]
        for hit, check, severity, message in checks
    ]
    faults = [
        Flag(sample, *fault)
        for sample, own in pictures[["sample", "faults"]].to_numpy()
        for fault in json.loads(own)
    ]
    flags += [pd.DataFrame(faults, columns=FLAG_COLUMNS, dtype=str)]
    return pd.concat([correction_flags(pictures), *flags], ignore_index=True).drop_duplicates()


def find_twins(pictures: pd.DataFrame) -> pd.DataFrame:
    """Pairs of samples (`sample`, `twin`, `identical`) that share a picture, or all but share one.

    Each picture is paired with the first that it matches, so the table stays as long as the sheet.
    """
    pictures = pictures[~pictures["blank"] & (pictures["hash"] != "")]
    first = pictures.groupby("hash")["sample"].transform("first")
    pairs = [(one, other, True) for one, other in zip(pictures["sample"], first, strict=True)]
    for _, layer in pictures.drop_duplicates("hash").groupby("layer"):
        samples = layer["sample"].to_numpy()
        owner = pd.factorize(samples)[0]
        signs = np.array([np.frombuffer(row, np.int8) for row in layer["signature"]], np.float32)
        lengths = np.sqrt(np.count_nonzero(signs, axis=1).clip(min=FEWEST_SIGNS))
        for start in range(0, len(signs), 512):
            block, seen = slice(start, start + 512), slice(start + 512)
            alike = signs[block] @ signs[seen].T > NEAR_DUPLICATE * np.outer(
                lengths[block], lengths[seen]
            )
            alike &= owner[block, None] > owner[seen]
            for row in np.flatnonzero(alike.any(axis=1)):
                pairs.append((samples[start + row], samples[alike[row].argmax()], False))
    twins = pd.DataFrame(pairs, columns=["sample", "twin", "identical"])
    return twins[twins["sample"] != twins["twin"]].drop_duplicates(["sample", "twin"])


def all_flags(
    listed: list[Flag],
    tables: list[pd.DataFrame],
    twins: pd.DataFrame,
    name: Callable[[str], str] = str,
) -> pd.DataFrame:
    """The rows of qc.csv, with each sample called by `name`. Both of two twins are flagged."""
    flags = [*listed]
    for table in tables:
        flags += map(Flag._make, table.reindex(columns=FLAG_COLUMNS).to_numpy())
    for first, second, identical in twins.to_numpy():
        check, how = ("duplicate", "The") if identical else ("near_duplicate", "Nearly the")
        for sample, twin in ((first, second), (second, first)):
            message = f"{how} same picture as {name(twin)}; the two count as one patient"
            flags.append(Flag(sample, check, "warning", message))
    named = {flag._replace(sample=name(flag.sample)) for flag in flags}
    return pd.DataFrame(sorted(named), columns=FLAG_COLUMNS)
