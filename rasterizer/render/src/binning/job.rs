//! One thread's share of the geometry phase, within the memory that it has been given.
//!
//! In submission order, a job holds entries, then primitives that are not yet binned, then leftovers. So once anything
//! has had to wait, all later work waits too.

use std::collections::VecDeque;

use swrast_geometry::{Captured, Chunk, Piece, Products, SinkBytes, VertexArena, Workspace, capacity_bytes};
use swrast_state::raster::{ConservativeMode, PolygonMode};
use swrast_state::statistics::Statistic;
use swrast_state::vertex::PrimitiveKind;

use super::sort::SortMemory;
use super::unbinned::{StippleCounters, Unbinned};
use super::{Binner, Entry, Form, Output, Projected, SHAPE_BYTES, Stream};
use crate::bounds::Bounds;
use crate::framebuffer::{Framebuffer, Words, pack_clear};
use crate::pass::{Command, DrawNumber, Source};
use crate::plan::Plan;
use crate::{Clear, DrawCall};

/// The most room that a job's commands get, whatever they cost.
const MOST_ROOM: usize = 8 << 20;
/// Shapes, and the sorting of entries, may each take half of a job's room, or this much if that is more.
const LEAST_SHARE: usize = 32 << 10;
/// The memory of a whole triangle: its entry, and a few references to that.
const TRIANGLE_BYTES: usize = size_of::<Entry>() + 4 * size_of::<u32>();
/// The dashes that a stippled line is expected to have.
const DASHES: usize = 16;

/// Consecutive commands of a pass, and the primitives that came of them. Threads fill neighbouring jobs at once, so
/// each has cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Job<'a> {
    arena: VertexArena,
    plans: Vec<Plan<'a>>,
    clears: Vec<(usize, Words)>,
    output: Output,
    /// What transform feedback has captured, in order.
    pub(crate) captured: Vec<Captured<'a>>,
    /// Primitives of the last plan.
    unbinned: VecDeque<Unbinned>,
    leftovers: Vec<Leftover<'a>>,
    /// The memory that the three lists above hold.
    saved_bytes: usize,
    room: usize,
}

/// Work that a job had no room for.
pub(crate) enum Leftover<'a> {
    Clear(Clear),
    Draw { number: DrawNumber, call: DrawCall<'a>, view: u32, piece: Piece },
}

/// What one thread needs to run jobs.
#[derive(Default)]
pub(crate) struct ThreadMemory {
    workspace: Workspace,
    sorting: SortMemory,
}

impl ThreadMemory {
    /// The memory that it holds.
    pub(crate) fn footprint(&self) -> usize {
        self.workspace.footprint() + self.sorting.footprint()
    }
}

#[inline]
fn geometry_job<'j, 'a>(source: &Source<'j>, call: &'j DrawCall<'a>, view: u32) -> swrast_geometry::Job<'j, 'a> {
    let DrawCall { geometry: state, ref draw, resources, render, .. } = *call;
    let shapes = match (state.output_kind(), render.raster.polygon_mode) {
        _ if render.raster.discard => 0,
        (PrimitiveKind::Triangle, PolygonMode::Fill) => {
            usize::from(render.raster.conservative != ConservativeMode::Disabled)
        }
        (PrimitiveKind::Triangle, _) => 3,
        _ => 1,
    };
    let dashes = if render.raster.line_stipple.is_some() { DASHES } else { 1 };
    // Shapes count twice, because they get only half of the room.
    let primitive = TRIANGLE_BYTES.max(2 * shapes * dashes * SHAPE_BYTES);
    let sink_bytes = SinkBytes { vertex: size_of::<Projected>(), primitive };
    swrast_geometry::Job { state, draw, resources, view, sink_bytes, cancellation: source.cancellation }
}

