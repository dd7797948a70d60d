"""Looks for the Vulkan loader as this process would. A conda environment, for one, has libraries of its own."""

import _ctypes
import ctypes
import os
import sys


def is_loaded(name: str) -> bool:
    """Whether the library is in this process already."""
    if sys.platform == "win32":
        find = ctypes.WinDLL("kernel32").GetModuleHandleW
        find.argtypes, find.restype = [ctypes.c_wchar_p], ctypes.c_void_p
        return find(name) is not None
    else:
        try:
            _ctypes.dlclose(ctypes.CDLL(name, mode=os.RTLD_NOLOAD)._handle)
        except OSError:
            return False
        return True


def try_to_load(name: str) -> None:
    """Raises `OSError` if the library cannot be loaded, and otherwise unloads it again."""
    if sys.platform == "win32":
        # Mode 0 is the system's own search, which includes PATH and is what native libraries use.
        _ctypes.FreeLibrary(ctypes.CDLL(name, winmode=0)._handle)
    else:
        _ctypes.dlclose(ctypes.CDLL(name)._handle)
