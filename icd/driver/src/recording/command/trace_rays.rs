//! The commands that launch ray-tracing pipelines.

use swrast_launch::{Region, Tables};
use swrast_pool::InOrder;

use crate::abi::*;
use crate::device::timeout;
use crate::diagnostics::trace::{Span, Text};
use crate::recording::recorder::Recorder;

type Regions<'a> = [&'a vk::StridedDeviceAddressRegionKHR; 4];

impl<'a> Recorder<'a> {
    /// `parameters` gives the tables and the size of the launch when the command runs.
    pub(in crate::recording) fn trace_rays(&mut self, parameters: impl Fn() -> (Tables, [u32; 3]) + Copy + 'a) {
        let Some(pipeline) = self.recording.rays else {
            return self.fail(Error::new(vk::Result::ERROR_UNKNOWN, "rays are traced with no ray-tracing pipeline"));
        };
        let state = &self.device.state;
        let program = match pipeline.program(&state.backlog) {
            Ok(program) => program,
            Err(error) => return self.fail(error),
        };
        let name = self.recording.ray_bindings.pipeline_name;
        for shader in pipeline.shaders.iter().filter(|_| timeout::enabled()) {
            if let Ok(routine) = shader.routine.wait(&state.backlog) {
                state.routine_names.note(routine.code(), shader.stage, name);
            }
        }
        let resources = self.recording.ray_bindings.resources(self.arena);
        self.record(move |executor| {
            let (tables, size) = parameters();
            let _span =
                Span::new("rays", || format!(r#""pipeline":{},"size":{size:?}"#, Text(name.unwrap_or_default())));
            executor.count_work(size);
            // On one thread, invocations run in an order that depends on the command alone.
            let _order = swrast_settings::get().reproducible.then(InOrder::begin);
            // SAFETY: valid usage makes the bound descriptors match the shaders, and keeps them and the tables.
            let outcome = unsafe { state.launcher.launch(program, resources, &tables, size, &state.cancellation) };
            outcome.map_err(|fault| Error::new(vk::Result::ERROR_DEVICE_LOST, fault))?;
            executor.device.check()
        });
    }
}

fn tables(regions: Regions) -> Tables {
    let [generation, miss, hit, callable] =
        regions.map(|it| Region { address: it.device_address, stride: it.stride, size: it.size });
    Tables { generation, miss, hit, callable }
}

/// The tables and the size that a command in a buffer gives.
pub(in crate::recording) fn launch_of(command: vk::TraceRaysIndirectCommand2KHR) -> (Tables, [u32; 3]) {
    let region = |address, stride, size| Region { address, stride, size };
    let tables = Tables {
        generation: region(command.raygen_shader_record_address, 0, command.raygen_shader_record_size),
        miss: region(
            command.miss_shader_binding_table_address,
            command.miss_shader_binding_table_stride,
            command.miss_shader_binding_table_size,
        ),
        hit: region(
            command.hit_shader_binding_table_address,
            command.hit_shader_binding_table_stride,
            command.hit_shader_binding_table_size,
        ),
        callable: region(
            command.callable_shader_binding_table_address,
            command.callable_shader_binding_table_stride,
            command.callable_shader_binding_table_size,
        ),
    };
    (tables, [command.width, command.height, command.depth])
}

#[expect(clippy::too_many_arguments, reason = "they are Vulkan's")]
pub(crate) fn vk_cmd_trace_rays_khr(
    cb: &mut Recorder,
    generation: &vk::StridedDeviceAddressRegionKHR,
    miss: &vk::StridedDeviceAddressRegionKHR,
    hit: &vk::StridedDeviceAddressRegionKHR,
    callable: &vk::StridedDeviceAddressRegionKHR,
    width: u32,
    height: u32,
    depth: u32,
) {
    let tables = tables([generation, miss, hit, callable]);
    cb.trace_rays(move || (tables, [width, height, depth]));
}

pub(crate) unsafe fn vk_cmd_trace_rays_indirect_khr(
    cb: &mut Recorder,
    generation: &vk::StridedDeviceAddressRegionKHR,
    miss: &vk::StridedDeviceAddressRegionKHR,
    hit: &vk::StridedDeviceAddressRegionKHR,
    callable: &vk::StridedDeviceAddressRegionKHR,
    address: vk::DeviceAddress,
) {
    let tables = tables([generation, miss, hit, callable]);
    // SAFETY: valid usage puts three counts there.
    cb.trace_rays(move || (tables, unsafe { (address as *const [u32; 3]).read_unaligned() }));
}

pub(crate) unsafe fn vk_cmd_trace_rays_indirect2_khr(cb: &mut Recorder, address: vk::DeviceAddress) {
    // SAFETY: valid usage puts such a command there.
    cb.trace_rays(move || launch_of(unsafe { (address as *const vk::TraceRaysIndirectCommand2KHR).read_unaligned() }));
}

/// Each level of a launch has memory of its own, which grows as needed.
pub(crate) fn vk_cmd_set_ray_tracing_pipeline_stack_size_khr(_: &mut Recorder, _size: u32) {}
