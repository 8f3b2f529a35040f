import cv2
import numpy as np
import pandas as pd

from retinaflow.demo.octa import generate_eye
from retinaflow.pipeline.jobs.rows import patient_groups
from retinaflow.study.quality import Preview, describe, find_twins, picture_flags

EYES = [generate_eye("healthy", 160, ("superficial",), seed)["superficial"] for seed in range(8)]


def described(*pictures):
    return pd.DataFrame(
        {"sample": sample, "layer": ""} | describe(Preview(picture, "PNG"))
        for sample, picture in pictures
    )


def test_copies_are_twins_even_when_resized_and_compressed():
    smaller = cv2.resize(EYES[1], (140, 140), interpolation=cv2.INTER_AREA)
    resaved = cv2.imdecode(cv2.imencode(".jpg", smaller)[1], cv2.IMREAD_GRAYSCALE)
    black = np.zeros((160, 160), np.uint8)
    others = ("copy", EYES[0]), ("resaved", resaved), ("black", black), ("dark", black)
    twins = find_twins(described(*zip("abcdefgh", EYES, strict=True), *others))
    assert twins.to_numpy().tolist() == [["copy", "a", True], ["resaved", "b", False]]


def test_each_fault_is_flagged_and_a_good_picture_is_not():
    black = np.zeros_like(EYES[0])
    pictures = described(
        ("good", EYES[0]),
        ("empty", black),
        ("half", black),
        ("half", EYES[1]),
        ("burnt", np.where(EYES[2] > np.median(EYES[2]), 255, EYES[2])),
        ("small", EYES[3][:100]),
        ("deep", EYES[4].astype(np.uint16) * 200),
        ("red", np.dstack([EYES[5], black, black])),
    )
    flags = picture_flags(pictures, grey_expected=True)
    assert set(flags[["sample", "check", "severity"]].itertuples(index=False)) == {
        ("empty", "blank", "excluded"),
        ("half", "blank", "warning"),
        ("burnt", "saturated", "warning"),
        ("small", "size", "warning"),
        ("deep", "bit_depth", "warning"),
        ("red", "colour", "warning"),
    }


def test_twins_join_their_patients_even_through_a_sample_outside_the_task():
    rows = pd.DataFrame({"sample": list("abcd"), "patient": ["1", "1", "2", "a"]})
    twins = pd.DataFrame({"sample": ["x", "x"], "twin": ["b", "c"]})
    assert patient_groups(rows, twins).tolist() == [0, 0, 0, 1]
