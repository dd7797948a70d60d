"""A user of Vulkan, for the tests to import."""

from functools import cache

import wgpu


@cache
def device():
    return wgpu.gpu.request_adapter_sync().request_device_sync()


def name():
    return device().adapter.info["device"]


def store(index, variable):
    """Has 64 invocations each store their number at `variable[index]`, and waits for them."""
    code = f"""
        @group(0) @binding(0) var<storage, read_write> {variable}: array<u32, 64>;
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) own: u32) {{ {variable}[{index}] = own; }}
    """
    module = device().create_shader_module(code=code)
    pipeline = device().create_compute_pipeline(layout="auto", compute={"module": module})
    buffer = device().create_buffer(size=256, usage="STORAGE|COPY_SRC")
    entries = [{"binding": 0, "resource": buffer}]
    encoder = device().create_command_encoder()
    commands = encoder.begin_compute_pass()
    commands.set_pipeline(pipeline)
    commands.set_bind_group(0, device().create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries))
    commands.dispatch_workgroups(1)
    commands.end()
    device().queue.submit([encoder.finish()])
    return device().queue.read_buffer(buffer).cast("I").tolist()


def race(place):
    """Runs a shader with a data race. Each `place`, from 0 to 63, makes another shader."""
    store(place, f"racy{place}x")


def count():
    return store("own", "numbers")
