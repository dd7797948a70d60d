//! The dispatch commands.

use swrast_state::compute::Dispatch;
use swrast_state::shader::Stage;

use crate::abi::*;
use crate::device::timeout;
use crate::diagnostics::trace::{Span, Text};
use crate::execution::Indirect;
use crate::object::buffer::Buffer;
use crate::recording::recorder::Recorder;

impl<'a> Recorder<'a> {
    fn dispatch(&mut self, workgroups: impl Fn() -> Dispatch + Copy + 'a) {
        let missing = || Error::new(vk::Result::ERROR_UNKNOWN, "a dispatch has no compute shader");
        let backlog = &self.device.state.backlog;
        let routine = match self.recording.compute.ok_or_else(missing).and_then(|routine| routine.wait(backlog)) {
            Ok(routine) => routine,
            Err(error) => return self.fail(error),
        };
        let name = self.recording.compute_bindings.pipeline_name;
        if timeout::enabled() {
            self.device.state.routine_names.note(routine.code(), Stage::Compute, name);
        }
        let resources = self.recording.compute_bindings.resources(self.arena);
        self.record(move |executor| {
            if !executor.discarding {
                let dispatch = workgroups();
                let _span = Span::new("dispatch", || {
                    format!(r#""pipeline":{},"workgroups":{:?}"#, Text(name.unwrap_or_default()), dispatch.count)
                });
                executor.count_work(dispatch.count.into_iter().chain(routine.info().workgroup_size));
                let (state, statistics) = (&executor.device.state, executor.statistics());
                // SAFETY: valid usage makes the bound descriptors match the shader, and keeps what they refer to.
                let run = || unsafe {
                    state.dispatcher.dispatch(routine, resources, dispatch, statistics, &state.cancellation)
                };
                if state.races.is_enabled() {
                    let _order = swrast_pool::InOrder::begin();
                    // SAFETY: no pass is open, so nothing else runs. On one thread, workgroups run in order.
                    unsafe { state.races.check(Some(dispatch), &state.cancellation, run) }
                } else {
                    run()
                }
            }
            executor.device.check()
        });
    }
}

pub(crate) fn vk_cmd_dispatch(cb: &mut Recorder, x: u32, y: u32, z: u32) {
    vk_cmd_dispatch_base(cb, 0, 0, 0, x, y, z);
}

pub(crate) fn vk_cmd_dispatch_base(cb: &mut Recorder, base_x: u32, base_y: u32, base_z: u32, x: u32, y: u32, z: u32) {
    cb.dispatch(move || Dispatch { base: [base_x, base_y, base_z], count: [x, y, z] });
}

pub(crate) unsafe fn vk_cmd_dispatch_indirect(cb: &mut Recorder, buffer: &Buffer, offset: vk::DeviceSize) {
    let count = Indirect::new(buffer, offset);
    // SAFETY: valid usage puts three counts there.
    cb.dispatch(move || Dispatch { base: [0; 3], count: unsafe { count.read(0) } });
}
