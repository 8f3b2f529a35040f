import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.pictures import SAVED_AGAIN, described, jpeg

from retinaflow.demo.octa import generate_eye
from retinaflow.io.images import read_image
from retinaflow.study.compression import jpeg_step
from retinaflow.study.familiar import familiar_flags, training_copies
from retinaflow.study.signatures import _bits, _directions, best_agreement, signature, simhash

EYES = [generate_eye("healthy", 160, ("superficial",), seed)["superficial"] for seed in range(8)]


def copies_among(new, trained):
    trained = described(dict(enumerate(trained)))
    return training_copies(described(new), trained["hash"], trained["simhash"])


def test_a_training_picture_is_known_however_it_was_saved_again_and_no_other_is():
    again = {way: save(EYES[1]) for way, save in SAVED_AGAIN.items()}
    assert copies_among(again | dict(enumerate(EYES[4:])), EYES[:4]) == set(SAVED_AGAIN)


@pytest.mark.parametrize(("name", "count"), [("octa500-3mm", 60), ("oct-noor", 100)])
def test_real_pictures_likewise(real_data, name, count):
    paths = pd.read_csv(real_data / name / "samples.csv")["path"][:count]
    pictures = [read_image(real_data / name / path) for path in paths]
    again = {(way, n): save(pictures[n]) for way, save in SAVED_AGAIN.items() for n in range(5)}
    others = dict(enumerate(pictures[count // 2 :]))
    assert copies_among(again | others, pictures[: count // 2]) == set(again)


def test_pictures_without_detail_are_not_taken_for_each_other():
    ramp = np.tile(np.arange(128, dtype=np.uint8), (128, 1))
    assert copies_among({"turned": ramp.T, "same": ramp}, [ramp]) == {"same"}


@given(st.floats(0, 1))
def test_agreement_follows_the_angle_between_signatures(share):
    first, other = (eye.astype(np.float32) for eye in EYES[:2])
    second = share * first + (1 - share) * other
    cosine = np.corrcoef([signature(each, order=1).ravel() for each in (first, second)])[0, 1]
    expected = 1 - np.arccos(cosine) / np.pi
    assert best_agreement([simhash(second)], [simhash(first)]) == pytest.approx(expected, abs=0.08)


def test_the_simhash_that_saved_models_hold_does_not_change():
    picture = (np.arange(128 * 128).reshape(128, 128) ** 2 % 251).astype(np.float32)
    assert simhash(picture)[:16] == "fe0d5054ca8d80a8"


def test_a_simhash_does_not_give_the_picture_back():
    picture = EYES[0][16:144, 16:144].astype(np.float32)
    guess = _bits([simhash(picture)])[0] @ _directions()
    thumbnail = picture.reshape(64, 2, 64, 2).mean(axis=(1, 3))
    assert np.corrcoef(guess, thumbnail.ravel())[0, 1] ** 2 < 0.05


def test_every_sample_that_counts_as_a_training_patient_is_flagged():
    samples = pd.DataFrame(
        {"sample": list("abcde"), "patient": list("11234"), "group": [0, 0, 1, 1, 2]}
    )
    flags = familiar_flags(samples, copies={"a"}, patients={"2"})
    assert {flag.sample: flag.check for flag in flags} == {
        "a": "in_training",
        **dict.fromkeys("bcd", "same_patient"),
    }


@pytest.mark.parametrize(("quality", "step"), [(30, 20), (60, 10), (80, 5), (90, 2), (95, 1)])
def test_the_jpeg_step_is_read_from_the_pixels_of_a_crop(quality, step):
    # The median of the standard's table at these frequencies is 12, which libjpeg scales.
    assert step == round(12 * (50 / quality if quality < 50 else 2 - quality / 50))
    colour = np.dstack([EYES[0] // 2 + 90, EYES[0] // 2 + 50, EYES[0] // 3 + 30])
    for picture in (*EYES[:3], colour):
        assert jpeg_step(jpeg(picture, quality)[3:, 5:]) == step


def test_a_picture_that_was_never_compressed_has_no_step():
    odd = [np.zeros((50, 50), np.uint8), EYES[0][:9], EYES[0][:24, :24], EYES[0].astype(np.uint16)]
    assert {jpeg_step(picture) for picture in [*EYES, *odd]} == {1}
