"""The wheel's pytest plugin: a golden test of a pygfx scene passes, and fails with a diff once the scene changes."""

import os
import subprocess
import sys
from pathlib import Path

from checking import find, report_device

TEST = """
import pygfx as gfx
import pytest
from rendercanvas.offscreen import RenderCanvas

@pytest.mark.parametrize("shape, colour", [("sphere", "#0f0"), ("box", "{}")], ids=["sphere", "box"])
def test_scene(golden, shape, colour):
    geometry = getattr(gfx, shape + "_geometry")()
    scene = gfx.Scene().add(gfx.Mesh(geometry, gfx.MeshPhongMaterial(color=colour)), gfx.AmbientLight())
    camera = gfx.PerspectiveCamera(60)
    scene.add(camera.add(gfx.DirectionalLight()))
    camera.show_object(scene, view_dir=(-1, -1, -1))
    canvas = RenderCanvas(size=(160, 120), pixel_ratio=1)
    renderer = gfx.WgpuRenderer(canvas)
    canvas.request_draw(lambda: renderer.render(scene, camera))
    print("adapter:", renderer.device.adapter.info["device"])
    golden(canvas.draw())
"""


def pytest(colour, status, *options):
    Path("test_scenes.py").write_text(TEST.format(colour))
    # The plugin has to select the driver by itself.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("VK_")}
    command = [sys.executable, "-B", "-m", "pytest", "--swrast", *options]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == status, done.stdout
    return done.stdout


Path("pytest.ini").write_text("[pytest]\nswrast_conformance_version = 1.4.0.0\n")
find("(written: 2)", pytest("#f00", 0, "--swrast-update"))
find("(2 passed)", pytest("#f00", 0, "-n", "2"))
printed = pytest("#f40", 1, "-n", "2")
find("(1 failed, 1 passed)", printed)
assert 0 < int(find(r"(\d+) of 19200 pixels differ", printed)) < 19200 / 2
assert all(Path(find(rf"{label}: +(.*box.*)", printed)).is_file() for label in ["golden", "actual", "diff", "page"])
report_device(find("adapter: (.*)", printed))
