//! The work of a chunk that is still to do, and the most memory that doing it can take.
//!
//! One chunk can become gigabytes. So a stage that multiplies its input first works out the most that it could make, and
//! if that exceeds its room, it leaves a copy of the input as a piece. Such a piece splits into small ones, which run
//! on any threads.

use std::ops::Range;
use std::sync::Arc;

use swrast_state::vertex::VertexLayout;

use crate::assembly::Walk;
use crate::geometry_stage::{self, SavedPrimitives};
use crate::mesh_stage::{self, SavedTask};
use crate::tessellation_stage::SavedPatches;
use crate::tessellator::PatchSize;
use crate::{Chunk, Job};

/// The memory that a piece is split down to, where it can be.
pub const PIECE_BYTES: usize = 512 << 10;
/// The bytes of a primitive in a list: its corners and its identifier.
const LISTED_BYTES: usize = 16;

/// Consecutive work of a draw.
pub struct Piece(pub(crate) Work);

pub(crate) enum Work {
    /// A chunk for which nothing has run.
    Chunk(Chunk),
    /// Patches for the tessellator.
    Patches(Arc<SavedPatches>, Range<usize>),
    /// Primitives for the geometry shader.
    Primitives(Arc<SavedPrimitives>, Range<usize>),
    /// Mesh workgroups that a task has launched.
    Meshes(Arc<SavedTask>, Range<usize>),
}

/// What the receiver of a job's primitives keeps besides their records, in bytes.
#[derive(Clone, Copy)]
pub struct SinkBytes {
    /// For each vertex.
    pub vertex: usize,
    /// For each primitive.
    pub primitive: usize,
}

impl From<Chunk> for Piece {
    #[inline]
    fn from(chunk: Chunk) -> Self {
        Self(Work::Chunk(chunk))
    }
}

impl Piece {
    /// The room that it needs to run.
    #[inline]
    pub fn needed_bytes(&self, job: &Job) -> usize {
        match &self.0 {
            Work::Chunk(chunk) if job.state.shaders.mesh().is_some() => job.workgroups_room(chunk.primitives as usize),
            Work::Chunk(chunk) if job.state.shaders.tessellation.is_some() => job.chunk_bytes(chunk),
            Work::Chunk(chunk) => job.chunk_bytes(chunk) + job.geometry_room(chunk.total_primitives()),
            Work::Patches(saved, range) => saved.sizes[range.clone()].iter().map(|&size| job.patch_room(size)).sum(),
            Work::Primitives(_, range) => range.len() * job.geometry_bytes(),
            Work::Meshes(_, range) => range.len() * job.mesh_bytes(),
        }
    }

    /// The memory that it holds while it waits.
    pub fn saved_bytes(&self) -> usize {
        match &self.0 {
            Work::Chunk(_) => 0,
            Work::Patches(saved, _) => saved.bytes(),
            Work::Primitives(saved, _) => saved.bytes(),
            Work::Meshes(saved, _) => saved.bytes(),
        }
    }

    /// Whether running it with no room makes no primitives, but only another piece.
    pub fn can_run_ahead(&self, job: &Job) -> bool {
        matches!(self.0, Work::Chunk(_)) && (job.state.shaders.amplify() || job.state.shaders.task.is_some())
    }

    /// Whether it has a part of a stippled line strip, whose pattern runs on from one chunk to the next.
    #[inline]
    pub fn shares_stipple(&self) -> bool {
        matches!(self.0, Work::Chunk(chunk) if chunk.shares_stipple)
    }

