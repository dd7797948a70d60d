import itertools
import re

from swrast._plugin.names import file_stem


def test_plain_names_stay_readable():
    assert file_stem(["test_cube"], None) == "test_cube"
    assert file_stem(["test_cube[red-0.5]"], "side") == "test_cube-red-0.5@side"
    assert re.fullmatch(r"TestScene\.test_cube-a_b-[0-9a-f]{8}", file_stem(["TestScene", "test_cube[a/b]"], None))


def test_names_are_safe_and_differ_on_a_file_system_that_ignores_case():
    texts = ["", "a", "A", "a/b", "a\\b", "a_b", "a:b", "a b", "../..", "a@b", "a-b", "b", "a]", "[a]", "\0", '*?<>|"']
    texts += ["\u00e9", "e\u0301", "\udc80", "x" * 300, "x" * 301]
    tests = [["test"], ["Test"], ["a", "test"], *([f"test[{text}]"] for text in texts)]
    stems = [file_stem(test, picture) for test, picture in itertools.product(tests, [None, *texts])]
    assert len({stem.lower() for stem in stems}) == len(stems)
    assert all(re.fullmatch(r"\w[\w.@-]{,88}", stem, re.ASCII) for stem in stems)
