//! The draw commands.

use swrast_render::SmallDraw;
use swrast_state::mesh::Grid;
use swrast_state::vertex::Draw;

use crate::abi::*;
use crate::execution::{Command, Indirect};
use crate::object::buffer::Buffer;
use crate::object::generated_commands::layout::Parameters;
use crate::recording::recorder::Recorder;

/// How many draws an indirect command makes, and how far apart their parameters are.
#[derive(Clone, Copy)]
struct Series {
    count: Option<Indirect>,
    max_count: u32,
    stride: u32,
}

impl<'a> Recorder<'a> {
    #[inline]
    fn draw(&mut self, draw: Draw) {
        let Some(state) = self.draw_state() else { return };
        let call = self.arena.value(state.call(draw));
        match SmallDraw::new(call) {
            Some(small) => self.push(Command::SmallDraw(small)),
            None => self.record(move |executor| {
                executor.draw(call);
                Ok(())
            }),
        }
    }

    /// # Safety
    /// When the command runs, there are `count` sets of parameters, `stride` bytes apart.
    pub(super) unsafe fn draw_series(&mut self, kind: Parameters, parameters: Indirect, count: u32, stride: u32) {
        // SAFETY: no count is read, and the parameters are there.
        unsafe { self.draw_indirect(kind, parameters, Series { count: None, max_count: count, stride }) }
    }

    /// # Safety
    /// When the command runs, the buffers hold the count and that many sets of parameters.
    unsafe fn draw_indirect(&mut self, kind: Parameters, parameters: Indirect, series: Series) {
        let Some(state) = self.draw_state() else { return };
        let indices = (kind == Parameters::Indexed).then_some(self.recording.index_buffer);
        self.record(move |executor| {
            // SAFETY: when commands run, the count's buffer is bound and has a word there.
            let count = series.count.map_or(u32::MAX, |count| unsafe { count.read(0) });
            for draw_index in 0..count.min(series.max_count) {
                executor.check_cancellation()?;
                let offset = draw_index as usize * series.stride as usize;
                // SAFETY: when commands run, the buffer is bound and has parameters for each draw below both counts.
                let draw = unsafe {
                    match kind {
                        Parameters::Plain => plain_draw(parameters.read(offset)),
                        Parameters::Indexed => indexed_draw(parameters.read(offset)),
                        Parameters::MeshTasks => Draw::of_workgroups(parameters.read::<Grid>(offset), 0),
                    }
                };
                executor.draw(&state.call(Draw { indices, draw_index, ..draw }));
            }
            Ok(())
        });
    }
}

fn plain_draw(parameters: vk::DrawIndirectCommand) -> Draw {
    let vk::DrawIndirectCommand { vertex_count, instance_count, first_vertex, first_instance } = parameters;
    Draw { first: first_vertex, count: vertex_count, first_instance, instance_count, ..Draw::default() }
}

fn indexed_draw(parameters: vk::DrawIndexedIndirectCommand) -> Draw {
    let vk::DrawIndexedIndirectCommand { index_count, instance_count, first_index, vertex_offset, first_instance } =
        parameters;
    Draw { first: first_index, count: index_count, vertex_offset, first_instance, instance_count, ..Draw::default() }
}

pub(crate) fn vk_cmd_draw(cb: &mut Recorder, count: u32, instance_count: u32, first: u32, first_instance: u32) {
    cb.draw(Draw { first, count, first_instance, instance_count, ..Draw::default() });
}

pub(crate) fn vk_cmd_draw_indexed(
    cb: &mut Recorder,
    count: u32,
    instance_count: u32,
    first: u32,
    vertex_offset: i32,
    first_instance: u32,
) {
    let indices = Some(cb.recording.index_buffer);
    cb.draw(Draw { indices, first, count, vertex_offset, first_instance, instance_count, draw_index: 0 });
}

pub(crate) unsafe fn vk_cmd_draw_multi_ext(
    cb: &mut Recorder,
    draw_count: u32,
    infos: *const vk::MultiDrawInfoEXT,
    instance_count: u32,
    first_instance: u32,
    stride: u32,
) {
    for draw_index in 0..draw_count {
        // SAFETY: valid usage puts `draw_count` items there, `stride` bytes apart.
        let info = unsafe { infos.byte_add(draw_index as usize * stride as usize).read_unaligned() };
        let (first, count) = (info.first_vertex, info.vertex_count);
        cb.draw(Draw { first, count, first_instance, instance_count, draw_index, ..Draw::default() });
    }
}