impl Leftover<'_> {
    /// The room that it needs to run.
    pub(crate) fn needed_bytes(&self, source: &Source) -> usize {
        match self {
            Self::Clear(clear) => clear.layer_count.min(source.framebuffer.layers) as usize * TRIANGLE_BYTES,
            Self::Draw { call, view, piece, .. } => {
                size_of::<Plan>() + piece.needed_bytes(&geometry_job(source, call, *view))
            }
        }
    }

    /// The memory that it holds while it waits.
    pub(crate) fn saved_bytes(&self) -> usize {
        size_of::<Self>() + if let Self::Draw { piece, .. } = self { piece.saved_bytes() } else { 0 }
    }

    /// Splits it into one job's work and the rest, if there is any.
    pub(crate) fn split(self, source: &Source) -> (Self, Option<Self>) {
        let Self::Draw { number, call, view, piece } = self else { return (self, None) };
        let (first, rest) = piece.split(&geometry_job(source, &call, view));
        let leftover = |piece| Self::Draw { number, call, view, piece };
        (leftover(first), rest.map(leftover))
    }
}

impl<'a> Job<'a> {
    /// What it has binned.
    #[inline(always)]
    pub(crate) fn output(&self) -> &Output {
        &self.output
    }

    /// The draws that its groups name.
    #[inline(always)]
    pub(crate) fn plans(&self) -> &[Plan<'a>] {
        &self.plans
    }

    /// The target and value of each clear.
    #[inline(always)]
    pub(crate) fn clears(&self) -> &[(usize, Words)] {
        &self.clears
    }

