"""Selects the driver for a run of pytest, and turns what the driver logs into failures.

Under xdist each worker has a session and a log. What the summary needs of a test travels as an attribute of its report,
and the worker's log follows when the worker ends.
"""

from __future__ import annotations

import sys
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from swrast._activation import WGPU_HIDES, select
from swrast._files import manifest
from swrast._plugin.log import Log, events, reports

if TYPE_CHECKING:
    from pluggy import Result

ONCE = "A process reports each place in a shader once, so later tests that reach the same place do not fail."
WGPU_ADVICE = (
    f"{WGPU_HIDES}.\nPass --swrast-conformance-version=1.4.0.0, or set swrast_conformance_version in pytest's "
    "configuration."
)


def _failure(message: str) -> pytest.ExceptionInfo[BaseException]:
    try:
        pytest.fail(message, pytrace=False)
    except pytest.fail.Exception:
        return pytest.ExceptionInfo.from_current()


class Session:
    def __init__(self, options: list[str]) -> None:
        self._selection = select(options, changes_more=True)
        self._log = Log()
        #: All that has been read of the log, and of the workers' logs.
        self._lines: list[str] = []
        self._has_device = False
        self._is_worker = False
        self._has_run_tests = False
        self._has_faults = False
        #: The test of each report, and the reports that belong to none.
        self._in_tests: list[tuple[str, str]] = []
        self._outside_tests: list[str] = []

    def _read(self) -> str:
        return self._add(self._log.read_new())

    def _add(self, lines: str) -> str:
        self._lines.append(lines)
        self._has_device |= bool(events(lines, "device"))
        return lines

    def close(self) -> None:
        self._read()
        self._log.close(pass_on="" if self._is_worker else "".join(self._lines))

    def pytest_report_header(self) -> str:
        return f"swrast: {manifest()}, checks: {', '.join(self._selection.checks) or 'none'}"

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self) -> Generator[None, None, None]:
        # What was reported during collection is not the first test's fault.
        self._outside_tests += reports(self._read())
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, Result[pytest.TestReport], None]:
        """Fails the set-up, the call or the tear-down during which the driver has reported."""
        found = reports(self._read())
        message = "\n".join([*(f"swrast: {line}" for line in found), "", ONCE])
        failure = _failure(message) if found else None
        # As an exception of the test's own, it is what `xfail`, `--pdb` and other plugins expect.
        if call.excinfo is None:
            call.excinfo = failure
        report = (yield).get_result()
        if not found:
            if report.failed and self._is_hidden_from_wgpu():
                report.sections.append(("swrast", WGPU_ADVICE))
            return
        vars(report)["swrast_reports"] = found
        if report.skipped and not hasattr(report, "wasxfail"):
            report.outcome, report.longrepr = "failed", message
        elif call.excinfo is not failure:
            report.sections.append(("swrast", message))

    def _is_hidden_from_wgpu(self) -> bool:
        return "wgpu" in sys.modules and not self._selection.reports_conformance and not self._has_device

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self) -> Generator[None, Result[pytest.CollectReport], None]:
        report = (yield).get_result()
        self._outside_tests += reports(self._read())
        if report.failed and self._is_hidden_from_wgpu():
            report.sections.append(("swrast", WGPU_ADVICE))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._has_run_tests |= report.when == "call" and not report.skipped
        found = getattr(report, "swrast_reports", [])
        self._in_tests += [(report.nodeid, line) for line in found]
        # A plugin that tries a failed test again sees it pass, since the report does not come again.
        self._has_faults |= bool(found) and not hasattr(report, "wasxfail")

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:  # noqa: ANN401, since xdist is optional
        # A worker that has crashed has no output.
        lines, outside_tests = getattr(node, "workeroutput", {}).pop("swrast", ("", []))
        self._add(lines)
        self._outside_tests += outside_tests

    def _has_checked_nothing(self) -> bool:
        return bool(self._selection.checks) and self._has_run_tests and not self._has_device

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._outside_tests += reports(self._read())
        has_failed = self._has_faults or self._outside_tests or self._has_checked_nothing()
        output = getattr(session.config, "workeroutput", None)
        if output is not None:
            self._is_worker = True
            output["swrast"] = ("".join(self._lines), self._outside_tests)
        elif session.exitstatus == pytest.ExitCode.OK and has_failed:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        # An `xfail` hides a report that later tests do not get again, so all are listed.
        lines = [f"{test}: {line}" for test, line in self._in_tests]
        lines += [f"FAILED outside any test: {line}" for line in dict.fromkeys(self._outside_tests)]
        lines += reports("".join(self._lines), "incomplete")
        if self._has_checked_nothing():
            lines.append("FAILED: no process opened a swrast device, so no shader was checked")
        elif self._has_run_tests and not self._has_device:
            lines.append("no process opened a swrast device")
        if lines:
            terminalreporter.section("swrast")
            terminalreporter.line("\n".join(lines))