pub(crate) unsafe fn vk_cmd_draw_multi_indexed_ext(
    cb: &mut Recorder,
    draw_count: u32,
    infos: *const vk::MultiDrawIndexedInfoEXT,
    instance_count: u32,
    first_instance: u32,
    stride: u32,
    common_offset: Option<&i32>,
) {
    let indices = Some(cb.recording.index_buffer);
    for draw_index in 0..draw_count {
        // SAFETY: valid usage puts `draw_count` items there, `stride` bytes apart and aligned to words. With a common
        // offset they may be packed so that they lack their own, which is then not read.
        let (first, count, vertex_offset) = unsafe {
            let info = infos.byte_add(draw_index as usize * stride as usize);
            ((*info).first_index, (*info).index_count, common_offset.copied().unwrap_or_else(|| (*info).vertex_offset))
        };
        cb.draw(Draw { indices, first, count, vertex_offset, first_instance, instance_count, draw_index });
    }
}

pub(crate) unsafe fn vk_cmd_draw_indirect(
    cb: &mut Recorder,
    buffer: &Buffer,
    offset: vk::DeviceSize,
    max_count: u32,
    stride: u32,
) {
    // SAFETY: valid usage keeps the buffer bound, with room for `max_count` sets of parameters.
    unsafe {
        cb.draw_indirect(Parameters::Plain, Indirect::new(buffer, offset), Series { count: None, max_count, stride })
    }
}

pub(crate) unsafe fn vk_cmd_draw_indexed_indirect(
    cb: &mut Recorder,
    buffer: &Buffer,
    offset: vk::DeviceSize,
    max_count: u32,
    stride: u32,
) {
    // SAFETY: valid usage keeps the buffer bound, with room for `max_count` sets of parameters.
    unsafe {
        cb.draw_indirect(Parameters::Indexed, Indirect::new(buffer, offset), Series { count: None, max_count, stride })
    }
}

pub(crate) unsafe fn vk_cmd_draw_indirect_count(
    cb: &mut Recorder,
    buffer: &Buffer,
    offset: vk::DeviceSize,
    count_buffer: &Buffer,
    count_offset: vk::DeviceSize,
    max_count: u32,
    stride: u32,
) {
    let series = Series { count: Some(Indirect::new(count_buffer, count_offset)), max_count, stride };
    // SAFETY: valid usage keeps both buffers bound, with a word for the count and room for that many sets of
    // parameters.
    unsafe { cb.draw_indirect(Parameters::Plain, Indirect::new(buffer, offset), series) }
}

pub(crate) unsafe fn vk_cmd_draw_indexed_indirect_count(
    cb: &mut Recorder,
    buffer: &Buffer,
    offset: vk::DeviceSize,
    count_buffer: &Buffer,
    count_offset: vk::DeviceSize,
    max_count: u32,
    stride: u32,
) {
    let series = Series { count: Some(Indirect::new(count_buffer, count_offset)), max_count, stride };
    // SAFETY: valid usage keeps both buffers bound, with a word for the count and room for that many sets of
    // parameters.
    unsafe { cb.draw_indirect(Parameters::Indexed, Indirect::new(buffer, offset), series) }
}

pub(crate) unsafe fn vk_cmd_draw_indirect_byte_count_ext(
    cb: &mut Recorder,
    instance_count: u32,
    first_instance: u32,
    counter_buffer: &Buffer,
    counter_buffer_offset: vk::DeviceSize,
    counter_offset: u32,
    vertex_stride: u32,
) {
    let Some(state) = cb.draw_state() else { return };
    let counter = Indirect::new(counter_buffer, counter_buffer_offset);
    cb.record(move |executor| {
        // SAFETY: when commands run, the counter's buffer is bound, and valid usage puts a word there.
        let bytes = unsafe { counter.read::<u32>(0) }.saturating_sub(counter_offset);
        let count = bytes.checked_div(vertex_stride).unwrap_or(0);
        executor.draw(&state.call(Draw { count, first_instance, instance_count, ..Draw::default() }));
        Ok(())
    });
}

pub(crate) fn vk_cmd_draw_mesh_tasks_ext(cb: &mut Recorder, x: u32, y: u32, z: u32) {
    cb.draw(Draw::of_workgroups(Grid([x, y, z]), 0));
}

pub(crate) unsafe fn vk_cmd_draw_mesh_tasks_indirect_ext(
    cb: &mut Recorder,
    buffer: &Buffer,
    offset: vk::DeviceSize,
    max_count: u32,
    stride: u32,
) {
    let series = Series { count: None, max_count, stride };
    // SAFETY: valid usage keeps the buffer bound, with room for `max_count` sets of parameters.
    unsafe { cb.draw_indirect(Parameters::MeshTasks, Indirect::new(buffer, offset), series) }
}

pub(crate) unsafe fn vk_cmd_draw_mesh_tasks_indirect_count_ext(
    cb: &mut Recorder,
    buffer: &Buffer,
    offset: vk::DeviceSize,
    count_buffer: &Buffer,
    count_offset: vk::DeviceSize,
    max_count: u32,
    stride: u32,
) {
    let series = Series { count: Some(Indirect::new(count_buffer, count_offset)), max_count, stride };
    // SAFETY: valid usage keeps both buffers bound, with a word for the count and room for that many sets of
    // parameters.
    unsafe { cb.draw_indirect(Parameters::MeshTasks, Indirect::new(buffer, offset), series) }
}
