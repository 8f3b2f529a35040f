import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread
from pydicom.fileset import FileSet
from support.devices import item, on_localizer, patient_groups, raster, save_dicom

from retinaflow.errors import InputError
from retinaflow.io.oct.positions import STAR, Layout
from retinaflow.io.volumes import read_volume

PAGES = np.arange(5, dtype=np.uint8)[:, None, None] * np.ones((8, 100), np.uint8)


def test_dicom_gives_spacing_and_eye(tmp_path):
    volume = read_volume(save_dicom(tmp_path / "a", PAGES, (3.9, 11.7, 120), ImageLaterality="L"))
    assert (volume.spacing, volume.eye, volume.layout) == ((3.9, 11.7, 120), "OS", Layout())
    assert np.array_equal(volume.bscans, PAGES)


def test_bits_stored_set_the_grey_scale_of_a_volume(tmp_path):
    volume = read_volume(save_dicom(tmp_path / "a", PAGES.astype(np.uint16) * 1023, bits=12))
    assert volume.bscans.max() / 65535 == pytest.approx(4092 / 4095, abs=1e-3)


def test_a_folder_follows_instance_numbers_and_ignores_a_millimetre_a_pixel(tmp_path):
    for i, name in enumerate("cab"):
        save_dicom(tmp_path / name, PAGES[i], InstanceNumber=i + 1, PixelSpacing=[1, 1])
    volume = read_volume(tmp_path)
    assert np.array_equal(volume.bscans, PAGES[:3]) and volume.spacing == (None, None, None)
    Image.fromarray(PAGES[0]).save(tmp_path / "d.png")
    with pytest.raises(InputError, match="other pictures beside DICOM"):
        read_volume(tmp_path)


@pytest.mark.parametrize(
    ("written", "known"),
    [
        ((2, 2, 4), (None, None, None)),
        ((20, 20, 200), (None, None, None)),
        ((15, 15, 20), (None, None, None)),
        ((11.6, 11.3, 20), (None, None, None)),
        ((3.87, 10, 50), (3.87, None, None)),
        ((2, 11.7, 47), (2, 11.7, 47)),
    ],
)
def test_a_converters_placeholder_is_no_spacing_and_its_positions_are_none(
    tmp_path, written, known
):
    heights = (round(i * written[2] / 1000, 6) for i in range(5))
    frames = [item(PlanePositionSequence=[item(ImagePositionPatient=[0, 0, z])]) for z in heights]
    path = save_dicom(tmp_path / "a", PAGES, written, frames, ImageType=["DERIVED", "SECONDARY"])
    volume = read_volume(path)
    assert (volume.spacing, volume.layout) == (known, Layout())
    assert any(volume.placeholder) == (written != known)


def test_a_slice_of_one_millimetre_is_no_distance(tmp_path):
    assert read_volume(save_dicom(tmp_path / "a", PAGES, (3.9, 60, 1000))).spacing == (
        3.9,
        60,
        None,
    )


def test_a_stated_distance_is_kept_where_the_localizer_nearly_agrees(tmp_path):
    path = save_dicom(tmp_path / "a", PAGES, (3.9, 60, 480), on_localizer(raster(5)))
    assert read_volume(path).spacing.bscan_um == 480


def test_positions_that_are_all_alike_say_nothing(tmp_path):
    path = save_dicom(tmp_path / "a", PAGES, (3.9, 60, 120), patient_groups(raster(5, step=0)))
    volume = read_volume(path)
    assert (volume.spacing.bscan_um, volume.layout) == (120, Layout())


@pytest.mark.parametrize(
    ("tags", "pattern"),
    [
        ({"SeriesDescription": "Macula_Radial 12"}, STAR),
        ({"ScanPatternTypeCodeSequence": [item(CodeMeaning="Radial B-scan pattern")]}, STAR),
        ({"SeriesDescription": "Cross-sections from the start"}, ""),
    ],
)
def test_without_positions_a_star_is_known_by_its_name(tmp_path, tags, pattern):
    volume = read_volume(save_dicom(tmp_path / "a", PAGES, (3.9, 60, 120), **tags))
    assert (volume.layout.pattern, volume.spacing.bscan_um) == (pattern, None if pattern else 120)


def test_en_face_frames_are_no_bscans(tmp_path):
    with pytest.raises(InputError, match="en face"):
        read_volume(save_dicom(tmp_path / "a", PAGES, None, on_localizer(raster(5), "TRANSVERSE")))


def test_a_folder_gives_its_one_volume_and_passes_over_the_localizer(tmp_path):
    save_dicom(tmp_path / "oct.dcm", PAGES)
    assert np.array_equal(read_volume(tmp_path).bscans, PAGES)
    save_dicom(tmp_path / "infrared.dcm", PAGES[0, :, :8], Modality="OP")
    assert np.array_equal(read_volume(tmp_path).bscans, PAGES)


def test_a_dicomdir_lists_its_volumes(tmp_path):
    study = {"PatientID": "7", "StudyDate": "20200102", "StudyTime": "12", "StudyID": "1"}
    study |= {"StudyInstanceUID": "1.2", "SeriesNumber": 1, "InstanceNumber": 1}
    files = FileSet()
    for i, (side, pixels, modality) in enumerate(
        [("R", PAGES[0], "OP"), ("R", PAGES, "OPT"), ("L", PAGES[:3], "OPT")]
    ):
        tags = {"ImageLaterality": side, "Modality": modality, "SeriesInstanceUID": f"1.2.{i}"}
        files.add(dcmread(save_dicom(tmp_path / "one", pixels, **study, **tags)))
    files.write(disc := tmp_path / "disc")
    (disc / "viewer.exe").write_bytes(b"MZ")
    for path in (disc, disc / "DICOMDIR"):
        with pytest.raises(InputError, match=r"1 is OD with 5 B-scans \(7, 20200102\); 2 is OS"):
            read_volume(path)
        assert np.array_equal(read_volume(path, 2).bscans, PAGES[:3])
