import json
import os
import sys

import pytest

import swrast

PRINT_ENVIRONMENT = "import json, os; print(json.dumps(dict(os.environ)))"


def test_importing_changes_nothing(python):
    script = """
        import os, sys
        before = dict(os.environ)
        import swrast, swrast.pytest_plugin
        print(dict(os.environ) == before, "numpy" in sys.modules)
    """
    assert python(script) == ["True False"]


def test_the_manifest_leads_to_the_library():
    manifest = swrast.manifest()
    library = json.loads(manifest.read_text())["ICD"]["library_path"]
    assert manifest.is_absolute()
    assert not os.path.isabs(library)
    assert (manifest.parent / library).is_file()


def test_the_process_and_its_children_get_swrast_whatever_was_chosen_before(python):
    script = """
        import subprocess, sys, swrast
        swrast.activate(conformance_version="1.4.0.0")
        import client
        print(client.name(), client.count() == list(range(64)), flush=True)
        swrast.activate(conformance_version="1.4.0.0")
        subprocess.run([sys.executable, "-c", "import client; print(client.name())"], check=True)
    """
    other = {"VK_DRIVER_FILES": "other.json", "VK_ICD_FILENAMES": "other.json", "VK_LOADER_DRIVERS_DISABLE": "*"}
    own, child = python(script, **other)
    assert "swrast" in child
    assert own == f"{child} True"


def test_it_sets_what_swrast_run_sets_and_keeps_the_users_switches(python):
    def environment(script, **options):
        return json.loads(python(script, WGPU_BACKEND="gl", VK_ADD_DRIVER_FILES="other.json", **options)[0])

    activated = environment(f"import swrast; swrast.activate(); {PRINT_ENVIRONMENT}")
    run = environment(PRINT_ENVIRONMENT, before=[swrast.executable(), "run", "--no-xvfb", "--"])
    differing = {name for name in activated | run if activated.get(name) != run.get(name)}
    assert differing == {"VK_DRIVER_FILES", "VK_ICD_FILENAMES", "SWRAST_LOG"}
    assert activated["VK_DRIVER_FILES"] == activated["VK_ICD_FILENAMES"] == str(swrast.manifest())
    assert (activated["WGPU_BACKEND"], activated["WGPU_BACKEND_TYPE"]) == ("gl", "Vulkan")
    assert not activated.keys() & {"SWRAST_CONFORMANCE_VERSION", "VK_ADD_DRIVER_FILES"}


def test_under_swrast_run_it_is_never_too_late(python):
    script = "import client, swrast; client.device(); swrast.activate(); print(client.name())"
    [name] = python(script, before=[swrast.executable(), "run", "--no-xvfb", "--conformance-version=1.4.0.0", "--"])
    assert "swrast" in name


def refusal(python, prelude, arguments="", **variables):
    """The message of the error, which must leave the environment as it was."""
    script = f"""
        import os, swrast
        {prelude}
        before = dict(os.environ)
        try:
            swrast.activate({arguments})
        except swrast.Error as error:
            assert dict(os.environ) == before
            print(error)
    """
    [message] = python(script, **variables)
    return message


@pytest.mark.skipif(sys.platform != "linux", reason="it names Linux's loader")
def test_it_says_when_the_loader_came_first(python):
    assert "too late" in refusal(python, "import ctypes; ctypes.CDLL('libvulkan.so.1')")


def test_it_says_when_the_driver_has_read_its_settings(python):
    prelude = "swrast.activate(conformance_version='1.4.0.0'); import client; client.device()"
    assert "too late" in refusal(python, prelude, "conformance_version='1.3.0.0'")


@pytest.mark.skipif(sys.platform != "linux", reason="it hides Linux's loader")
def test_it_says_what_to_install_without_a_loader(python, tmp_path):
    (tmp_path / "libvulkan.so.1").touch()
    message = refusal(python, "", LD_LIBRARY_PATH=str(tmp_path))
    assert "there is no Vulkan loader" in message
    assert "apt install libvulkan1" in message


def test_an_invalid_version_is_refused(python):
    assert "four numbers" in refusal(python, "", "conformance_version='1.4'")


def test_users_of_wgpu_are_told_of_the_conformance_version(python):
    script = """
        import swrast, warnings
        for version in [None, "0.0.0.0", "1.4.0.0", None]:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                swrast.activate(conformance_version=version)
            print(any('conformance_version="1.4.0.0"' in str(warning.message) for warning in caught))
    """
    assert python(script) == ["True", "False", "False", "False"]
