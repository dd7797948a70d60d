"""Real shaders, whose reports have to reach the right tests."""

import os
import sys
from xml.etree import ElementTree

import pytest

import swrast

OPTIONS = ["--swrast", "--swrast-conformance-version=1.4.0.0"]
TESTS = """
    import subprocess, sys, unittest
    import client, pytest

    def in_child(place):
        subprocess.run([sys.executable, "-c", f"import client; client.race({place})"], check=True, capture_output=True)

    @pytest.fixture
    def before():
        client.race(2)

    @pytest.fixture
    def after():
        yield
        client.race(3)

    def test_call(): client.race(1)
    def test_sound(): assert client.count() == list(range(64))
    def test_set_up(before): pass
    def test_tear_down(after): pass
    def test_child(): in_child(1)
    def test_own_failure(): client.race(4); assert False, "its own"
    def test_skip(): client.race(5); pytest.skip()
    @pytest.mark.xfail(strict=True)
    def test_expected(): client.race(6)
    class TestCase(unittest.TestCase):
        def test_unittest(self): client.race(7)
    @pytest.mark.parametrize("level", [1, 2])
    def test_picture(golden, level): golden(memoryview(bytes([level])).cast("B", (1, 1)))
"""


def outcomes():
    """The outcome and the text of each test that did not simply pass."""
    cases = ElementTree.parse("junit.xml").iter("testcase")
    return {case.get("name"): (end.tag, end.text) for case in cases for end in case}


@pytest.mark.parametrize("workers", [0, 2])
def test_a_report_fails_the_test_in_which_it_came(project, workers):
    project.makepyfile(test_it=TESTS)
    options = [*OPTIONS, "--swrast-check", "--swrast-update", "--junitxml=junit.xml", f"-n{workers}"]
    result = project.runpytest_subprocess(*options)

    found = outcomes()
    assert found.pop("test_expected")[0] == "skipped"
    kind, text = found.pop("test_own_failure")
    assert (kind, "its own" in text) == ("failure", True)
    expected = {"test_call": 1, "test_child": 1, "test_set_up": 2, "test_tear_down": 3, "test_skip": 5}
    expected["test_unittest"] = 7
    assert found.keys() == expected.keys()
    for test, place in expected.items():
        kind, text = found[test]
        assert kind == ("error" if test in ("test_set_up", "test_tear_down") else "failure")
        assert text.count("swrast: data-race store") == 1
        assert f"offset {4 * place}," in text
    result.stdout.fnmatch_lines(["*_ test_own_failure _*", "*- swrast -*", "swrast: data-race*offset 16,*"])
    result.stdout.fnmatch_lines(["test_it.py::test_expected: data-race*offset 24,*"])
    result.stdout.no_fnmatch_line("*outside any test*")
    result.stdout.fnmatch_lines(["*written: 2*", "*test_picture-1.png", "*test_picture-2.png"])


@pytest.mark.parametrize("workers", [0, 1])
def test_a_report_while_conftest_loads_fails_the_run_and_no_test(project, workers):
    # Under xdist only the worker races, so that its log is the only way for the report.
    project.makeconftest(
        f"import os\nif {not workers} or 'PYTEST_XDIST_WORKER' in os.environ: import client; client.race(1)"
    )
    project.makepyfile(test_it="def test_sound(): pass")
    result = project.runpytest_subprocess(*OPTIONS, "--swrast-check-races", f"-n{workers}")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["swrast: *checks: races", "FAILED outside any test: data-race*"])
    assert result.ret == pytest.ExitCode.TESTS_FAILED


def test_checks_are_off_unless_asked_for(project):
    project.makeini("[pytest]\naddopts = --swrast\nswrast_conformance_version = 1.4.0.0")
    project.makepyfile(test_it="import client\ndef test_it(): client.race(1); assert 'swrast' in client.name()")
    assert project.runpytest_subprocess().ret == pytest.ExitCode.OK


def test_an_enclosing_swrast_run_chooses_the_checks_and_gets_the_log(project):
    project.makepyfile(test_it="import client\ndef test_it(): client.race(1)")
    run = [swrast.executable(), "run", "--no-xvfb", "--report=found.sarif", "--"]
    project.run(*run, sys.executable, "-m", "pytest", *OPTIONS).assert_outcomes(failed=1)
    assert "data-race" in (project.path / "found.sarif").read_text()


def test_checks_that_saw_no_device_fail_the_run(project, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    project.makepyfile(test_it="def test_elsewhere(): pass")
    result = project.runpytest_subprocess(*OPTIONS, "--swrast-check")
    result.stdout.fnmatch_lines(["FAILED: no process opened a swrast device*"])
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    assert os.listdir(tmp_path) == []


def test_a_test_that_wgpu_fails_names_the_option(project):
    project.makepyfile(test_it="import client\ndef test_it(): client.device()")
    result = project.runpytest_subprocess("--swrast")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["Pass --swrast-conformance-version=1.4.0.0*"])
