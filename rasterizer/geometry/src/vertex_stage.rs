//! Runs the vertex shader, once for each distinct index of a chunk.

use swrast_simd::{LANES, dispatch};
use swrast_state::pre_raster::VertexRun;
use swrast_state::vertex::{MAX_VERTEX_INPUTS, VertexBuffer};

use crate::list::{PrimitiveList, Records};
use crate::workspace::Caller;
use crate::{Job, VertexArena};

/// The entries of the table that finds repeated indices.
const TABLE_SIZE: usize = 4096;

/// The vertex stage's reusable memory.
#[derive(Default)]
pub(crate) struct VertexStage {
    /// The index of each vertex to shade.
    vertices: Vec<u32>,
    /// For a hash of an index, the last vertex that had it. Entries are checked, so the table is never cleared.
    table: Vec<u32>,
}

impl VertexStage {
    /// Shades the vertices of the chunk, and turns the indices in `list` into record numbers for all of its instances.
    ///
    /// # Safety
    ///
    /// As for [`Workspace::run`](crate::Workspace::run).
    pub(crate) unsafe fn run<'a>(
        &mut self,
        job: &Job<'a>,
        shares_vertices: bool,
        list: &mut PrimitiveList,
        arena: &mut VertexArena,
        caller: &mut Caller,
    ) -> Records<'a> {
        let (routine, draw, chunk) = (job.state.shaders.vertex, job.draw, &job.chunk);
        let info = routine.info();
        let base_vertex = if draw.indices.is_some() { draw.vertex_offset as u32 } else { draw.first };
        // Shading a few vertices that no primitive uses is cheaper than looking for them, unless it can be seen.
        let exact = info.side_effects || job.state.statistics.is_some();
        let spare = if draw.indices.is_none() && !shares_vertices { list.corners.len() } else { 0 };
        let longest_range = if exact { spare } else { spare.max(list.corners.len() * 2 / 5 + LANES) };
        let count = self.number_vertices(&mut list.corners, longest_range, base_vertex);
        list.repeat(chunk.instances, count as u32);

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
            indices: self.vertices.as_ptr(),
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
        unsafe { caller.call(routine, job.resources, &run) };
        Records { start: run.output, count: total, layout: &info.layout }
    }

    /// Lists the vertices to shade, padded, and replaces each index with its place in the list. Returns their number.
    ///
    /// If the indices lie within a range of at most `longest_range`, that whole range is listed.
    fn number_vertices(&mut self, indices: &mut [u32], longest_range: usize, base_vertex: u32) -> usize {
        self.vertices.clear();
        let count = match number_range(indices, longest_range, base_vertex, &mut self.vertices) {
            Some(count) => count,
            None => self.number_distinct(indices, base_vertex),
        };
        let last = self.vertices[count - 1];
        self.vertices.truncate(count);
        self.vertices.extend([last; LANES - 1]);
        count
    }

    fn number_distinct(&mut self, indices: &mut [u32], base_vertex: u32) -> usize {
        self.table.resize(TABLE_SIZE, 0);
        let table = &mut self.table[..TABLE_SIZE];
        self.vertices.resize(indices.len(), 0);
        let vertices = &mut self.vertices[..];
        let mut count = 0;
        for index in indices {
            let vertex = index.wrapping_add(base_vertex);
            // Close indices never collide, and folding in the upper bits separates the rows of a wide grid.
            let entry = &mut table[(*index as usize + (*index as usize / TABLE_SIZE) * 1237) % TABLE_SIZE];
            // An entry left by another chunk fails one test or the other: had this chunk listed the vertex, it would
            // have written the entry. So the outcome never depends on what the thread ran before.
            vertices[count] = vertex;
            let candidate = (*entry as usize).min(count);
            let number = std::hint::select_unpredictable(vertices[candidate] == vertex, candidate, count);
            count += usize::from(number == count);
            *entry = number as u32;
            *index = number as u32;
        }
        count
    }
}

dispatch! {
    fn number_range<A>(indices: &mut [u32], longest: usize, base_vertex: u32, vertices: &mut Vec<u32>) -> Option<usize> {
        let (mut low, mut high) = (u32::MAX, 0);
        for &index in indices.iter() {
            (low, high) = (low.min(index), high.max(index));
        }
        let count = (high - low) as usize + 1;
        if count > longest {
            return None;
        }
        for index in indices {
            *index -= low;
        }
        let first = low.wrapping_add(base_vertex);
        vertices.extend((0..count as u32).map(|number| first.wrapping_add(number)));
        Some(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbered(stage: &mut VertexStage, indices: &[u32], longest_range: usize) -> usize {
        let mut numbers = indices.to_vec();
        let count = stage.number_vertices(&mut numbers, longest_range, 10);
        for (&number, index) in numbers.iter().zip(indices) {
            assert!((number as usize) < count);
            assert_eq!(stage.vertices[number as usize], index.wrapping_add(10));
        }
        assert!(stage.vertices.len() >= count.next_multiple_of(LANES));
        count
    }

    #[test]
    fn a_short_range_is_shaded_whole() {
        assert_eq!(numbered(&mut VertexStage::default(), &[7, 9, 12, 9, 7, 12], 8), 6);
    }

    #[test]
    fn scattered_indices_are_shaded_once_each_whatever_ran_before() {
        let mut stage = VertexStage::default();
        assert_eq!(numbered(&mut stage, &[5, 900_000, u32::MAX, 900_000, 5, 77], 8), 4);
        assert_eq!(numbered(&mut stage, &[77, 5, 77, u32::MAX, 3, 5], 0), 4);
    }
}