    /// Splits it into about [`PIECE_BYTES`] of work and the rest, if there is any.
    pub fn split(self, job: &Job) -> (Self, Option<Self>) {
        let cut = |range: Range<usize>, length: usize, work: &dyn Fn(Range<usize>) -> Work| {
            let middle = range.end.min(range.start + length);
            (Self(work(range.start..middle)), (middle < range.end).then(|| Self(work(middle..range.end))))
        };
        match self.0 {
            Work::Chunk(_) => (self, None),
            Work::Patches(saved, range) => {
                let mut total = 0;
                let fitting = saved.sizes[range.clone()].iter().take_while(|&&size| {
                    total += job.patch_room(size);
                    total <= PIECE_BYTES
                });
                cut(range, fitting.count().max(1), &|range| Work::Patches(saved.clone(), range))
            }
            Work::Primitives(saved, range) => {
                // Whole calls, so that each invocation has the same neighbours as if nothing were split.
                let per_call = geometry_stage::primitives_per_call(job.state.last_stage());
                let calls = (PIECE_BYTES / (per_call * job.geometry_bytes())).max(1);
                cut(range, calls * per_call, &|range| Work::Primitives(saved.clone(), range))
            }
            Work::Meshes(saved, range) => {
                cut(range, (PIECE_BYTES / job.mesh_bytes()).max(1), &|range| Work::Meshes(saved.clone(), range))
            }
        }
    }
}

impl Job<'_, '_> {
    /// The memory of the last stage's output: its records, what the sink keeps, and what is captured.
    #[inline]
    pub(crate) fn output_bytes(&self, layout: &VertexLayout, vertices: usize, primitives: usize) -> usize {
        let stride = layout.stride as usize;
        let captured = self.state.feedback.map_or(0, |_| stride * self.state.output_kind().vertices());
        vertices * (stride + self.sink_bytes.vertex) + primitives * (self.sink_bytes.primitive + captured)
    }

    /// The most that a chunk's vertex and control shaders make.
    #[inline]
    pub(crate) fn chunk_bytes(&self, chunk: &Chunk) -> usize {
        let (shaders, primitives) = (&self.state.shaders, chunk.total_primitives());
        let (layout, corners) = (&shaders.vertex.info().layout, Walk::new(&self.state.assembly).corners as usize);
        if !shaders.amplify() {
            return self.output_bytes(layout, primitives * corners, primitives);
        }
        let patch = shaders.tessellation.map_or(0, |[control, _]| control.info().patch.stride as usize);
        primitives * (corners * layout.stride as usize + LISTED_BYTES + patch)
    }

    /// The most that the evaluation shader makes of a patch.
    pub(crate) fn patch_bytes(&self, PatchSize { points, primitives }: PatchSize) -> usize {
        let Some([_, evaluation]) = self.state.shaders.tessellation else { return 0 };
        let (layout, points, primitives) = (&evaluation.info().layout, points as usize, primitives as usize);
        match self.state.shaders.geometry {
            Some(_) => points * layout.stride as usize + primitives * LISTED_BYTES,
            None => self.output_bytes(layout, points, primitives),
        }
    }

    /// The room that a patch is given.
    pub(crate) fn patch_room(&self, size: PatchSize) -> usize {
        self.patch_bytes(size) + self.geometry_room(size.primitives as usize)
    }

    /// The most that one mesh workgroup makes. One that makes little counts for its time.
    pub(crate) fn mesh_bytes(&self) -> usize {
        let Some(mesh) = self.state.shaders.mesh() else { return 0 };
        let most = self.output_bytes(self.state.layout(), mesh_stage::most_records(mesh), mesh.max_primitives as usize);
        most.max(mesh.invocations as usize * LISTED_BYTES)
    }

    /// The room that some workgroups of a draw are given. If a task launches more than fits, it leaves a piece.
    fn workgroups_room(&self, count: usize) -> usize {
        match self.state.shaders.task_info() {
            Some(task) => count * SavedTask::bytes_of(task) + self.mesh_bytes(),
            None => count * self.mesh_bytes(),
        }
    }

    /// The most that the geometry shader makes of one primitive.
    #[inline]
    pub(crate) fn geometry_bytes(&self) -> usize {
        let Some(geometry) = self.state.shaders.geometry else { return 0 };
        let (modes, layout) = (geometry.info().geometry, &geometry.info().layout);
        let vertices = modes.max_vertices.max(1) as usize;
        let primitives = (vertices + 1).saturating_sub(modes.output.vertices());
        modes.invocations as usize * self.output_bytes(layout, vertices, primitives)
    }

    /// The room that the geometry shader is given for some primitives. If it needs more, it leaves them as a piece.
    #[inline]
    fn geometry_room(&self, primitives: usize) -> usize {
        (primitives * self.geometry_bytes()).min(PIECE_BYTES)
    }
}