    /// Runs commands and bins the results, as far as `room` bytes allow. Chunks name their draw among `draws`.
    ///
    /// # Safety
    /// Each chunk must be of the draw that it names, and the memory that the draws name must be valid.
    pub(crate) unsafe fn run(
        &mut self,
        source: &Source,
        draws: &[DrawCall<'a>],
        commands: &[Command<'a>],
        room: usize,
        memory: &mut ThreadMemory,
    ) {
        self.room = room.min(MOST_ROOM);
        let workspace = &mut memory.workspace;
        for command in commands {
            match *command {
                Command::Clear(ref clear) => self.add_clear(source.framebuffer, clear),
                Command::Chunk(number, index, chunk) => {
                    // SAFETY: the caller vouches that the chunk is of this draw, and for the draw's memory.
                    unsafe { self.add_chunk(source, (number, &draws[index as usize]), chunk, workspace) }
                }
                // SAFETY: the chunks come from the draw itself, for whose memory the caller vouches.
                Command::Whole(number, call) => unsafe {
                    for chunk in call.geometry.chunks(&call.draw) {
                        self.add_chunk(source, (number, call), chunk, workspace);
                    }
                },
            }
            if source.cancellation.is_requested() {
                break;
            }
        }
        self.sort(source.framebuffer, memory);
    }

    /// Gives a new job a leftover to run, and the room that it needs.
    pub(crate) fn assign(&mut self, leftover: Leftover<'a>, needed: usize) {
        self.leftovers.push(leftover);
        self.room += needed;
    }

    /// Runs what it has been assigned. The first of that always makes progress.
    ///
    /// # Safety
    /// Each piece must be of the draw beside it, and the memory that the draws name must be valid.
    pub(crate) unsafe fn run_leftovers(&mut self, source: &Source, memory: &mut ThreadMemory) {
        for leftover in std::mem::take(&mut self.leftovers) {
            let room = leftover.needed_bytes(source);
            match leftover {
                Leftover::Clear(clear) => self.add_clear(source.framebuffer, &clear),
                // SAFETY: the caller vouches that the piece is of this draw, and for the draw's memory.
                Leftover::Draw { number, call, view, piece } => unsafe {
                    self.add_piece(source, (number, &call), view, piece, room, &mut memory.workspace);
                },
            }
        }
        self.sort(source.framebuffer, memory);
    }

    /// Bins the primitives that have had to wait, until it has the most shapes that a job may have. All earlier jobs
    /// must have binned theirs.
    pub(crate) fn resume_binning(
        &mut self,
        framebuffer: &Framebuffer,
        counters: &mut StippleCounters,
        memory: &mut ThreadMemory,
    ) {
        self.room = MOST_ROOM;
        let room = self.share();
        while let Some(unbinned) = self.unbinned.front_mut() {
            let mut binner = Binner::new(&mut self.output, framebuffer, &self.plans, unbinned.view, room);
            // SAFETY: while primitives wait, `clear` keeps the arena and the plans, and `add_piece` adds no plan.
            if !unsafe { unbinned.bin(&mut binner, counters) } {
                break;
            }
            self.unbinned.pop_front();
        }
        self.sort(framebuffer, memory);
    }

    /// # Safety
    /// The chunk must be of this draw, and the memory that the draw names must be valid.
    unsafe fn add_chunk(
        &mut self,
        source: &Source,
        draw: (DrawNumber, &DrawCall<'a>),
        chunk: Chunk,
        workspace: &mut Workspace,
    ) {
        for view in source.framebuffer.views() {
            let room = self.room.saturating_sub(self.bytes());
            // SAFETY: a whole chunk is a piece of the same draw, for whose memory the caller vouches.
            unsafe { self.add_piece(source, draw, view, chunk.into(), room, workspace) };
        }
    }

    /// Runs as much of a piece as fits in `room`, and keeps the rest as leftovers.
    ///
    /// # Safety
    /// The piece must be of this draw, and the memory that the draw names must be valid.
    #[inline(always)]
    unsafe fn add_piece(
        &mut self,
        source: &Source,
        (number, call): (DrawNumber, &DrawCall<'a>),
        view: u32,
        piece: Piece,
        mut room: usize,
        workspace: &mut Workspace,
    ) {
        let job = geometry_job(source, call, view);
        let is_blocked = self.is_blocked();
        if piece.needed_bytes(&job) > room || (is_blocked && !piece.can_run_ahead(&job)) {
            return self.leave(Leftover::Draw { number, call: *call, view, piece });
        }
        if is_blocked {
            // The early stages run now, or else a series of large patches would take a round for each draw.
            room = 0;
        } else if self.plans.last().is_none_or(|plan| plan.number != number) {
            self.plans.push(Plan::new(number, call, source.framebuffer));
        }

        let (share, mut products) = (self.share(), Products::default());
        let Self { arena, plans, output, unbinned, saved_bytes, .. } = self;
        let bin = &mut |primitives: &swrast_geometry::Primitives| {
            if call.render.raster.discard {
                return;
            }
            if let Some(statistics) = call.geometry.statistics {
                statistics.add(Statistic::ClippingInvocations, primitives.count as u64);
                statistics.add(Statistic::ClippingPrimitives, primitives.count as u64);
            }
            // SAFETY: the workspace has shaded these into the job's arena, which is reset only after the tiles have run.
            let primitives = unsafe { Stream::new(primitives) };
            // A piece's primitives may come in several parts, but no line strip runs from one into the next.
            let waiting = if !unbinned.is_empty() || piece.shares_stipple() {
                Unbinned::new(primitives, view, 0, None)
            } else if let Some(stop) = Binner::new(output, source.framebuffer, plans, view, share).add(primitives) {
                Unbinned::new(primitives, view, stop.index, Some(stop.stipple))
            } else {
                return;
            };
            *saved_bytes += waiting.bytes();
            unbinned.push_back(waiting);
        };
        // SAFETY: `job` describes the draw that the piece is of, for whose memory the caller vouches.
        unsafe { workspace.run(&job, &piece, room, arena, &mut products, bin) };

        if let Some(captured) = products.captured.take().filter(|captured| !captured.is_empty()) {
            self.saved_bytes += captured.bytes();
            self.captured.push(captured);
        }
        for piece in products.pieces {
            self.leave(Leftover::Draw { number, call: *call, view, piece });
        }
    }

    fn add_clear(&mut self, framebuffer: &Framebuffer, clear: &Clear) {
        if self.is_blocked() {
            return self.leave(Leftover::Clear(*clear));
        }
        let index = clear.slot.index();
        let bounds = Bounds::from(clear.rect).intersection(framebuffer.area);
        let Some(target) = framebuffer.targets[index].as_ref().filter(|_| !bounds.is_empty()) else { return };
        let item = self.clears.len() as u32;
        self.clears.push((index, pack_clear(index, target.surface.format, clear.value)));
        let layers = match framebuffer.view_mask {
            0 => clear.base_layer..clear.base_layer.saturating_add(clear.layer_count).min(framebuffer.layers),
            _ => 0..framebuffer.layers,
        };
        for layer in layers.filter(|&layer| framebuffer.has_layer(layer)) {
            self.output.entries.push(Entry {
                form: Form::Clear,
                item,
                bounds,
                layer: layer as u16,
                ..Entry::default()
            });
        }
    }

    #[cold]
    fn leave(&mut self, leftover: Leftover<'a>) {
        self.saved_bytes += leftover.saved_bytes();
        self.leftovers.push(leftover);
    }

    fn sort(&mut self, framebuffer: &Framebuffer, memory: &mut ThreadMemory) {
        let room = self.share();
        self.output.sorter.sort(&self.output.entries, framebuffer, room, &mut memory.sorting);
    }

    /// The room for shapes, and that for sorting.
    fn share(&self) -> usize {
        (self.room.min(MOST_ROOM) / 2).max(LEAST_SHARE)
    }

    /// The room that it has been given.
    pub(crate) fn room(&self) -> usize {
        self.room
    }

    /// Takes out its leftovers, in order.
    pub(crate) fn take_leftovers(&mut self) -> impl DoubleEndedIterator<Item = Leftover<'a>> {
        self.leftovers.drain(..).inspect(|leftover| self.saved_bytes -= leftover.saved_bytes())
    }

    pub(crate) fn has_leftovers(&self) -> bool {
        !self.leftovers.is_empty()
    }

    pub(crate) fn has_unbinned(&self) -> bool {
        !self.unbinned.is_empty()
    }

    /// Whether some of its work has had to wait.
    fn is_blocked(&self) -> bool {
        self.has_unbinned() || self.has_leftovers()
    }

    /// Whether all that is left to do is for the tiles.
    pub(crate) fn is_finished(&self) -> bool {
        !self.is_blocked() && self.captured.is_empty()
    }

    /// Whether it has nothing for the tiles or for transform feedback.
    pub(crate) fn is_empty(&self) -> bool {
        self.output.entries.is_empty() && !self.has_unbinned() && self.captured.is_empty()
    }

    /// The memory that it uses, apart from sorting.
    pub(crate) fn bytes(&self) -> usize {
        let Output { entries, projected, shapes, precise, hulls, .. } = &self.output;
        let lists = size_of_val(&entries[..]) + size_of_val(&projected[..]) + size_of_val(&shapes[..]);
        let lists = lists + size_of_val(&precise[..]) + size_of_val(&hulls[..]);
        self.arena.bytes() + size_of_val(&self.plans[..]) + size_of_val(&self.clears[..]) + lists + self.saved_bytes
    }

    /// The memory that sorting its entries has taken.
    pub(crate) fn sorted_bytes(&self) -> usize {
        self.output.sorter.bytes()
    }

    /// The memory that it holds, whether or not it is in use.
    pub(crate) fn footprint(&self) -> usize {
        let Output { entries, groups, projected, shapes, precise, hulls, sorter } = &self.output;
        let lists =
            capacity_bytes(entries) + capacity_bytes(groups) + capacity_bytes(projected) + capacity_bytes(shapes);
        let lists = lists + capacity_bytes(precise) + capacity_bytes(hulls);
        let commands = capacity_bytes(&self.plans) + capacity_bytes(&self.clears) + capacity_bytes(&self.leftovers);
        size_of::<Self>() + self.arena.footprint() + commands + lists + sorter.footprint()
    }

    /// Forgets the binned primitives and keeps the memory. Those that are not yet binned keep their records and plan.
    pub(crate) fn clear(&mut self) {
        if !self.has_unbinned() {
            self.arena.reset();
            self.plans.clear();
            (self.saved_bytes, self.room) = (0, 0);
        }
        self.clears.clear();
        self.output.entries.clear();
        self.output.groups.clear();
        self.output.projected.clear();
        self.output.shapes.clear();
        self.output.precise.clear();
        self.output.hulls.clear();
    }
}
