//! Runs the geometry shader, and assembles the strips that it emits.

use std::ops::Range;
use std::sync::Arc;

use swrast_simd::LANES;
use swrast_stages::pre_raster::StageInfo;
use swrast_state::pre_raster::{EmittedVertex, PrimitiveRun};
use swrast_state::statistics::Statistic;
use swrast_state::vertex::{MAX_STREAMS, PrimitiveKind, ProvokingVertex, VertexLayout};

use crate::arena::{Block, SavedRecords};
use crate::assembly::strip_triangle;
use crate::list::{PrimitiveList, Records};
use crate::output::Output;
use crate::piece::Work;
use crate::workspace::{Caller, Cancelled};
use crate::{Job, Piece, capacity_bytes};

/// The bytes that one call may reserve for vertices, unless a single batch needs more.
const CALL_SIZE: usize = 128 << 10;

/// The geometry stage's reusable memory.
#[derive(Default)]
pub(crate) struct GeometryStage {
    /// Room for the most that each invocation can emit. What it does emit is packed into the arena.
    sparse: Block,
    marks: Vec<u32>,
    emitted: Vec<u32>,
    streams: [PrimitiveList; MAX_STREAMS],
}

/// The input of a geometry shader that had no room to run.
pub(crate) struct SavedPrimitives {
    records: SavedRecords,
    count: usize,
    layout: VertexLayout,
    list: PrimitiveList,
}

impl SavedPrimitives {
    pub(crate) fn bytes(&self) -> usize {
        self.records.bytes() + self.list.footprint()
    }
}

/// How many primitives a geometry routine takes at a time.
pub(crate) fn primitives_per_call(stage: &StageInfo) -> usize {
    let (invocations, slots) = (stage.geometry.invocations as usize, stage.geometry.max_vertices.max(1) as usize);
    let fitting = (CALL_SIZE / (invocations * slots * stage.layout.stride as usize)).max(LANES.div_ceil(invocations));
    if fitting > LANES { fitting / LANES * LANES } else { fitting }
}

/// The end of the strip that a stream is in.
#[derive(Clone, Copy, Default)]
struct Strip {
    length: usize,
    latest: [u32; 3],
}

impl Strip {
    /// Adds a vertex, and the primitive that it completes.
    #[inline]
    fn push(&mut self, record: u32, id: u32, kind: PrimitiveKind, mode: ProvokingVertex, list: &mut PrimitiveList) {
        self.latest = [self.latest[1], self.latest[2], record];
        self.length += 1;
        if self.length < kind.vertices() {
            return;
        }
        match kind {
            PrimitiveKind::Point => list.corners.push(record),
            PrimitiveKind::Line => {
                list.corners.extend_from_slice(&self.latest[1..]);
                list.continues.push(self.length > 2);
            }
            PrimitiveKind::Triangle => {
                list.corners.extend(strip_triangle(self.length.is_multiple_of(2), mode, self.latest));
            }
        }
        list.ids.push(id);
    }
}

impl GeometryStage {
    /// The memory that it holds.
    pub(crate) fn footprint(&self) -> usize {
        let lists = self.streams.iter().map(PrimitiveList::footprint).sum::<usize>();
        self.sparse.size() + capacity_bytes(&self.marks) + capacity_bytes(&self.emitted) + lists
    }

    /// Runs the shader if all that it could emit has room, and otherwise leaves the primitives as a piece.
    ///
    /// # Safety
    ///
    /// As for [`Workspace::run`](crate::Workspace::run), and the corners of `input` are among `records`.
    pub(crate) unsafe fn run(
        &mut self,
        job: &Job,
        records: Records,
        input: &PrimitiveList,
        caller: &mut Caller,
        output: &mut Output,
    ) -> Result<(), Cancelled> {
        let most = input.len() * job.geometry_bytes();
        if output.has_room(most) {
            output.take_room(most);
            // SAFETY: `shade` has this function's contract, and the range is the whole list.
            return unsafe { self.shade(job, records, input, 0..input.len(), caller, output) };
        }
        let Records { start, count, layout } = records;
        // SAFETY: the stage before wrote that many records.
        let records = unsafe { SavedRecords::new(start, count * layout.stride as usize) };
        let saved = SavedPrimitives { records, count, layout: *layout, list: input.clone() };
        output.pieces.push(Piece(Work::Primitives(Arc::new(saved), 0..input.len())));
        Ok(())
    }

