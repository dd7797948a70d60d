//! Runs task and mesh shaders, one workgroup at a time.
//!
//! A task's meshes run straight after it, while its payload is in the cache. If they are many, or there is no room for
//! what they could make, the task is left as a piece with a copy of its payload.

use std::ops::Range;
use std::sync::Arc;

use swrast_stages::pre_raster::MeshInfo;
use swrast_state::mesh::{Grid, MeshCounts, MeshRun};
use swrast_state::statistics::Statistic;
use swrast_state::vertex::VertexLayout;

use crate::arena::Block;
use crate::mesh_batch::{Mesh, MeshBatch};
use crate::output::Output;
use crate::piece::Work;
use crate::workspace::{Caller, Cancelled};
use crate::{Chunk, Job, Piece, StageRoutine, capacity_bytes};

/// The bytes of records or of payload that cost as much as a primitive.
const BYTES_PER_COST: u32 = 192;
/// The most meshes that a task is expected to launch: one for each invocation, up to this.
const EXPECTED_MESHES: u32 = 32;
/// The most that a task is expected to cost.
const MOST_TASK_COST: u32 = 2048;
/// The cost from which the meshes of one task are shared among threads.
const SHARED_COST: u64 = 16 * 1024;
/// What a piece takes while it waits, besides its payload.
const PIECE_OVERHEAD: usize = 192;

/// The reusable memory of both stages.
#[derive(Default)]
pub(crate) struct MeshStage {
    memory: Block,
    payload: Block,
    columns: Vec<u32>,
    batch: MeshBatch,
}

/// What a task has left for its meshes.
pub(crate) struct SavedTask {
    grid: Grid,
    payload: Vec<u8>,
}

impl SavedTask {
    pub(crate) fn bytes(&self) -> usize {
        size_of::<Self>() + self.payload.len()
    }

    /// The memory that a waiting task of this shader takes.
    pub(crate) fn bytes_of(task: &MeshInfo) -> usize {
        PIECE_OVERHEAD + task.payload_size as usize
    }
}

/// The records that one mesh can need: its vertices, and one for each primitive that has outputs of its own.
pub(crate) fn most_records(mesh: &MeshInfo) -> usize {
    (mesh.max_vertices.max(1) + if mesh.attributes.is_empty() { 0 } else { mesh.max_primitives }) as usize
}

/// An estimate of the work in one workgroup of a draw, in primitives.
pub(crate) fn workgroup_cost(mesh: &MeshInfo, layout: &VertexLayout, task: Option<&MeshInfo>) -> u32 {
    let own = |info: &MeshInfo, bytes: u32| (info.invocations / 2).max(bytes.div_ceil(BYTES_PER_COST)).max(1);
    let cost = own(mesh, most_records(mesh) as u32 * layout.stride).max(mesh.max_primitives);
    task.map_or(cost, |task| {
        (own(task, task.payload_size) + task.invocations.min(EXPECTED_MESHES) * cost).min(MOST_TASK_COST)
    })
}

impl MeshStage {
    /// The memory that it holds.
    pub(crate) fn footprint(&self) -> usize {
        self.memory.size() + self.payload.size() + capacity_bytes(&self.columns) + self.batch.footprint()
    }

    /// Runs a chunk's workgroups, and the meshes that they launch as far as those have room.
    ///
    /// # Safety
    ///
    /// As for [`Workspace::run`](crate::Workspace::run).
    pub(crate) unsafe fn run(
        &mut self,
        job: &Job,
        chunk: &Chunk,
        caller: &mut Caller,
        output: &mut Output,
    ) -> Result<(), Cancelled> {
        let (shaders, grid) = (job.state.shaders, job.draw.workgroups());
        let workgroups = chunk.first_id()..chunk.first_id() + chunk.primitives;
        let (Some(routine), Some(task), Some(mesh)) = (shaders.task, shaders.task_info(), shaders.mesh()) else {
            let (saved, range) =
                (SavedTask { grid, payload: Vec::new() }, workgroups.start as usize..workgroups.end as usize);
            // SAFETY: this function's contract is the same.
            return unsafe { self.resume(job, &saved, range, caller, output) };
        };
        job.count(Statistic::TaskShaderInvocations, workgroups.len() * task.invocations as usize);
        let (most, cost) = (job.mesh_bytes(), workgroup_cost(mesh, job.state.layout(), None));
        self.batch.discard();
        for number in workgroups {
            let payload = self.clear_payload(job);
            // SAFETY: a task shader has no outputs but its payload, and the caller vouches for the resources.
            let launched = Grid(unsafe { self.call(job, routine, grid, number, std::ptr::null_mut(), caller) }?);
            let (mut next, total) = (0, launched.total());
            let is_shared = u64::from(total) * u64::from(cost) > SHARED_COST;
            while next < total && !is_shared && output.has_room(most) {
                // SAFETY: the caller vouches for the resources.
                unsafe { self.run_mesh(job, launched, next, caller, output) }?;
                next += 1;
            }
            if next < total {
                // SAFETY: the block has that many bytes, which were cleared before the shader ran.
                let payload = unsafe { std::slice::from_raw_parts(payload, task.payload_size as usize) }.to_vec();
                let saved = Arc::new(SavedTask { grid: launched, payload });
                output.pieces.push(Piece(Work::Meshes(saved, next as usize..total as usize)));
            }
        }
        self.batch.hand_over(output);
        Ok(())
    }

