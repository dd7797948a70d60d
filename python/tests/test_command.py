import os
import signal
import subprocess
import sys
import sysconfig
from importlib.metadata import version
from pathlib import Path

import pytest

SCRIPT = [Path(sysconfig.get_path("scripts"), "swrast")]
MODULE = [sys.executable, "-m", "swrast"]
RUN = ["run", "--no-xvfb", "--"]
unix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has neither exec nor signals")


@pytest.mark.parametrize("command", [SCRIPT, MODULE], ids=["script", "module"])
def test_arguments_and_the_status_pass_through(command):
    words = ["two words", "", 'a "quote"', "é$HOME%PATH%", "--help"]
    program = [sys.executable, "-c", "import sys; print(sys.argv[1:]); sys.exit(42)", *words]
    done = subprocess.run([*command, *RUN, *program], capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stdout) == (42, f"{words}\n")


def test_the_wheel_has_the_version_of_the_command():
    assert subprocess.check_output([*SCRIPT, "--version"], text=True) == f"swrast {version('swrast')}\n"


@unix
def test_python_does_not_stay_between_the_caller_and_the_command():
    with subprocess.Popen([*SCRIPT, *RUN, "sh", "-c", "echo $PPID; exec sleep 60"], stdout=subprocess.PIPE) as process:
        parent = int(process.stdout.readline())
        os.kill(process.pid, signal.SIGTERM)
    assert (parent, process.returncode) == (process.pid, -signal.SIGTERM)


@unix
@pytest.mark.parametrize("name", ["PIPE", "XFSZ"])
def test_the_program_does_not_inherit_the_signals_that_python_ignores(name, tmp_path):
    done = subprocess.run([*SCRIPT, *RUN, "sh", "-c", f"kill -{name} $$"], cwd=tmp_path, capture_output=True)
    assert done.returncode == -getattr(signal, f"SIG{name}")
