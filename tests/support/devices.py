"""Files as OCT devices write them, around given B-scans.

`ends` is (B-scan, 4): x and y of each B-scan's first and last column in mm, with y downwards.
"""

import struct

import imagecodecs
import numpy as np
from PIL import Image
from pydicom import Dataset


def raster(count, degrees=0.0, step=0.5, length=6.0):
    """Superior first and left to right, then turned clockwise about the middle."""
    y = step * (np.arange(count) - (count - 1) / 2)
    points = np.array([-length / 2, length / 2]) + 1j * y[:, None]
    return (points * np.exp(1j * np.radians(degrees)) + (5 + 5j)).view(float)


def star(count):
    return np.vstack([raster(1, 180 * i / count) for i in range(count)])


def item(**values):
    dataset = Dataset()
    dataset.update(values)
    return dataset


def on_localizer(ends, kind="LINEAR"):
    """Per-frame groups that place the frames on a localizer of 10 µm a pixel."""
    places = (
        item(ReferenceCoordinates=list(100 * end[[1, 0, 3, 2]]), OphthalmicImageOrientation=kind)
        for end in ends
    )
    return [item(OphthalmicFrameLocationSequence=[place]) for place in places]


def in_patient(end):
    """The tags that place one frame by the patient's axes."""
    x, y = (end[2:] - end[:2]) / np.hypot(*(end[2:] - end[:2]))
    return {
        "ImagePositionPatient": np.round([end[0], 0, -end[1]], 6).tolist(),
        "ImageOrientationPatient": np.round([x, 0, -y, 0, 1, 0], 6).tolist(),
    }


def patient_groups(ends):
    return [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=tags["ImagePositionPatient"])],
            PlaneOrientationSequence=[
                item(ImageOrientationPatient=tags["ImageOrientationPatient"])
            ],
        )
        for tags in map(in_patient, ends)
    ]


def save_dicom(path, pixels, spacing_um=None, frames=None, bits=8, **values):
    dataset = item(SOPClassUID="1.2.840.10008.5.1.4.1.1.77.1.5.4", Modality="OPT")
    dataset.set_pixel_data(np.ascontiguousarray(pixels), "MONOCHROME2", bits)
    if spacing_um:
        axial, lateral, between = (round(value / 1000, 7) for value in spacing_um)
        measures = item(PixelSpacing=[axial, lateral], SliceThickness=between)
        dataset.SharedFunctionalGroupsSequence = [item(PixelMeasuresSequence=[measures])]
    if frames:
        dataset.PerFrameFunctionalGroupsSequence = frames
    dataset.update(values)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def linear(bscans):
    """The raw intensities that Heidelberg's devices display as these grey levels."""
    return np.clip(np.exp(bscans / 255 * 8.285 - 8.3) - 2.44e-4, 0, 1)


def save_vol(path, bscans, ends, layers=None, pattern=3, patient=b""):
    """`layers` is (B-scan, line, column), with the lines ILM, BM, RNFL and so on."""
    count, height, width = bscans.shape
    layers = np.empty((count, 0, width)) if layers is None else layers
    size = 256 + 4 * layers[0].size
    header = struct.pack(
        "<12s3I3d2I2dId4sQiI36x24s",
        *(b"HSF-OCT-103", width, count, height, 6 / width, 0, 0.0039, 4, 4, 0.01, 0.01, 30, 0),
        *(b"OD", 0, pattern, size, patient),
    )
    parts = [header.ljust(2048, b"\0"), bytes(16)]
    for bscan, end, lines in zip(bscans, ends, layers, strict=True):
        start = struct.pack("<12sI4d2I", b"HSF-BS-103", size, *end, len(lines), 256)
        parts += [start.ljust(256, b"\0"), lines.astype("<f4"), linear(bscan).astype("<f4")]
    path.write_bytes(b"".join(map(bytes, parts)))
    return path


def e2e_series(bscans, ends, series=1, side=b"R", layers=None):
    def chunk(index, kind, body):
        fields = (0, 0, 0, len(body), 0, 1, 1, series, 2 * index, 1, 0, kind, 0)
        return struct.pack("<12s8Ii2H2I", b"MDbData", *fields) + body

    count, height, width = bscans.shape
    fraction, exponent = np.frexp(linear(bscans).clip(min=1e-9))
    codes = ((exponent + 62) * 1024 + np.rint((2 * fraction - 1) * 1024)).astype("<u2")
    parts = [chunk(0, 11, bytes(14) + side + bytes(12))]
    for i in reversed(range(count)):
        picture = struct.pack("<5I", 0, 0, 0, height, width) + codes[i].tobytes()
        degrees = ends[i] / 0.2896
        header = struct.pack("<3I4fI2f24xI", 0, height, width, *degrees, 0, 0, 0.0039, count)
        parts += [chunk(i, 0x40000000, picture), chunk(i, 10004, header.ljust(104, b"\0"))]
        for line, rows in enumerate(() if layers is None else layers[i]):
            start = struct.pack("<4I20x", 0, line, 0, width)
            parts.append(chunk(i, 10019, start + rows.astype("<f4").tobytes()))
    return b"".join(parts)