    /// Runs some of the meshes that a task has left.
    ///
    /// # Safety
    ///
    /// As for [`Workspace::run`](crate::Workspace::run).
    pub(crate) unsafe fn resume(
        &mut self,
        job: &Job,
        saved: &SavedTask,
        range: Range<usize>,
        caller: &mut Caller,
        output: &mut Output,
    ) -> Result<(), Cancelled> {
        self.batch.discard();
        // SAFETY: the payload is that of this job's task shader, for which the block has room.
        unsafe { self.clear_payload(job).copy_from_nonoverlapping(saved.payload.as_ptr(), saved.payload.len()) };
        for number in range {
            // SAFETY: the caller vouches for the resources.
            unsafe { self.run_mesh(job, saved.grid, number as u32, caller, output) }?;
        }
        self.batch.hand_over(output);
        Ok(())
    }

    /// Makes a payload of zeros that is large enough for both shaders, even if they disagree.
    fn clear_payload(&mut self, job: &Job) -> *mut u8 {
        let shaders = [job.state.shaders.task_info(), job.state.shaders.mesh()];
        zeroed(&mut self.payload, shaders.into_iter().flatten().map(|info| info.payload_size).max().unwrap_or(0))
    }

    /// Runs one mesh workgroup, and adds what it makes to the batch.
    ///
    /// # Safety
    ///
    /// The job's resources are valid, and the payload has been made for this job.
    unsafe fn run_mesh(
        &mut self,
        job: &Job,
        grid: Grid,
        number: u32,
        caller: &mut Caller,
        output: &mut Output,
    ) -> Result<(), Cancelled> {
        let (routine, layout) = (job.state.shaders.vertex, job.state.layout());
        let Some(info) = job.state.shaders.mesh() else { return Ok(()) };
        job.count(Statistic::MeshShaderInvocations, info.invocations as usize);

        // What the shader leaves unwritten must not depend on what the thread ran before.
        let vertices = self.batch.make_room(most_records(info), output);
        // SAFETY: there is room for at least the declared vertices.
        unsafe { vertices.write_bytes(0, (info.max_vertices * layout.stride) as usize) };
        self.columns.clear();
        self.columns.resize((info.columns * info.column_length()) as usize, 0);

        // SAFETY: the records and columns are as large as the shader declares, and the caller vouches for the rest.
        let [vertex_count, count, _] = unsafe { self.call(job, routine, grid, number, vertices, caller) }?;
        let (vertex_count, count) = (vertex_count.min(info.max_vertices), count.min(info.max_primitives) as usize);
        // SAFETY: the shader has written its vertices to the room that was made for it.
        let (records, primitives) =
            unsafe { self.batch.add(job.state, &Mesh { info, vertex_count, count, columns: &self.columns }) };
        output.take_room(job.output_bytes(layout, records, primitives));
        Ok(())
    }

    /// Runs one workgroup of either stage, and gives its counts.
    ///
    /// # Safety
    ///
    /// The job's resources are valid, and the payload, the columns and `vertices` are as large as the routine needs.
    unsafe fn call(
        &mut self,
        job: &Job,
        routine: &StageRoutine,
        grid: Grid,
        number: u32,
        vertices: *mut u8,
        caller: &mut Caller,
    ) -> Result<[u32; 3], Cancelled> {
        let mut counts = MeshCounts::default();
        let run = MeshRun {
            grid,
            workgroup: grid.workgroup(number),
            draw_index: job.draw.draw_index,
            view: job.view,
            memory: zeroed(&mut self.memory, routine.info().mesh.as_ref().map_or(0, |info| info.memory_size)),
            payload: self.payload.reserve(1),
            counts: &raw mut counts,
            vertices,
            columns: self.columns.as_mut_ptr(),
        };
        // SAFETY: this is the record of both stages. Its workgroup memory has just been made, and the caller vouches for
        // the rest.
        unsafe { caller.call(routine, job, &run) }?;
        Ok(counts.values)
    }
}

/// The start of a block, with `size` zeros.
fn zeroed(block: &mut Block, size: u32) -> *mut u8 {
    // A routine may read and write back a whole vector where only its first lanes are active.
    let start = block.reserve(size as usize + 4 * swrast_simd::LANES);
    // SAFETY: the block has at least that many bytes.
    unsafe { start.write_bytes(0, size as usize) };
    start
}
