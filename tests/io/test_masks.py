import nibabel
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageFilter, ImageOps
from roifile import ROI_TYPE, ImagejRoi, roiwrite

from retinaflow.errors import InputError
from retinaflow.io.masks import read_labels, read_mask
from retinaflow.measure.fundus.regions import find_regions

MASK = np.zeros((40, 60), np.uint8)
MASK[4:14, 6:20] = MASK[24:34, 30:38] = 1


def save(path, pixels, orientation=1):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(pixels).save(path, exif=exif)
    return path


def as_shown(pixels, orientation, folder):
    with Image.open(save(folder / "shown.png", pixels, orientation)) as image:
        return np.array(ImageOps.exif_transpose(image))


@pytest.fixture
def photograph(tmp_path):
    return save(tmp_path / "eye.jpg", MASK)


@pytest.mark.parametrize(
    "pixels",
    [
        MASK,
        MASK > 0,
        MASK * 255,
        MASK.astype(np.uint16) * 1000,
        MASK[..., None] * np.uint8([0, 0, 128]),
        MASK[..., None] * np.uint8([1, 0, 0]),
        MASK[..., None] * np.uint8([255, 0, 0, 255]),
    ],
)
def test_every_way_to_save_a_mask_reads_alike(tmp_path, photograph, pixels):
    assert np.array_equal(read_mask(save(tmp_path / "m.png", pixels), photograph, (40, 60)), MASK)


@pytest.mark.parametrize("inks", [(1, 2), (100, 200), ([255, 0, 0], [0, 255, 0])])
def test_labels_that_touch_stay_apart(tmp_path, photograph, inks):
    pixels = np.zeros((40, 60, 3), np.uint8)
    pixels[5:10, 5:10], pixels[5:10, 10:15] = inks
    labels = read_labels(save(tmp_path / "m.png", pixels), photograph, [(40, 60)])
    assert find_regions(labels).areas.tolist() == [25, 25]


@pytest.mark.parametrize(("name", "blur"), [("m.jpg", 0), ("m.png", 1)])
def test_compression_and_soft_edges_add_no_regions(tmp_path, photograph, name, blur):
    Image.fromarray(MASK * 255).filter(ImageFilter.GaussianBlur(blur)).save(tmp_path / name)
    labels = read_labels(tmp_path / name, photograph, [(40, 60)])
    assert find_regions(labels).areas == pytest.approx([140, 80], abs=4)


def test_a_mask_of_the_wrong_size_names_both_files(tmp_path, photograph):
    with pytest.raises(InputError, match=r"m\.png: is 40×60 pixels, but .*eye\.jpg is 60×40"):
        read_mask(save(tmp_path / "m.png", MASK.T), photograph, (40, 60, 3))


def test_black_on_white_is_refused(tmp_path, photograph):
    with pytest.raises(InputError, match="not black"):
        read_mask(save(tmp_path / "m.png", 255 - MASK * 255), photograph, (40, 60))


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_mask_follows_a_quarter_turn_whichever_way_it_was_drawn(tmp_path, orientation):
    photograph = save(tmp_path / "eye.jpg", MASK, orientation)
    for drawn in (MASK, as_shown(MASK, orientation, tmp_path)):
        mask = save(tmp_path / "m.png", drawn)
        assert np.array_equal(read_mask(mask, photograph, MASK.shape), MASK)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_rotation_that_fits_both_ways_is_refused_unless_the_mask_has_a_tag(tmp_path, orientation):
    square = MASK[:, :40]
    photograph = save(tmp_path / "eye.jpg", square, orientation)
    with pytest.raises(InputError, match=r"m\.png.*eye\.jpg.*EXIF"):
        read_mask(save(tmp_path / "m.png", square), photograph, square.shape)
    tagged = save(tmp_path / "m.png", square, orientation)
    assert np.array_equal(read_mask(tagged, photograph, square.shape), square)


def with_palette(path, codes, colours, **options):
    image = Image.fromarray(codes)
    image.putpalette(np.ravel(colours).tolist())
    image.save(path, **options)
    return path


