//! Takes one chunk, or a piece of one, through the stages.

use swrast_jit::Scratch;
use swrast_state::cancellation::Cancellation;
use swrast_state::descriptor::Resources;
use swrast_state::statistics::Statistic;
use swrast_state::vertex::{Draw, Topology};

use crate::chunk::Strips;
use crate::feedback::Captured;
use crate::geometry_stage::GeometryStage;
use crate::list::PrimitiveList;
use crate::mesh_stage::MeshStage;
use crate::output::{Columns, Output};
use crate::piece::Work;
use crate::tessellation_stage::TessellationStage;
use crate::vertex_stage::VertexStage;
use crate::{Chunk, GeometryState, Piece, Primitives, SinkBytes, StageRoutine, VertexArena, capacity_bytes};

/// A draw, for one view.
#[derive(Clone, Copy)]
pub struct Job<'j, 'a> {
    /// The state of the draw.
    pub state: &'a GeometryState<'a>,
    /// The parameters of the draw.
    pub draw: &'j Draw,
    /// The descriptors and push constants.
    pub resources: &'a Resources,
    /// `ViewIndex`.
    pub view: u32,
    /// What its primitives cost their receiver.
    pub sink_bytes: SinkBytes,
    /// Makes the job end early.
    pub cancellation: &'j Cancellation,
}

impl Job<'_, '_> {
    pub(crate) fn count(&self, statistic: Statistic, count: usize) {
        if let Some(statistics) = self.state.statistics {
            statistics.add(statistic, count as u64);
        }
    }
}

/// What a piece leaves besides the primitives that went to its sink.
#[derive(Default)]
pub struct Products<'a> {
    /// What transform feedback captured, if it is active.
    pub captured: Option<Captured<'a>>,
    /// The work that had no room, in order. It follows the primitives.
    pub pieces: Vec<Piece>,
}

/// The job was cancelled, so the outputs of its last routine may be unwritten.
pub(crate) struct Cancelled;

/// Calls routines, with the scratch memory that they need.
#[derive(Default)]
pub(crate) struct Caller(Scratch);

impl Caller {
    /// # Safety
    ///
    /// `run` is the record of the routine's stage, and all that it and the job's resources point to is valid.
    pub(crate) unsafe fn call<Run>(&mut self, routine: &StageRoutine, job: &Job, run: &Run) -> Result<(), Cancelled> {
        let addresses =
            [std::ptr::from_ref(job.resources).expose_provenance(), std::ptr::from_ref(run).expose_provenance()];
        // SAFETY: every stage's routine takes these two addresses, and reads nothing but what they lead to.
        unsafe { routine.call(&mut self.0, [addresses[0] as u64, addresses[1] as u64, 0, 0]) };
        if job.cancellation.is_requested() { Err(Cancelled) } else { Ok(()) }
    }
}

/// The memory that one thread reuses from chunk to chunk.
#[derive(Default)]
pub struct Workspace {
    columns: Columns,
    stages: Stages,
}

#[derive(Default)]
struct Stages {
    caller: Caller,
    window: Vec<u32>,
    list: PrimitiveList,
    /// The records that only a later stage of the same chunk reads.
    intermediate: VertexArena,
    vertex: VertexStage,
    tessellation: TessellationStage,
    geometry: GeometryStage,
    mesh: MeshStage,
}

