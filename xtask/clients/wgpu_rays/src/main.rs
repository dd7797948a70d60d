//! Traces a ray at each of some triangles, and prints the device's name and then each distance and primitive.

use std::error::Error;

use wgpu::util::{BufferInitDescriptor, DeviceExt};
use wgpu::*;

/// Triangle `x` lies over the unit square at `x`, at a depth of `1 + x`. Its instance is 10 further away.
const TRIANGLES: u32 = 60;
const RAYS: u32 = 64;

const SHADER: &str = "
    enable wgpu_ray_query;
    @group(0) @binding(0) var scene: acceleration_structure;
    @group(0) @binding(1) var<storage, read_write> hits: array<vec2f>;
    @compute @workgroup_size(1)
    fn main(@builtin(global_invocation_id) id: vec3u) {
        var query: ray_query;
        let origin = vec3f(f32(id.x) + 0.25, 0.5, 0.0);
        rayQueryInitialize(&query, scene, RayDesc(0u, 0xffu, 0.0, 100.0, origin, vec3f(0.0, 0.0, 1.0)));
        while rayQueryProceed(&query) {}
        let hit = rayQueryGetCommittedIntersection(&query);
        hits[id.x] = select(vec2f(hit.t, f32(hit.primitive_index)), vec2f(-1.0), hit.kind == 0u);
    }";

fn build_scene(device: &Device, encoder: &mut CommandEncoder) -> Tlas {
    let step = |x: f32| [[x, 0.0, 1.0 + x], [x + 1.0, 0.0, 1.0 + x], [x, 1.0, 1.0 + x]];
    let corners: Vec<_> = (0..TRIANGLES).map(|x| step(x as f32)).collect();
    let contents = bytemuck::cast_slice(&corners);
    let vertices =
        device.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage: BufferUsages::BLAS_INPUT });
    let size = BlasTriangleGeometrySizeDescriptor {
        vertex_format: VertexFormat::Float32x3,
        vertex_count: 3 * TRIANGLES,
        index_format: None,
        index_count: None,
        flags: AccelerationStructureGeometryFlags::OPAQUE,
    };
    let (flags, update_mode) = (AccelerationStructureFlags::PREFER_FAST_TRACE, AccelerationStructureUpdateMode::Build);
    let blas = device.create_blas(
        &CreateBlasDescriptor { label: None, flags, update_mode },
        BlasGeometrySizeDescriptors::Triangles { descriptors: vec![size.clone()] },
    );
    let mut tlas = device.create_tlas(&CreateTlasDescriptor { label: None, max_instances: 1, flags, update_mode });
    tlas[0] = Some(TlasInstance::new(
        &blas,
        [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 10.0],
        0,
        0xff,
        0,
        wgpu::AccelerationStructureInstanceFlags::empty(),
    ));
    let geometry = BlasGeometries::TriangleGeometries(vec![BlasTriangleGeometry {
        size: &size,
        vertex_buffer: &vertices,
        first_vertex: 0,
        vertex_stride: 12,
        index_buffer: None,
        first_index: None,
        transform_buffer: None,
        transform_buffer_offset: None,
    }]);
    encoder.build_acceleration_structures([&BlasBuildEntry { blas: &blas, geometry }], [&tlas]);
    tlas
}

fn main() -> Result<(), Box<dyn Error>> {
    let instance = Instance::new(InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&DeviceDescriptor {
        required_features: Features::EXPERIMENTAL_RAY_QUERY,
        required_limits: adapter.limits(),
        // SAFETY: this only accepts that the feature may still have faults.
        experimental_features: unsafe { ExperimentalFeatures::enabled() },
        ..Default::default()
    }))?;

    let mut encoder = device.create_command_encoder(&Default::default());
    let scene = build_scene(&device, &mut encoder);
    let size = 8 * u64::from(RAYS);
    let buffer =
        |usage| device.create_buffer(&BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
    let hits = buffer(BufferUsages::STORAGE | BufferUsages::COPY_SRC);
    let copy = buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST);
    let source = ShaderSource::Wgsl(SHADER.into());
    let pipeline = device.create_compute_pipeline(&ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let entries = [(0, scene.as_binding()), (1, hits.as_entire_binding())]
        .map(|(binding, resource)| BindGroupEntry { binding, resource });
    let layout = &pipeline.get_bind_group_layout(0);
    let group = device.create_bind_group(&BindGroupDescriptor { label: None, layout, entries: &entries });
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &group, &[]);
    pass.dispatch_workgroups(RAYS, 1, 1);
    drop(pass);
    encoder.copy_buffer_to_buffer(&hits, 0, &copy, 0, size);
    queue.submit([encoder.finish()]);

    copy.map_async(MapMode::Read, .., |outcome| outcome.expect("the buffer can be mapped"));
    device.poll(PollType::wait_indefinitely())?;
    println!("adapter: {}", adapter.get_info().name);
    println!("hits: {:?}", bytemuck::cast_slice::<u8, f32>(&copy.get_mapped_range(..)?));
    Ok(())
}