@pytest.mark.parametrize("name", ["m.png", "m.tif", "m.bmp"])
@pytest.mark.parametrize(
    ("codes", "colours"),
    [
        (MASK, [[255, 255, 255], [200, 0, 0]]),
        (MASK, [[68, 1, 84], [253, 231, 37]]),
        (MASK, [[0, 0, 0], [0, 0, 0], [9, 9, 9]]),
        (1 - MASK, [[255, 255, 255], [0, 0, 0]]),  # as an optimiser may number them
    ],
)
def test_a_palette_does_not_hide_the_mask(tmp_path, photograph, name, codes, colours):
    mask = with_palette(tmp_path / name, codes, colours)
    assert np.array_equal(read_mask(mask, photograph, MASK.shape), MASK)


@pytest.mark.parametrize("stored", [MASK * 255, MASK > 0, MASK.astype("u2"), 255 - MASK * 255])
def test_an_inverting_table_does_not_hide_the_mask(tmp_path, photograph, stored):
    tifffile.imwrite(tmp_path / "m.tif", stored, photometric="miniswhite")
    assert np.array_equal(read_mask(tmp_path / "m.tif", photograph, MASK.shape), MASK)


def nifti(path, voxels):
    nibabel.Nifti1Image(voxels, np.diag([-1, -1, 1, 1])).to_filename(path)
    return path


@pytest.mark.parametrize("name", ["m.nii", "m.nii.gz"])
@pytest.mark.parametrize("width", [40, 60])
def test_nifti_has_x_first(tmp_path, photograph, name, width):
    labels = (MASK * np.arange(1, 41)[:, None].clip(max=3))[:, :width]
    mask = nifti(tmp_path / name, labels.T[..., None].astype(np.float32))
    assert np.array_equal(read_labels(mask, photograph, [labels.shape]), labels)


def test_a_nifti_volume_is_no_mask_of_a_picture(tmp_path, photograph):
    with pytest.raises(InputError, match="60×40×2 voxels"):
        read_mask(nifti(tmp_path / "m.nii", np.dstack([MASK.T] * 2)), photograph, MASK.shape)


def box(kind, left, top, right, bottom):
    return ImagejRoi(roitype=kind, left=left, top=top, right=right, bottom=bottom, name=kind.name)


def test_rois_hold_the_pixels_that_imagej_counts(tmp_path, photograph):
    outline = ImagejRoi.frompoints([[30, 24], [38, 24], [38, 34], [30, 34]], name="outline")
    roiwrite(tmp_path / "RoiSet.zip", [box(ROI_TYPE.RECT, 6, 4, 20, 14), outline])
    labels = read_labels(tmp_path / "RoiSet.zip", photograph, [MASK.shape])
    assert np.array_equal(labels > 0, MASK) and (labels[4, 6], labels[24, 30]) == (1, 2)
    # ImageJ measures 80 pixels in an oval of 10 by 10.
    box(ROI_TYPE.OVAL, 5, 5, 15, 15).tofile(tmp_path / "m.roi")
    assert read_mask(tmp_path / "m.roi", photograph, MASK.shape).sum() == 80


def test_a_composite_roi_keeps_its_hole(tmp_path, photograph):
    def square(low, high):  # 0 moves, 1 draws a line and 4 closes
        return [0, low, low, 1, high, low, 1, high, high, 1, low, high, 4]

    roi = box(ROI_TYPE.RECT, 5, 5, 15, 15)
    roi.multi_coordinates = np.array(square(5, 15) + square(8, 12), np.float32)
    roi.shape_roi_size = len(roi.multi_coordinates)
    roi.tofile(tmp_path / "m.roi")
    assert read_mask(tmp_path / "m.roi", photograph, MASK.shape).sum() == 100 - 16


@pytest.mark.parametrize(
    ("roi", "complaint"),
    [
        (box(ROI_TYPE.LINE, 1, 1, 9, 9), "without an area"),
        (box(ROI_TYPE.RECT, 100, 5, 120, 9), "outside .*eye.jpg"),
    ],
)
def test_a_roi_that_marks_nothing_is_refused(tmp_path, photograph, roi, complaint):
    roi.tofile(tmp_path / "m.roi")
    with pytest.raises(InputError, match=complaint):
        read_mask(tmp_path / "m.roi", photograph, MASK.shape)
