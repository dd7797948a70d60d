"""wgpu: a compute pass with shared memory, and a multisampled render pass with a texture."""

import os
from pathlib import Path

from checking import assert_close, np, report_device

# wgpu hides drivers that report no conformance version.
os.environ |= {"WGPU_BACKEND_TYPE": "Vulkan", "SWRAST_CONFORMANCE_VERSION": "1.4.0.0"}
import wgpu

adapter = wgpu.gpu.request_adapter_sync()
device = adapter.request_device_sync()
module = device.create_shader_module(code=Path(__file__).with_name("webgpu.wgsl").read_text())
random = np.random.default_rng(1)
encoder = device.create_command_encoder()


def bind(commands, pipeline, resources):
    entries = [{"binding": binding, "resource": resource} for binding, resource in resources.items()]
    commands.set_pipeline(pipeline)
    commands.set_bind_group(0, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries))


def texture(usage, samples=1):
    return device.create_texture(size=(64, 64, 1), format="rgba8unorm", usage=usage, sample_count=samples)


numbers = random.integers(0, 1000, (100, 64), dtype=np.uint32)
buffer = device.create_buffer_with_data(data=numbers, usage="STORAGE|COPY_SRC")
commands = encoder.begin_compute_pass()
bind(commands, device.create_compute_pipeline(layout="auto", compute={"module": module}), {0: buffer})
commands.dispatch_workgroups(len(numbers))
commands.end()

texels = random.integers(0, 256, (64, 64, 4), dtype=np.uint8)
picture = texture("TEXTURE_BINDING|COPY_DST")
samples, target = texture("RENDER_ATTACHMENT", 4), texture("RENDER_ATTACHMENT|COPY_SRC")
device.queue.write_texture({"texture": picture}, texels, {"bytes_per_row": 256}, picture.size)
pipeline = device.create_render_pipeline(
    layout="auto",
    vertex={"module": module},
    multisample={"count": 4},
    fragment={"module": module, "targets": [{"format": target.format}]},
)
views = {"view": samples.create_view(), "resolve_target": target.create_view()}
commands = encoder.begin_render_pass(color_attachments=[views | {"load_op": "clear", "store_op": "discard"}])
bind(commands, pipeline, {1: picture.create_view(), 2: device.create_sampler(mag_filter="linear", min_filter="linear")})
commands.draw(3)
commands.end()
device.queue.submit([encoder.finish()])

assert_close(np.frombuffer(device.queue.read_buffer(buffer), np.uint32), numbers.cumsum(axis=1).ravel(), 0)
drawn = device.queue.read_texture({"texture": target}, {"bytes_per_row": 256}, target.size)
assert_close(np.frombuffer(drawn, np.uint8), texels[::-1].ravel(), 1)
report_device(adapter.info["device"])
