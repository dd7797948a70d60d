"""The pytest plugin's options. Every run of pytest loads this module, and it does nothing without `--swrast`."""

from __future__ import annotations

import pytest

from swrast._error import Error
from swrast._plugin.golden import Fixture, Golden, Updates
from swrast._plugin.session import Session

__all__ = ["Golden"]

#: The options of `swrast run` that turn checks on. Each is a flag here, with `--swrast-` before it.
_CHECKS = {
    "check": "make all three checks below, and fail each test in which one reports",
    "check-bounds": "report shaders' accesses out of bounds or through invalid descriptors",
    "check-races": "report shaders' data races and divergent barriers",
    "check-undefined": "report shaders' uses of values that were never set",
}
_SESSION = "swrast-session"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("swrast", "the swrast Vulkan driver")
    group.addoption("--swrast", action="store_true", help="run on swrast and no other Vulkan driver")
    group.addoption("--swrast-update", action="store_true", help="write the golden pictures that are new or differ")
    for name, effect in _CHECKS.items():
        group.addoption(f"--swrast-{name}", action="store_true", help=effect)
    version = "the conformance version that swrast reports. wgpu and pygfx need one, such as 1.4.0.0"
    group.addoption("--swrast-conformance-version", metavar="A.B.C.D", help=version)
    parser.addini("swrast_conformance_version", version)
    parser.addini("swrast_golden_dir", "the folder of golden pictures, from each test file's own", default="golden")
    parser.addini("swrast_output_dir", "the folder for pictures that fail, from the rootdir", default="swrast-output")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Selects the driver before any conftest.py can import a Vulkan library. Each worker of xdist comes here too."""
    given, plugins = vars(early_config.known_args_namespace), early_config.pluginmanager
    flags = [name for name in [*_CHECKS, "update"] if given[f"swrast_{name}".replace("-", "_")]]
    if flags and not given["swrast"]:
        raise pytest.UsageError(f"--swrast-{flags[0]} needs --swrast")
    if not given["swrast"] or given["help"]:
        # A plugin that is off must not hide another's fixture of the same name.
        if not any(hasattr(plugin, "golden") for plugin in plugins.get_plugins()):
            plugins.register(Fixture())
        return

    options = [f"--{name}" for name in flags if name in _CHECKS]
    version = given["swrast_conformance_version"] or early_config.getini("swrast_conformance_version")
    if version:
        options.append(f"--conformance-version={version}")
    try:
        session = Session(options)
    except Error as error:
        raise pytest.UsageError(f"--swrast: {error}") from None
    early_config.add_cleanup(session.close)
    plugins.register(session, _SESSION)
    plugins.register(Fixture())
    if "update" in flags:
        plugins.register(Updates())


def pytest_configure(config: pytest.Config) -> None:
    if config.option.swrast and not config.option.help and not config.pluginmanager.has_plugin(_SESSION):
        raise pytest.UsageError("--swrast: a conftest.py is too late to load the plugin; pass `-p swrast` instead")
