"""The median time of a frame of volume rendering: the greatest of the trilinear lookups along each ray."""

import os
import time

from checking import np

os.environ |= {"WGPU_BACKEND_TYPE": "Vulkan", "SWRAST_CONFORMANCE_VERSION": "1.4.0.0"}
import pygfx as gfx
from rendercanvas.offscreen import RenderCanvas

x, y, z = np.meshgrid(*3 * [np.linspace(0, 12, 128, dtype=np.float32)])
density = np.sin(x) * np.cos(y) + np.sin(y) * np.cos(z) + np.sin(z) * np.cos(x)
material = gfx.VolumeMipMaterial(clim=(-1.5, 1.5), interpolation="linear")
volume = gfx.Volume(gfx.Geometry(grid=gfx.Texture(density, dim=3)), material)
camera = gfx.PerspectiveCamera(50, 4 / 3)
camera.show_object(volume, view_dir=(-1, -0.7, -1.3))

canvas = RenderCanvas(size=(640, 480), pixel_ratio=1)
renderer = gfx.WgpuRenderer(canvas)
canvas.request_draw(lambda: renderer.render(volume, camera))
times = []
for _ in range(6):
    start = time.perf_counter()
    picture = np.asarray(canvas.draw())
    times.append(time.perf_counter() - start)
assert picture[240, 320, 0] > 128 > picture[0, 0, 0], "the volume is not in the middle"
print("milliseconds:", 1000 * np.median(times[1:]))
