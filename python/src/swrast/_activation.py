"""Selects the driver for this process. The command says which variables that takes, so `swrast run` sets the same."""

from __future__ import annotations

import json
import os
import shlex
import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec

from swrast import _command, _loader
from swrast._error import Error
from swrast._files import manifest

WGPU_HIDES = "wgpu hides a driver that reports no conformance version, and swrast has no certificate"
#: The command sets it where it has found a loader on macOS. It only counts for processes that start later.
_MACOS_SEARCH_PATH = "DYLD_FALLBACK_LIBRARY_PATH"


@dataclass(frozen=True)
class Selection:
    """The answer of `swrast environment`."""

    #: The variables to set, or with `None` to remove.
    variables: dict[str, str | None]
    #: Those that get the path of the wheel's manifest. Under `swrast run` there are none, and its choice stands.
    manifest_variables: list[str]
    loader: str
    how_to_get_the_loader: str
    #: The checks that are on afterwards.
    checks: list[str]
    reports_conformance: bool


def select(options: Iterable[str], *, changes_more: bool = False) -> Selection:
    """Gives this process the environment that a program gets from `swrast run` with these options.

    `changes_more` says that the caller will set other variables, for which it must not be too late either.
    """
    path = str(manifest())
    if os.pathsep in path:
        raise Error(f"the Vulkan loader would split {path} at its {os.pathsep!r}: install swrast in another folder")
    selection = Selection(**json.loads(_command.ask("environment", *options, "python").stdout))
    wanted = {**selection.variables, **dict.fromkeys(selection.manifest_variables, path)}
    changes = {name: value for name, value in wanted.items() if os.environ.get(name) != value}

    if not _loader.is_loaded(selection.loader):
        _ensure_loader(selection)
    elif changes_more or changes.keys() - {_MACOS_SEARCH_PATH}:
        raise Error(
            f"it is too late to select swrast or change its settings, since {selection.loader} is loaded already: "
            "do it before importing any library that uses Vulkan"
        )

    for name, value in changes.items():
        if value is None:
            del os.environ[name]
        else:
            os.environ[name] = value
    return selection


def _ensure_loader(selection: Selection) -> None:
    try:
        _loader.try_to_load(selection.loader)
    except OSError as error:
        folders = selection.variables.get(_MACOS_SEARCH_PATH)
        if folders:
            fix = f"start Python with {_MACOS_SEARCH_PATH}={shlex.quote(folders)}, or through `swrast run`"
            raise Error(f"the Vulkan loader is installed where this process does not look: {fix}") from None
        raise Error(f"there is no Vulkan loader ({error}): {selection.how_to_get_the_loader}") from None


def activate(*, conformance_version: str | None = None) -> None:
    """Makes swrast the only Vulkan driver of this process and its children, and makes libraries choose Vulkan.

    Call it before any Vulkan library loads. Calling it again with the same argument does nothing.

    `conformance_version` is what the driver is to report in place of 0.0.0.0. wgpu, and so pygfx, sees the device only
    with one such as "1.4.0.0".

    Raises `swrast.Error`, and changes nothing, if there is no Vulkan loader, if it is loaded already, or if the
    process is an elevated one on Windows and `swrast register` has not been run.
    """
    selection = select([] if conformance_version is None else [f"--conformance-version={conformance_version}"])
    is_undecided = conformance_version is None and not selection.reports_conformance
    if is_undecided and ("wgpu" in sys.modules or find_spec("wgpu") is not None):
        warnings.warn(
            f'{WGPU_HIDES}: pass conformance_version="1.4.0.0" to swrast.activate(), or "0.0.0.0" to leave it so',
            stacklevel=2,
        )
