"""The `golden` fixture. `swrast compare` does the comparing and the updating."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from swrast import _command
from swrast._plugin import names, pictures

if TYPE_CHECKING:
    from pluggy import Result

#: The status of `swrast compare` for pictures that differ.
_DIFFERENT = 1
#: The attribute of a test, and then of its next report, that lists the golden pictures it has written.
_WRITTEN = "swrast_written"


class Golden:
    """The type of the `golden` fixture."""

    def __init__(self, item: pytest.Item) -> None:
        self._item = item
        self._stems: set[str] = set()
        self._unnamed = 0

    def __call__(
        self,
        picture: object,
        name: str | None = None,
        *,
        tolerance: int | None = None,
        max_pixels: int | None = None,
        flip: float | None = None,
        flip_peak: float | None = None,
        psnr: float | None = None,
    ) -> None:
        """Fails unless `picture` is like the test's stored one.

        `picture` is an array, a Pillow image or the path of a PNG file. `name` tells the pictures of one test apart,
        which are otherwise numbered. The thresholds are those of `swrast compare`; with none, pixels must be equal.
        """
        __tracebackhide__ = True
        config = self._item.config
        if not config.option.swrast:
            pytest.skip("golden pictures are compared only with --swrast")
        limits = {"tolerance": tolerance, "max-pixels": max_pixels, "flip": flip, "flip-peak": flip_peak, "psnr": psnr}
        thresholds = [f"--{option}={limit}" for option, limit in limits.items() if limit is not None]
        files = _Files(self._item, self._take_stem(name))
        files.remove_outputs()

        # A picture that passes leaves nothing in the project, which may be read-only.
        with tempfile.TemporaryDirectory(prefix="swrast-") as folder:
            actual = Path(folder, "actual.png").absolute()
            pictures.save(picture, actual)
            is_new = not os.path.lexists(files.golden)
            if not is_new and _compare(files.golden, actual, thresholds) is None:
                return
            if config.option.swrast_update:
                _compare(files.golden, actual, ["--update"])
                vars(self._item).setdefault(_WRITTEN, []).append(str(files.golden))
                return
            files.keep(actual)

        if is_new:
            raise AssertionError(
                f"there is no golden picture {files.golden}\n"
                f"  actual: {files.actual}\n"
                "If that is right, keep it with: pytest --swrast --swrast-update"
            )
        figures = _compare(files.golden, files.actual, [*thresholds, f"--diff={files.diff}", f"--html={files.page}"])
        # Pictures of different sizes have no diff.
        paths = {"golden": files.golden, "actual": files.actual, "diff": files.diff, "page": files.page}
        listed = "".join(f"  {label + ':':7} {path}\n" for label, path in paths.items() if path.exists())
        raise AssertionError(
            f"the picture is not the golden one: {figures}\n{listed}"
            "If the change is meant, accept it with: pytest --swrast --swrast-update"
        )

    def _take_stem(self, name: str | None) -> str:
        __tracebackhide__ = True
        if name is None:
            self._unnamed += 1
            name = None if self._unnamed == 1 else str(self._unnamed)
        chain = self._item.listchain()
        file = max(position for position, node in enumerate(chain) if isinstance(node, pytest.File))
        stem = names.file_stem([node.name for node in chain[file + 1 :]], name)
        if stem in self._stems:
            raise ValueError(f"this test already has a picture named {name!r}")
        self._stems.add(stem)
        return stem


def _compare(golden: Path, actual: Path, options: list[str]) -> str | None:
    """The command's figures if the pictures differ."""
    __tracebackhide__ = True
    done = _command.ask("compare", *options, str(golden), str(actual), answers=(0, _DIFFERENT))
    return done.stdout.partition("\n")[0].rpartition(f"{actual.name}: ")[2] if done.returncode else None


class _Files:
    """The absolute paths of one picture."""

    def __init__(self, item: pytest.Item, stem: str) -> None:
        config, module = item.config, item.path.with_suffix("")
        self.golden = module.parent / str(config.getini("swrast_golden_dir")) / module.name / f"{stem}.png"
        self._root = config.rootpath / str(config.getini("swrast_output_dir"))
        inside = module.relative_to(config.rootpath if module.is_relative_to(config.rootpath) else module.anchor)
        folder = self._root / inside
        self.actual, self.diff, self.page = (folder / f"{stem}.{end}" for end in ("actual.png", "diff.png", "html"))

    def remove_outputs(self) -> None:
        """Those of an earlier run must not pass for this one's."""
        for path in (self.actual, self.diff, self.page):
            if path.is_file():
                path.unlink()

    def keep(self, actual: Path) -> None:
        # A folder that was there is the user's, who may want it in Git.
        is_ours = not self._root.exists()
        self.actual.parent.mkdir(parents=True, exist_ok=True)
        if is_ours:
            (self._root / ".gitignore").write_text("*\n")
        shutil.copyfile(actual, self.actual)


class Fixture:
    """The plugin that provides the fixture."""

    @pytest.fixture
    def golden(self, request: pytest.FixtureRequest) -> Golden:
        """Compares a picture with the test's stored PNG file: `golden(picture)`. Without --swrast, that skips."""
        return Golden(request.node)


class Updates:
    """The plugin that lists what `--swrast-update` has written."""

    def __init__(self) -> None:
        self._written: list[str] = []

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Result[pytest.TestReport], None]:
        # The report is what reaches the terminal from a worker of xdist.
        report = (yield).get_result()
        vars(report)[_WRITTEN] = vars(item).pop(_WRITTEN, [])

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._written += getattr(report, _WRITTEN, [])

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.section(f"swrast: golden pictures written: {len(self._written)}")
        for path in sorted(self._written):
            terminalreporter.line(path)
