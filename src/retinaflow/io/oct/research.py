"""Volumes as research tools keep them: eyepy's `.eye`, Duke's `.mat` and RETOUCH's MetaImage."""

import re
import zlib
from pathlib import Path

import numpy as np

from retinaflow.io.decoders.page import check_size, refusal
from retinaflow.io.oct import heidelberg
from retinaflow.io.oct.positions import find_layout
from retinaflow.io.oct.volume import Volume, choose, eye_of, micrometres, traced
from retinaflow.measure.oct.boundaries import BM, ILM

_METAIMAGE_TYPES = {"MET_UCHAR": "u1", "MET_USHORT": "u2", "MET_SHORT": "i2", "MET_FLOAT": "f4"}
_METAIMAGE_HEADER = re.compile(rb".*?ElementDataFile[^\n]*\n?", re.DOTALL)
_MM = {"mm": 1.0, "µm": 1e-3, "um": 1e-3}


def read_eye(path: Path, number: int | None) -> Volume:
    choose(path, [path], number)
    try:
        from eyepy import EyeVolume
    except ImportError:
        remedy = "In retinaflow's folder, run: pip install '.[vendor]'"
        raise refusal(path, "needs the vendor extra", remedy) from None

    saved = EyeVolume.load(path)
    bscans = np.asarray(saved.data)
    ends = [(*bscan["start_pos"], *bscan["end_pos"]) for bscan in saved.meta["bscan_meta"]]
    layout, _ = find_layout(np.array(ends, float))
    scales = np.array([saved.scale_y, saved.scale_x, 0 if layout.pattern else saved.scale_z])
    spacing = micrometres(*scales * _MM.get(saved.scale_unit, 0))
    layers = {
        boundary: saved.layers[name].data
        for name, (_, boundary) in heidelberg.LAYERS.items()
        if name in saved.layers
    }
    eye = eye_of(saved.meta.get("laterality"))
    return Volume(bscans, spacing, eye, layout, traced(layers, bscans.shape[1]))


def read_mat(path: Path, number: int | None) -> Volume:
    """Duke's data sets hold `images` as (row, column, B-scan), and state no spacing."""
    from scipy.io import loadmat, matlab, whosmat

    choose(path, [path], number)
    is_hdf5 = matlab.matfile_version(path)[0] == 2
    shapes = {} if is_hdf5 else {name: shape for name, shape, _ in whosmat(path)}
    if len(shapes.get("images", ())) != 3:
        what = "is a MATLAB file of version 7.3, or without a volume named `images`"
        raise refusal(path, what, "Save the B-scans under that name with -v7, or as a TIFF stack")
    height, width, count = shapes["images"]
    check_size(path, count, height, width)
    arrays = loadmat(path, variable_names=["images", "layerMaps"])
    layers = {}
    if shapes.get("layerMaps") == (count, width, 3):  # MATLAB counts rows from 1
        layers = {ILM: arrays["layerMaps"][..., 0] - 1, BM: arrays["layerMaps"][..., 2] - 1}
    bscans = np.ascontiguousarray(np.moveaxis(arrays["images"], 2, 0))
    return Volume(bscans, layers=traced(layers, height))


def read_metaimage(path: Path, number: int | None) -> Volume:
    """`.mhd` beside its pixels, or `.mha` with them, with the axes column, row and B-scan."""
    choose(path, [path], number)
    fields, header_bytes = _metaimage_fields(path)
    width, height, count = map(int, fields["DimSize"].split())
    check_size(path, count, height, width)
    name = fields["ElementDataFile"]
    data = (
        path.read_bytes()[header_bytes:] if name == "LOCAL" else (path.parent / name).read_bytes()
    )
    is_big_endian = "True" in map(fields.get, ("BinaryDataByteOrderMSB", "ElementByteOrderMSB"))
    dtype = np.dtype(_METAIMAGE_TYPES[fields["ElementType"]])
    if fields.get("CompressedData") == "True":
        data = zlib.decompressobj().decompress(data, count * height * width * dtype.itemsize)
    pixels = np.frombuffer(data, dtype.newbyteorder(">" if is_big_endian else "<"))
    lateral, axial, between = map(float, fields.get("ElementSpacing", "0 0 0").split())
    bscans = pixels.astype(dtype).reshape(count, height, width)
    return Volume(bscans, micrometres(axial, lateral, between))


def _metaimage_fields(path: Path) -> tuple[dict[str, str], int]:
    with path.open("rb") as file:
        header = _METAIMAGE_HEADER.match(file.read(2**16))
    if not header:
        raise ValueError("its header names no ElementDataFile")
    lines = (line.partition("=") for line in header[0].decode(errors="replace").splitlines())
    return {name.strip(): value.strip() for name, _, value in lines}, header.end()
