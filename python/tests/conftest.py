"""The tests run on an installed wheel: `cargo xtask python`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    """Starts every process without the settings of whoever runs the tests."""
    for name in list(os.environ):
        if name.startswith(("SWRAST_", "VK_", "WGPU_", "PYTEST_XDIST_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("SWRAST_CACHE", "off")
    monkeypatch.setenv("PYTHONUTF8", "1")


@pytest.fixture
def project(pytester):
    """A folder for a user's tests, which can import `client`."""
    shutil.copy(Path(__file__).with_name("client.py"), pytester.path)
    return pytester


@pytest.fixture
def python(project):
    """Runs a script, which must succeed, and gives the lines that it has printed."""

    def run(script, *, before=(), **variables):
        path = project.makepyfile(script=script)
        done = subprocess.run([*before, sys.executable, path], env=os.environ | variables, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().splitlines()

    return run