impl Workspace {
    /// Shades a piece, and gives its primitives to `sink` in order, in any number of parts.
    ///
    /// It takes no more than `room` or [`Piece::needed_bytes`], whichever is larger, and leaves the rest of its work in
    /// `products`, which starts empty.
    ///
    /// # Safety
    ///
    /// The piece came from this state and draw, and the buffers and descriptors that they name are valid.
    pub unsafe fn run<'a>(
        &mut self,
        job: &Job<'_, 'a>,
        piece: &Piece,
        room: usize,
        arena: &mut VertexArena,
        products: &mut Products<'a>,
        sink: &mut dyn FnMut(&Primitives),
    ) {
        let (state, Products { captured, pieces }) = (job.state, products);
        // A draw whose topology does not suit its stages is invalid, and draws nothing.
        if (state.assembly.topology == Topology::PatchList) != state.shaders.tessellation.is_some() {
            return;
        }
        if let Some(feedback) = state.feedback {
            let corner_count = state.output_kind().vertices();
            *captured = Some(Captured::new(feedback, state.statistics, state.last_stage(), corner_count));
        }
        let output = &mut Output { state, arena, columns: &mut self.columns, captured, sink, room, pieces };
        let Stages { caller, tessellation, geometry, mesh, .. } = &mut self.stages;
        // A cancelled job just stops: its device is lost, so nobody looks at what it has made.
        // SAFETY: the piece is this job's, so whatever it has saved was written by this job's stages.
        let (Ok(()) | Err(Cancelled)) = unsafe {
            match &piece.0 {
                Work::Chunk(chunk) if state.shaders.mesh().is_some() => mesh.run(job, chunk, caller, output),
                Work::Meshes(saved, range) => mesh.resume(job, saved, range.clone(), caller, output),
                Work::Chunk(chunk) => self.stages.shade(job, chunk, output),
                Work::Patches(saved, range) => tessellation.resume(job, saved, range.clone(), geometry, caller, output),
                Work::Primitives(saved, range) => geometry.resume(job, saved, range.clone(), caller, output),
            }
        };
    }

    /// The memory that it holds for geometry.
    pub fn footprint(&self) -> usize {
        let Stages { window, list, intermediate, vertex, tessellation, geometry, mesh, .. } = &self.stages;
        let lists = self.columns.iter().chain([window]).map(capacity_bytes).sum::<usize>() + list.footprint();
        let stages = vertex.footprint() + tessellation.footprint() + geometry.footprint() + mesh.footprint();
        lists + intermediate.footprint() + stages
    }
}

impl Stages {
    /// # Safety
    ///
    /// As for [`Workspace::run`].
    unsafe fn shade(&mut self, job: &Job, chunk: &Chunk, output: &mut Output) -> Result<(), Cancelled> {
        let Self { caller, window, list, intermediate, vertex, tessellation, geometry, .. } = self;
        let shaders = job.state.shaders;

        // Assembly lists the indices of whole primitives. `PrimitiveId` counts them from the start of each instance.
        // SAFETY: the index buffer is among the buffers that the draw names, which are valid until it ends.
        let strips = unsafe { Strips::new(job.state, job.draw) };
        chunk.assemble(&strips, window, list);
        let count = list.corners.len() / list.corner_count;
        if count == 0 {
            return Ok(());
        }
        list.ids.extend(chunk.first_id()..chunk.first_id() + count as u32);
        // Without a geometry shader, the specification ignores the adjacent vertices.
        if let (None, Some(kept)) = (shaders.geometry, strips.walk.without_adjacency()) {
            list.keep_corners(kept);
        }

        // The vertex stage. Its records outlive the chunk only if it is the last.
        let shares_vertices = job.draw.indices.is_some() || !strips.walk.is_list();
        let arena = if shaders.amplify() {
            output.take_room(job.chunk_bytes(chunk));
            intermediate.reset();
            intermediate
        } else {
            &mut *output.arena
        };
        // SAFETY: the list holds this chunk's indices, and the job's vertex buffers and descriptors are valid.
        let records = unsafe { vertex.run(job, chunk, shares_vertices, list, arena, caller) }?;
        if job.state.statistics.is_some() {
            // Strips share vertices between chunks, so an instance's first chunk counts them all.
            if chunk.first_id() == 0 {
                job.count(Statistic::InputAssemblyVertices, strips.vertex_count() as usize * chunk.instances as usize);
            }
            job.count(Statistic::InputAssemblyPrimitives, list.len());
            job.count(Statistic::VertexShaderInvocations, records.count);
        }

        // SAFETY: each stage gets the records of the stage before it, and the caller vouches for the rest.
        unsafe {
            if shaders.tessellation.is_some() {
                tessellation.run(job, records, list, geometry, caller, output)
            } else if shaders.geometry.is_some() {
                geometry.run(job, records, list, caller, output)
            } else {
                output.emit(0, records, list);
                Ok(())
            }
        }
    }
}
