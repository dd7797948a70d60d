"""Writes whatever a test has rendered as a PNG file. NumPy is imported only for what is not plain bytes."""

from __future__ import annotations

import os
import shutil
import struct
import sys
import zlib
from pathlib import Path
from typing import Any

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
#: PNG's colour type for each number of channels: grey, grey and alpha, RGB, RGBA.
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
#: The modes of Pillow that it saves as they are, and those whose numbers follow the rules for arrays.
_PNG_MODES = {"1", "L", "LA", "P", "RGB", "RGBA", "I;16", "I;16B"}
_NUMBER_MODES = {"I", "F", "I;16L", "I;16N"}


def save(picture: Any, path: Path) -> None:  # noqa: ANN401, since arrays share no type
    """Raises `TypeError` or `ValueError` for something that is not a picture."""
    __tracebackhide__ = True
    pillow = sys.modules.get("PIL.Image")
    if isinstance(picture, (str, os.PathLike)):
        shutil.copyfile(picture, path)
    elif isinstance(picture, (bytes, bytearray)) and picture.startswith(_SIGNATURE):
        path.write_bytes(picture)
    elif pillow and isinstance(picture, pillow.Image) and picture.mode not in _NUMBER_MODES:
        (picture if picture.mode in _PNG_MODES else picture.convert("RGBA")).save(path, "PNG")
    else:
        path.write_bytes(_encode(*_samples(picture)))


def _samples(picture: Any) -> tuple[tuple[int, ...], int, bytes]:  # noqa: ANN401
    """The shape, the bits of a sample, and the samples in PNG's order."""
    __tracebackhide__ = True
    try:
        view = memoryview(picture)
    except (TypeError, ValueError):
        if not hasattr(picture, "__array_interface__") and not hasattr(picture, "__array__"):
            kind = type(picture).__name__
            raise TypeError(f"a picture is an array, a Pillow image or the path of a PNG file, not {kind}") from None
    else:
        if view.format.lstrip("@=<>!") == "B":
            return view.shape or (), 8, view.tobytes()

    import numpy as np

    array = np.asarray(picture)
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind == "b":
        return array.shape, 8, (array * np.uint8(255)).tobytes()
    if kind == "u" and size <= 2:
        return array.shape, 8 * size, array.astype(f">u{size}").tobytes()
    if kind != "f":
        raise TypeError(f"a picture has uint8, uint16, bool or floats, not {array.dtype}: convert it with astype()")
    levels = np.rint(array.astype(np.float64) * 0xFFFF)
    # Clipping would make a white picture of floats that go up to 255, and that would pass for ever.
    wrong = np.argwhere(~((levels >= 0) & (levels <= 0xFFFF)))
    if len(wrong):
        index = tuple(wrong[0].tolist())
        raise ValueError(f"floats must be from 0 to 1, but the one at {index} is {array[index]}: scale or clip them")
    return array.shape, 16, levels.astype(">u2").tobytes()


def _encode(shape: tuple[int, ...], bits: int, samples: bytes) -> bytes:
    __tracebackhide__ = True
    channels = shape[2] if len(shape) == 3 else 1
    if len(shape) not in (2, 3) or channels not in _COLOUR_TYPES or 0 in shape:
        raise ValueError(f"a picture's shape is (height, width) or (height, width, 1 to 4 channels), not {shape}")
    height, width = shape[:2]
    stride = len(samples) // height
    # Each row starts with its filter, which is none.
    rows = b"".join(b"\0" + samples[start : start + stride] for start in range(0, len(samples), stride))
    header = struct.pack(">IIBBBBB", width, height, bits, _COLOUR_TYPES[channels], 0, 0, 0)
    return _SIGNATURE + _chunk(b"IHDR", header) + _chunk(b"IDAT", zlib.compress(rows)) + _chunk(b"IEND", b"")


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
