"""pygfx on wgpu: a lit sphere has Lambert's brightness, and hides part of a red square behind it."""

import os

from checking import assert_close, np, report_device

os.environ |= {"WGPU_BACKEND_TYPE": "Vulkan", "SWRAST_CONFORMANCE_VERSION": "1.4.0.0"}
import pygfx as gfx
from rendercanvas.offscreen import RenderCanvas

scene = gfx.Scene()
square = gfx.Mesh(gfx.plane_geometry(3, 3), gfx.MeshBasicMaterial(color="#f00"))
square.local.z = -2
light = gfx.DirectionalLight(intensity=np.pi)
light.local.position = (0, 0, 5)
sphere = gfx.Mesh(gfx.sphere_geometry(1, 128, 64), gfx.MeshPhongMaterial(color="#0f0", specular="#000"))
scene.add(gfx.Background.from_color("#00f"), square, light, sphere)
camera = gfx.OrthographicCamera(4, 4, depth_range=(1, 10))
camera.local.z = 5

canvas = RenderCanvas(size=(200, 200), pixel_ratio=1)
renderer = gfx.WgpuRenderer(canvas)
canvas.request_draw(lambda: renderer.render(scene, camera))
picture = np.asarray(canvas.draw())[..., :3] / 255

assert_close(picture[10, 10], [0, 0, 1], 0.01)
assert_close(picture[35, 35], [1, 0, 0], 0.01)
x = (np.arange(60, 140) + 0.5 - 100) / 50
assert_close(picture[100, 60:140, 1], 1.055 * np.sqrt(1 - x * x) ** (1 / 2.4) - 0.055, 0.02)
report_device(renderer.device.adapter.info["device"])
