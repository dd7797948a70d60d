"""Pillow reads back what is written, as an independent decoder."""

import ctypes
import io
import sys

import numpy as np
import pytest
from PIL import Image

from swrast._plugin import pictures

RGBA = np.random.default_rng(1).integers(0, 256, (5, 7, 4), dtype=np.uint8)
DEEP = np.random.default_rng(2).integers(0, 65536, (5, 7), dtype=np.uint16)


class Interface:
    def __init__(self, array):
        self.array, self.__array_interface__ = array, array.__array_interface__


class Convertible:
    def __array__(self, dtype=None, copy=None):
        return RGBA


@pytest.fixture
def saved(tmp_path):
    def save(picture):
        pictures.save(picture, tmp_path / "saved.png")
        return np.asarray(Image.open(io.BytesIO((tmp_path / "saved.png").read_bytes())))

    return save


CASES = {
    "rgba": (RGBA, RGBA),
    "rgb with gaps": (RGBA[..., :3], RGBA[..., :3]),
    "grey and alpha": (RGBA[..., :2], RGBA[..., :2]),
    "one channel": (RGBA[..., :1], RGBA[..., 0]),
    "flipped bgr": (RGBA[::-1, ::2, 2::-1], RGBA[::-1, ::2, 2::-1]),
    "fortran order": (np.asfortranarray(RGBA), RGBA),
    "broadcast": (np.broadcast_to(RGBA[:1], RGBA.shape), np.stack([RGBA[0]] * 5)),
    "bool": (RGBA[..., 0] > 99, np.where(RGBA[..., 0] > 99, 255, 0)),
    "uint16": (DEEP.T, DEEP.T),
    "big-endian": (DEEP.astype(">u2"), DEEP),
    # Pillow keeps the high bytes of deep colours.
    "uint16 rgba": (RGBA.astype(np.uint16) * 256 + 7, RGBA),
    "float32 rgb": (RGBA[..., :3].astype(np.float32) / 255, RGBA[..., :3]),
    "float64": (DEEP / 65535, DEEP),
    "float16": (np.array([[0, 0.25, 1]], np.float16), [[0, 16384, 65535]]),
    "rounding error": (np.array([[-1e-7, 1 + 1e-7]]), [[0, 65535]]),
    "array interface": (Interface(RGBA[:, ::-1]), RGBA[:, ::-1]),
    "__array__": (Convertible(), RGBA),
    "buffer of uint16": (memoryview(DEEP.tobytes()).cast("H", DEEP.shape), DEEP),
    "pillow": (Image.fromarray(RGBA), RGBA),
    "pillow uint16": (Image.fromarray(DEEP), DEEP),
    "pillow float": (Image.new("F", (1, 1), 0.25), [[16384]]),
    "pillow cmyk": (Image.new("CMYK", (1, 1), (255, 0, 0, 0)), [[[0, 255, 255, 255]]]),
}


@pytest.mark.parametrize("case", CASES)
def test_the_file_has_the_pixels(saved, case):
    picture, expected = CASES[case]
    assert saved(picture).tolist() == np.asarray(expected).tolist()


def test_a_png_file_is_taken_by_its_path_or_its_bytes(saved, tmp_path):
    path = tmp_path / "é given.png"
    Image.fromarray(RGBA).save(path)
    for picture in [path, str(path), path.read_bytes()]:
        assert saved(picture).tolist() == RGBA.tolist()


def test_buffers_of_bytes_need_no_numpy(saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "numpy", None)
    assert saved(memoryview(RGBA.tobytes()).cast("B", RGBA.shape)).tolist() == RGBA.tolist()
    assert saved((ctypes.c_uint8 * 2 * 2)((1, 2), (3, 4))).tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("picture", "words"),
    [
        (None, "not NoneType"),
        (b"raw", r"not \(3,\)"),
        (np.zeros((3, 8, 8), np.uint8), r"not \(3, 8, 8\)"),
        (np.zeros((0, 8), np.uint8), r"not \(0, 8\)"),
        (np.zeros((2, 2), np.int64), "not int64"),
        (np.array([[0, 255.0]]), r"at \(0, 1\) is 255.0"),
        (np.array([[np.nan]]), "is nan"),
    ],
)
def test_what_is_no_picture_is_refused_with_the_reason(saved, picture, words):
    with pytest.raises((TypeError, ValueError), match=words):
        saved(picture)
