"""Where the wheel has its files."""

import sys
from pathlib import Path

from swrast._error import Error

# Absolute from the start, since the program may change directory.
_PACKAGE = Path(__file__).absolute().parent


def _packaged(name: str) -> Path:
    path = _PACKAGE / name
    if not path.is_file():
        raise Error(f"{path} is missing: install swrast from a wheel, which `cargo xtask package` makes")
    return path


def manifest() -> Path:
    """The absolute path of the driver's manifest, as `VK_DRIVER_FILES` takes it."""
    return _packaged("lib/swrast_icd.json")


def executable() -> Path:
    """The absolute path of the `swrast` command."""
    return _packaged("bin/swrast.exe" if sys.platform == "win32" else "bin/swrast")