    /// Runs the shader for some of the primitives that [`Self::run`] left.
    ///
    /// # Safety
    ///
    /// As for [`Workspace::run`](crate::Workspace::run).
    pub(crate) unsafe fn resume(
        &mut self,
        job: &Job,
        saved: &SavedPrimitives,
        range: Range<usize>,
        caller: &mut Caller,
        output: &mut Output,
    ) -> Result<(), Cancelled> {
        let records = Records { start: saved.records.start(), count: saved.count, layout: &saved.layout };
        // SAFETY: the list was saved with its records, and the caller vouches for the rest.
        unsafe { self.shade(job, records, &saved.list, range, caller, output) }
    }

    /// # Safety
    ///
    /// As for [`Self::run`].
    unsafe fn shade(
        &mut self,
        job: &Job,
        records: Records,
        input: &PrimitiveList,
        range: Range<usize>,
        caller: &mut Caller,
        output: &mut Output,
    ) -> Result<(), Cancelled> {
        let Some(routine) = job.state.shaders.geometry else { return Ok(()) };
        let (modes, layout) = (routine.info().geometry, &routine.info().layout);
        let (invocations, slots, stride) =
            (modes.invocations as usize, modes.max_vertices.max(1) as usize, layout.stride as usize);
        let per_call = primitives_per_call(routine.info());
        job.count(Statistic::GeometryShaderInvocations, range.len() * invocations);

        let corners = &input.corners[range.start * input.corner_count..];
        for (ids, corners) in input.ids[range].chunks(per_call).zip(corners.chunks(per_call * input.corner_count)) {
            // Each invocation emits into slots of its own, and so does each lane that pads the last batch.
            let items = ids.len() * invocations;
            let padded = items.next_multiple_of(LANES);
            if self.marks.len() < padded * slots {
                self.marks.resize(padded * slots, 0);
            }
            self.emitted.resize(padded, 0);
            let run = PrimitiveRun {
                vertices: records.start,
                layout: *records.layout,
                corners: corners.as_ptr(),
                ids: ids.as_ptr(),
                output: self.sparse.reserve(padded * slots * stride),
                marks: self.marks.as_mut_ptr(),
                emitted: self.emitted.as_mut_ptr(),
                corner_count: input.corner_count as u32,
                count: ids.len() as u32,
                output_vertices: 0,
                view: job.view,
            };
            // SAFETY: the outputs have room for every lane, and the caller vouches for the inputs.
            unsafe { caller.call(routine, job, &run) }?;

            // Only what was emitted goes to the arena.
            let emitted = &self.emitted[..items];
            let count = emitted.iter().sum::<u32>() as usize;
            let packed = output.arena.allocate(count, layout);
            // SAFETY: the invocations wrote these records, and `packed` has room for them all.
            unsafe { pack(run.output, emitted, slots, stride, packed) };

            // The marks cut each stream into strips. The specification orders primitives by input primitive, then by
            // invocation, then as they were emitted, which is the order of the records.
            let streams = &mut self.streams[..modes.stream_count as usize];
            streams.iter_mut().for_each(|list| list.reset(modes.output.vertices()));
            let mut strips = [Strip::default(); MAX_STREAMS];
            let mut record = 0;
            let item_ids = ids.iter().flat_map(|&id| std::iter::repeat_n(id, invocations));
            for ((marks, &emitted), id) in self.marks.chunks(slots).zip(emitted).zip(item_ids) {
                for &mark in &marks[..emitted as usize] {
                    let stream = (mark & EmittedVertex::STREAM) as usize;
                    if mark & EmittedVertex::CONTINUES == 0 {
                        strips[stream].length = 0;
                    }
                    let mode = job.state.assembly.provoking_vertex;
                    strips[stream].push(record as u32, id, modes.output, mode, &mut streams[stream]);
                    record += 1;
                }
            }
            for (stream, list) in streams.iter_mut().enumerate() {
                job.count(Statistic::GeometryShaderPrimitives, list.len());
                // SAFETY: the corners are among the records just packed.
                unsafe { output.emit(stream, Records { start: packed, count, layout }, list) };
            }
        }
        Ok(())
    }
}

/// Copies the records that each invocation emitted into its `slots`, leaving out the unused ones.
///
/// # Safety
///
/// `from` holds the slots of every invocation, and `to` has room for all that they emitted.
unsafe fn pack(mut from: *const u8, emitted: &[u32], slots: usize, stride: usize, mut to: *mut u8) {
    // Invocations that fill their slots leave no gap, so they go in one copy with the next.
    for run in emitted.split_inclusive(|&count| (count as usize) < slots) {
        let size = ((run.len() - 1) * slots + run[run.len() - 1] as usize) * stride;
        // SAFETY: the run's records lie side by side within the slots, and count towards the room at `to`.
        unsafe { to.copy_from_nonoverlapping(from, size) };
        (from, to) = (from.wrapping_add(run.len() * slots * stride), to.wrapping_add(size));
    }
}
