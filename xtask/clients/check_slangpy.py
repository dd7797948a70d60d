"""SlangPy: a ray query and a ray-tracing pipeline find each of some triangles at its distance."""

from pathlib import Path

import slangpy as spy
from checking import assert_close, np, report_device

TRIANGLES, RAYS = 60, 64

device = spy.Device(type=spy.DeviceType.vulkan, compiler_options={"include_paths": [Path(__file__).parent]})


def build(
    geometry: spy.AccelerationStructureBuildInputTriangles | spy.AccelerationStructureBuildInputInstances,
) -> spy.AccelerationStructure:
    description = spy.AccelerationStructureBuildDesc({"inputs": [geometry]})
    sizes = device.get_acceleration_structure_sizes(description)
    scratch = device.create_buffer(size=sizes.scratch_size, usage=spy.BufferUsage.unordered_access)
    is_top = isinstance(geometry, spy.AccelerationStructureBuildInputInstances)
    kind = spy.AccelerationStructureKind.top_level if is_top else spy.AccelerationStructureKind.bottom_level
    structure = device.create_acceleration_structure(size=sizes.acceleration_structure_size, kind=kind)
    encoder = device.create_command_encoder()
    encoder.build_acceleration_structure(desc=description, dst=structure, src=None, scratch_buffer=scratch)
    device.submit_command_buffer(encoder.finish())
    return structure


corners = np.array([[[x, 0, 1 + x], [x + 1, 0, 1 + x], [x, 1, 1 + x]] for x in range(TRIANGLES)], np.float32)
vertices = device.create_buffer(data=corners, usage=spy.BufferUsage.acceleration_structure_build_input)
triangles = {"vertex_buffers": [vertices], "vertex_format": spy.Format.rgb32_float, "vertex_stride": 12}
triangles |= {"vertex_count": 3 * TRIANGLES, "flags": spy.AccelerationStructureGeometryFlags.opaque}
bottom = build(spy.AccelerationStructureBuildInputTriangles(triangles))
instances = device.create_acceleration_structure_instance_list(size=1)
instances.write(
    0, {"transform": spy.float3x4.identity(), "instance_mask": 0xFF, "acceleration_structure": bottom.handle}
)
scene = build(instances.build_input_instances())
expected = np.ravel([[1 + x, x] if x < TRIANGLES else [-1, -1] for x in range(RAYS)])


def new_hits() -> spy.Buffer:
    return device.create_buffer(data=np.zeros(2 * RAYS, np.float32), usage=spy.BufferUsage.unordered_access)


hits = new_hits()
kernel = device.create_compute_kernel(device.load_program("rays.slang", ["query"]))
kernel.dispatch(thread_count=[RAYS, 1, 1], vars={"scene": scene, "hits": hits})
assert_close(hits.to_numpy().view(np.float32), expected, 0)

hits = new_hits()
program = device.load_program("rays.slang", ["generate", "miss", "closest_hit"])
group = spy.HitGroupDesc(hit_group_name="triangles", closest_hit_entry_point="closest_hit")
pipeline = device.create_ray_tracing_pipeline(program, hit_groups=[group], max_recursion=1, max_ray_payload_size=8)
table = device.create_shader_table(
    program, ray_gen_entry_points=["generate"], miss_entry_points=["miss"], hit_group_names=["triangles"]
)
encoder = device.create_command_encoder()
with encoder.begin_ray_tracing_pass() as rays:
    cursor = spy.ShaderCursor(rays.bind_pipeline(pipeline, table))
    cursor.scene, cursor.hits = scene, hits
    rays.dispatch_rays(0, [RAYS, 1, 1])
device.submit_command_buffer(encoder.finish())
assert_close(hits.to_numpy().view(np.float32), expected, 0)
report_device(device.info.adapter_name)