def save_e2e(path, bscans, ends, layers=None):
    path.write_bytes(e2e_series(bscans, ends, layers=layers))
    return path


def save_xml(path, bscans, ends, layers=None):
    def point(x, y):
        return f"<Coord><X>{x}</X><Y>{y}</Y></Coord>"

    images = ""
    for i, (bscan, end) in enumerate(zip(bscans, ends, strict=True)):
        Image.fromarray(bscan).save(path.with_name(f"{i}.tif"))
        lines = "".join(
            f"<SegLine><Name>{name}</Name><Array>{' '.join(map(str, rows))}</Array></SegLine>"
            for name, rows in zip(("ILM", "BM"), () if layers is None else layers[i], strict=False)
        )
        images += f"""<Image><ImageType><Type>OCT</Type></ImageType><OphthalmicAcquisitionContext>
            <ScaleX>{6 / bscan.shape[1]}</ScaleX><ScaleY>0.0039</ScaleY>
            <Start>{point(*end[:2])}</Start><End>{point(*end[2:])}</End>
            </OphthalmicAcquisitionContext><Segmentation>{lines}</Segmentation>
            <ImageData><ExamURL>file:///C:\\export\\{i}.tif</ExamURL></ImageData></Image>"""
    series = f"<Series><Laterality>R</Laterality>{images}</Series>"
    path.write_text(f"<HEDX><LastName>Müller</LastName>{series}</HEDX>", "cp1252")
    return path


def save_fda(path, bscans, mode=2, contours=None, patient=b"", date=(2020, 1, 2, 3, 4, 5)):
    """`contours` holds rows (B-scan, column) by Topcon's name of the line."""
    count, height, width = bscans.shape
    packed = [bytes(imagecodecs.jpeg2k_encode(bscan)) for bscan in bscans]
    chunks = [
        (b"@PATIENT_INFO_02", struct.pack("<32x32s40xB600x", patient, 1)),
        (b"@CAPTURE_INFO_02", struct.pack("<2B104x6H", 1, mode, *date)),
        (
            b"@IMG_JPEG",
            struct.pack("<B8x3I4x", mode, width, height, count)
            + b"".join(struct.pack("<I", len(one)) + one for one in packed),
        ),
        (b"@PARAM_SCAN_04", struct.pack("<12x3d25x", 6, 6, 3.9)),
    ]
    for name, rows in (contours or {}).items():
        heights = np.rint(height - rows[::-1]).astype("<u2").tobytes()
        chunks.append((b"@CONTOUR_INFO", struct.pack("<20s2x2I4x", name, width, count) + heights))
    body = (
        bytes([len(name)]) + name + struct.pack("<I", len(data)) + data for name, data in chunks
    )
    path.write_bytes(b"FOCTFDA" + bytes(8) + b"".join(body) + b"\0")
    return path


def save_optovue(path, bscans):
    count, height, width = bscans.shape
    bscans.swapaxes(1, 2)[..., ::-1].astype("<f4").tofile(path)
    path.with_suffix(".txt").write_text(
        f"Eye Scanned=OS\nOCT Window Height= {height}\nScan Depth={0.003 * height:.3f} mm\n"
        f"XY Scan Length= {width}\nXY Scan Usage= {count}\nXY Scan Size1=6.00\n"
    )
    return path


def save_bioptigen(path, bscans, scan_type=1):
    def field(key, value):
        if not isinstance(value, bytes):
            value = struct.pack("<d" if isinstance(value, float) else "<I", value)
        return struct.pack("<I", len(key)) + key.encode() + struct.pack("<I", len(value)) + value

    def group(key, **fields):
        return field(key, b"".join(field(*pair) for pair in fields.items()) + bytes(4))

    count, height, width = bscans.shape
    header = group(
        "FRAMEHEADER", FRAMECOUNT=count, LINECOUNT=width, LINELENGTH=height, SAMPLEFORMAT=2,
        DESCRIPTION=b"eye", XMIN=0.0, XMAX=1.0, XCAPTION=b"x", YMIN=0.0, YMAX=1.0, YCAPTION=b"y",
        SCANTYPE=scan_type, SCANDEPTH=0.003 * height, SCANLENGTH=6.0, AZSCANLENGTH=6.0,
        ELSCANLENGTH=3.0, OBJECTDISTANCE=0.0, SCANANGLE=0.0, SCANS=count, FRAMES=1, DOPPLERFLAG=0,
        CONFIG=b"none",
    )  # fmt: skip
    frames = (
        group(
            "FRAMEDATA",
            FRAMEDATETIME=struct.pack("<8H", 2020, 1, 4, 2, 3, 4, 5, 0),
            FRAMETIMESTAMP=0.0,
            FRAMELINES=width,
            FRAMESAMPLES=bscan.T.astype("<u2").tobytes(),
        )
        for bscan in bscans
    )
    path.write_bytes(b"\xa5\xa7\xff\xff\x01\x00" + header + b"".join(frames))
    return path
