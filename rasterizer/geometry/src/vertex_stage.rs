//! Runs the vertex shader, once for each distinct index of a chunk.

use swrast_settings::Optimization;
use swrast_state::pre_raster::VertexRun;
use swrast_state::vertex::{MAX_VERTEX_INPUTS, VertexBuffer};

use crate::list::{PrimitiveList, Records};
use crate::reuse::Reuse;
use crate::workspace::{Caller, Cancelled};
use crate::{Chunk, Job, VertexArena};

/// The vertex stage's reusable memory.
#[derive(Default)]
pub(crate) struct VertexStage {
    reuse: Reuse,
}

impl VertexStage {
    /// The memory that it holds.
    pub(crate) fn footprint(&self) -> usize {
        self.reuse.footprint()
    }

    /// Shades the vertices of the chunk, and turns the indices in `list` into record numbers for all of its instances.
    ///
    /// # Safety
    ///
    /// As for [`Workspace::run`](crate::Workspace::run).
    pub(crate) unsafe fn run<'a>(
        &mut self,
        job: &Job<'_, 'a>,
        chunk: &Chunk,
        shares_vertices: bool,
        list: &mut PrimitiveList,
        arena: &mut VertexArena,
        caller: &mut Caller,
    ) -> Result<Records<'a>, Cancelled> {
        let (routine, draw) = (job.state.shaders.vertex, job.draw);
        let info = routine.info();
        // Without an index buffer the indices count from zero, and `firstVertex` is what `VertexIndex` adds to them.
        let base_vertex = if draw.indices.is_some() { draw.vertex_offset as u32 } else { draw.first };
        let reuses = shares_vertices && Optimization::VertexReuse.is_enabled();
        let corners = &mut list.corners[..];
        let count =
            if reuses { self.reuse.number(corners, base_vertex) } else { self.reuse.number_each(corners, base_vertex) };
        if count < corners.len() {
            Optimization::VertexReuse.note();
        }
        list.repeat(chunk.instances, count as u32);

        // The routine reads each binding that it has an attribute in. Those that are not bound are null.
        let mut all_buffers;
        let mut buffers = job.state.vertex_buffers;
        if buffers.len() < info.binding_count as usize {
            all_buffers = [VertexBuffer::default(); MAX_VERTEX_INPUTS];
            all_buffers[..buffers.len()].copy_from_slice(buffers);
            buffers = &all_buffers;
        }
        let total = count * chunk.instances as usize;
        let run = VertexRun {
            buffers: buffers.as_ptr(),
            indices: self.reuse.vertices.as_ptr(),
            output: arena.allocate(total, &info.layout),
            count: count as u32,
            first_instance: chunk.first_instance,
            instance_count: chunk.instances,
            base_vertex,
            base_instance: draw.first_instance,
            draw_index: draw.draw_index,
            view: job.view,
        };
        // SAFETY: the list is padded, the output has room, and the caller vouches for buffers and descriptors.
        unsafe { caller.call(routine, job, &run) }?;
        Ok(Records { start: run.output, count: total, layout: &info.layout })
    }
}
