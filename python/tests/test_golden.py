"""These runs of pytest open no device, so they share this process."""

import os
from unittest import mock

import pytest
from PIL import Image

TEST = """
    import pytest
    def grey(*levels):
        return memoryview(bytes(levels)).cast("B", (1, len(levels)))
    def test_scene(golden):
        {}
"""
GOLDEN = "golden/test_it/test_scene.png"
OUTPUTS = "swrast-output/test_it/test_scene"


@pytest.fixture
def run(pytester):
    def run(body, *options):
        pytester.makepyfile(test_it=TEST.format(body))
        with mock.patch.dict(os.environ), mock.patch("sys.dont_write_bytecode", True):
            return pytester.runpytest_inprocess(*options)

    return run


def pixels(path):
    with Image.open(path) as image:
        return list(image.tobytes())


def test_a_golden_is_made_only_on_request_and_then_holds(run, pytester):
    result = run("golden(grey(1, 2))", "--swrast")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["E *there is no golden picture *test_scene.png", "E *--swrast --swrast-update"])
    assert not os.path.exists("golden")
    assert pixels(f"{OUTPUTS}.actual.png") == [1, 2]

    result = run("golden(grey(1, 2))", "--swrast", "--swrast-update")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["*golden pictures written: 1*", str(pytester.path / GOLDEN)])
    assert pixels(GOLDEN) == [1, 2]
    run("golden(grey(1, 2))", "--swrast").assert_outcomes(passed=1)
    assert os.listdir("swrast-output/test_it") == []


def test_a_failure_has_the_figures_and_the_files(run, pytester):
    run("golden(grey(1, 2, 3))", "--swrast", "--swrast-update")
    result = run("golden(grey(1, 2, 10))", "--swrast")
    result.assert_outcomes(failed=1)
    files = {"golden": GOLDEN, "actual": f"{OUTPUTS}.actual.png", "diff": f"{OUTPUTS}.diff.png"}
    files["page"] = f"{OUTPUTS}.html"
    figures = "E *not the golden one: 1 of 3 pixels differ, by up to 7 levels, first at (2, 0)"
    lines = [f"E *{label}: *{pytester.path / path}" for label, path in files.items()]
    result.stdout.fnmatch_lines([figures, *lines, "E *--swrast-update"], consecutive=True)
    assert pixels(files["diff"]) != pixels(files["actual"]) == [1, 2, 10]
    assert pixels(GOLDEN) == [1, 2, 3]

    result = run("golden(grey(1, 2))", "--swrast")
    result.stdout.fnmatch_lines(["E *the size is 2x1, expected 3x1"])
    assert not os.path.exists(files["diff"])


def test_each_threshold_reaches_the_comparison(run, pytester):
    # One pixel of four is off by 8 levels, which makes 36 dB.
    cases = {"tolerance": (8, 7), "max_pixels": (1, 0), "psnr": (35, 37), "flip": (0.9, 1e-4), "flip_peak": (0.9, 1e-4)}
    run("golden(grey(9, 9, 9, 100))", "--swrast", "--swrast-update")
    for name, (wide, narrow) in cases.items():
        run(f"golden(grey(9, 9, 9, 108), {name}={wide})", "--swrast").assert_outcomes(passed=1)
        run(f"golden(grey(9, 9, 9, 108), {name}={narrow})", "--swrast").assert_outcomes(failed=1)
    run("golden(grey(9, 9, 9, 108), flip=2)", "--swrast").stdout.fnmatch_lines(["E *a number from 0 to 1*"])


def test_an_update_replaces_only_what_fails(run):
    run("golden(grey(1)); golden(grey(1)); golden(grey(1), 'side')", "--swrast", "--swrast-update")
    run("golden(grey(2), tolerance=1); golden(grey(3), tolerance=1)", "--swrast", "--swrast-update")
    found = {name: pixels(f"golden/test_it/{name}") for name in os.listdir("golden/test_it")}
    assert found == {"test_scene.png": [1], "test_scene@2.png": [3], "test_scene@side.png": [1]}


def test_two_pictures_cannot_share_a_name(run):
    result = run("golden(grey(1), 'a'); golden(grey(2), 'a')", "--swrast", "--swrast-update")
    result.stdout.fnmatch_lines(["E *already has a picture named 'a'"])
    assert pixels("golden/test_it/test_scene@a.png") == [1]


def test_a_golden_that_is_no_picture_is_named_and_kept(run, pytester):
    pointer = pytester.path / GOLDEN
    pointer.parent.mkdir(parents=True)
    pointer.write_text("version https://git-lfs.github.com/spec/v1\n")
    run("golden(grey(1))", "--swrast", "--swrast-update").stdout.fnmatch_lines(["E *Git LFS pointer*"])
    assert pointer.read_text().startswith("version")


def test_the_folders_can_be_chosen_and_do_not_follow_the_working_directory(run, pytester):
    pytester.makeini("[pytest]\nswrast_golden_dir = my pictures\nswrast_output_dir = out/é")
    pytester.mkdir("elsewhere")
    body = "import os; os.chdir('elsewhere'); golden(grey({}))"
    run(body.format(1), "--swrast", "--swrast-update")
    pytester.chdir()
    run(body.format(2), "--swrast")
    assert pixels(pytester.path / "my pictures/test_it/test_scene.png") == [1]
    assert pixels(pytester.path / "out/é/test_it/test_scene.actual.png") == [2]


def test_without_the_option_the_plugin_is_off(run):
    result = run("import os; assert not {'VK_DRIVER_FILES', 'SWRAST_LOG'} & set(os.environ); golden(grey(1))", "-rs")
    result.assert_outcomes(skipped=1)
    result.stdout.fnmatch_lines(["SKIPPED*test_it.py*only with --swrast"])
    result.stdout.no_fnmatch_line("swrast: *")
    run("pass", "--swrast-update").stderr.fnmatch_lines(["ERROR: --swrast-update needs --swrast"])


def test_a_plugin_that_is_off_leaves_another_its_fixture(run, pytester):
    pytester.makepyfile(other="import pytest\n@pytest.fixture\ndef golden(): return 'theirs'")
    pytester.syspathinsert()
    run("assert golden == 'theirs'", "-p", "other").assert_outcomes(passed=1)
