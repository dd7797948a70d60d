//! The quads of a tile that have passed the early tests and wait to be shaded.
//!
//! Waiting lets a later opaque quad hide an earlier one before anything is spent on shading it. Quads lie in
//! rasterisation order, in one run for each draw. Hiding only takes samples and quads away, so what remains is shaded
//! and blended in the order that the spec demands.

use swrast_settings::Optimization;
use swrast_simd::prefetch;
use swrast_stages::fragment::FragmentInfo;
use swrast_state::fragment::{Barycentrics, Coverage, Primitive, QUAD_BYTES, Quad, TILE_SIZE};
use swrast_state::vertex::{LocationPlaces, VertexLayout};

use super::local::{Local, Records};
use super::setup::Outline;
use super::spans::BURST;
use crate::plan::Plan;

/// The quads in a tile.
const TILE_QUADS: usize = (TILE_SIZE * TILE_SIZE / 4) as usize;
/// The quads from which the queue is full. More of them find more hidden ones, but spill from the cache.
const QUADS: usize = 7 * TILE_QUADS;
/// The primitives from which the queue is full.
const PRIMITIVES: usize = 1024;

/// The quads of one draw. They end where those of the next begin.
#[derive(Clone, Copy)]
struct Run<'t> {
    plan: &'t Plan<'t>,
    start: usize,
}

/// What queued quads refer to.
#[derive(Default)]
pub(super) struct Primitives {
    pub(super) records: Vec<Primitive>,
    /// For antialiased lines, by primitive.
    pub(super) rectangles: Vec<Rectangle>,
    /// For shaders with barycentric inputs, by primitive.
    pub(super) barycentrics: Vec<Barycentrics>,
    local: Records,
}

/// The outline of an antialiased line.
#[derive(Clone, Copy, Default)]
pub(super) struct Rectangle {
    /// Its first corner, in pixels from the primitive's anchor.
    pub(super) corner: [f32; 2],
    /// The two sides that leave that corner, in subpixels.
    pub(super) sides: [[i32; 2]; 2],
}

/// What a thread's queues use, one tile after another.
pub(super) struct QueueMemory {
    quads: Vec<Quad>,
    primitives: Primitives,
    /// Always empty. It only keeps the memory of a queue's runs, which has the same layout.
    spare_runs: Vec<[usize; 2]>,
    /// For each quad of the tile, the samples that an opaque quad further on overwrites.
    hidden: [Coverage; TILE_QUADS],
}

/// The quads of one tile, in rasterisation order.
pub(super) struct Queue<'t> {
    memory: &'t mut QueueMemory,
    runs: Vec<Run<'t>>,
    /// Whether some run is opaque.
    has_opaque: bool,
}

impl Default for QueueMemory {
    fn default() -> Self {
        Self {
            quads: Vec::with_capacity(QUADS + TILE_QUADS + BURST),
            primitives: Primitives::default(),
            spare_runs: Vec::new(),
            hidden: [0; TILE_QUADS],
        }
    }
}

impl QueueMemory {
    fn clear(&mut self) {
        self.quads.clear();
        self.primitives.records.clear();
        self.primitives.local.clear();
    }
}

/// An empty list of another type. The standard library keeps the memory, since the layouts are the same.
fn recycle<From, To>(list: Vec<From>) -> Vec<To> {
    const { assert!(size_of::<From>() == size_of::<To>() && align_of::<From>() == align_of::<To>()) };
    list.into_iter().filter_map(|_| None).collect()
}

impl Drop for Queue<'_> {
    fn drop(&mut self) {
        self.memory.spare_runs = recycle(std::mem::take(&mut self.runs));
    }
}

impl<'t> Queue<'t> {
    /// An empty queue.
    pub(super) fn new(memory: &'t mut QueueMemory) -> Self {
        // A tile that has panicked leaves quads behind, whose vertices may be gone.
        memory.clear();
        Self { runs: recycle(std::mem::take(&mut memory.spare_runs)), memory, has_opaque: false }
    }

    /// Says whose quads come next.
    pub(super) fn begin_run(&mut self, plan: &'t Plan<'t>) {
        self.drop_empty_run();
        self.has_opaque = plan.opaque || self.has_opaque && !self.runs.is_empty();
        self.runs.push(Run { plan, start: self.memory.quads.len() });
    }

    fn drop_empty_run(&mut self) {
        self.runs.pop_if(|last| last.start == self.memory.quads.len());
    }

    /// Whether to drain it before a draw adds more. Only opaque quads are worth a long wait, and until late tests have
    /// run, the early ones reject less.
    #[inline(always)]
    pub(super) fn is_full(&self, plan: &Plan) -> bool {
        let patient = self.has_opaque && plan.late.is_none();
        self.memory.quads.len() > if patient { QUADS } else { TILE_QUADS / 4 }
            || self.memory.primitives.records.len() >= PRIMITIVES
    }

    /// The value of [`Quad::primitive`] for the next primitive that is kept.
    #[inline(always)]
    pub(super) fn next_primitive(&self) -> u32 {
        size_of_val(&self.memory.primitives.records[..]) as u32
    }

    /// Where new quads are written. Unless the queue is full, there is room for a tile of them and a [`BURST`].
    #[inline(always)]
    pub(super) fn end(&mut self) -> *mut Quad {
        self.memory.quads.spare_capacity_mut().as_mut_ptr().cast()
    }

    /// Adds the quads at [`Queue::end`].
    ///
    /// # Safety
    /// That many must have been written there. Each lies in the tile and names a kept primitive of the current draw,
    /// whose vertices are records that last until the queue is drained. Shading takes all of that on trust.
    #[inline(always)]
    pub(super) unsafe fn keep_quads(&mut self, count: usize) {
        debug_assert!(self.memory.quads.len() + count + BURST <= self.memory.quads.capacity());
        // SAFETY: the caller has written the new quads, in the spare capacity that `end` points to.
        unsafe { self.memory.quads.set_len(self.memory.quads.len() + count) };
    }

    #[inline(always)]
    pub(super) fn keep_primitive(&mut self, primitive: &Primitive) {
        // The vertices were made long ago, perhaps by another thread. Their first location follows the position.
        primitive.vertices.iter().for_each(|&record| prefetch((record + LocationPlaces::BYTES as usize) as *const u8));
        self.memory.primitives.records.push(*primitive);
    }

    /// Whether [`Queue::keep_local_records`] has room for another primitive.
    #[inline(always)]
    pub(super) fn has_room_for_local_records(&self, layout: &VertexLayout) -> bool {
        self.memory.primitives.local.has_room(layout)
    }

    /// Makes vertex records that stand for a primitive's own until the queue is drained, and gives their addresses.
    ///
    /// # Safety
    /// `originals` must be the addresses of records with this layout.
    #[inline(always)]
    pub(super) unsafe fn keep_local_records(
        &mut self,
        local: &Local,
        originals: [usize; 3],
        layout: &VertexLayout,
        info: &FragmentInfo,
    ) -> [usize; 3] {
        // SAFETY: the caller vouches for the originals, which is all that this asks.
        unsafe { self.memory.primitives.local.add(local, originals, layout, info) }
    }

    /// Notes the shape of the next primitive that is kept, and its [`Rectangle::corner`].
    #[inline(never)]
    pub(super) fn keep_rectangle(&mut self, outline: &Outline, corner: [f32; 2]) {
        let [first, ends @ ..] = outline.corners.map(|corner| corner.position);
        let Primitives { records, rectangles, .. } = &mut self.memory.primitives;
        rectangles.resize(records.len(), Default::default());
        rectangles.push(Rectangle { corner, sides: ends.map(|end| [end[0] - first[0], end[1] - first[1]]) });
    }

    /// Notes the barycentrics of the next primitive that is kept, whose own vertices `local` replaces, if it is given.
    ///
    /// # Safety
    /// `originals` must be the addresses of records.
    #[inline(never)]
    pub(super) unsafe fn keep_barycentrics(&mut self, plan: &Plan, originals: [usize; 3], local: Option<&Local>) {
        let order = plan.vertex_order;
        let own = order.map(|vertex| [0, 1, 2].map(|index| f32::from(index == vertex)));
        // SAFETY: the caller vouches for the records.
        let coordinates = local.map_or([own; 2], |local| unsafe { local.restate(own, originals) });
        // A vertex that a point or a line lacks is its last one ("Barycentric Interpolation").
        let last = order[0].max(order[1]).max(order[2]);
        let corner = |vertex: u8| order.iter().position(|&found| found == vertex.min(last)).unwrap_or(0);
        let Primitives { records, barycentrics, .. } = &mut self.memory.primitives;
        barycentrics.resize(records.len(), Barycentrics::default());
        barycentrics.push(Barycentrics { coordinates, vertices: [0, 1, 2].map(|vertex| originals[corner(vertex)]) });
    }

    /// Hands the visible quads of each draw to `shade`, and empties the queue. The last draw can go on afterwards.
    pub(super) fn drain(&mut self, mut shade: impl FnMut(&Plan, &mut [Quad], &Primitives)) {
        let Some(&current) = self.runs.last().filter(|_| !self.memory.quads.is_empty()) else { return };
        self.drop_empty_run();
        // The quads of one primitive never overlap.
        if self.memory.primitives.records.len() > 1 && self.may_hide() {
            self.remove_hidden();
        }
        for (index, run) in self.runs.iter().enumerate() {
            let end = self.runs.get(index + 1).map_or(self.memory.quads.len(), |next| next.start);
            if run.start < end {
                shade(run.plan, &mut self.memory.quads[run.start..end], &self.memory.primitives);
            }
        }
        self.memory.clear();
        self.runs.clear();
        self.runs.push(Run { start: 0, ..current });
        self.has_opaque = current.plan.opaque;
    }

    /// Drops the quads that wait, if nothing but their colours would come of them. Their primitives stay.
    pub(super) fn forget_removable(&mut self) {
        if self.runs.iter().all(|run| run.plan.removable) {
            if !self.memory.quads.is_empty() {
                Optimization::Hiding.note();
            }
            self.memory.quads.clear();
            self.runs.drain(..self.runs.len().saturating_sub(1));
            self.runs.iter_mut().for_each(|run| run.start = 0);
        }
    }

    /// Whether an opaque draw comes after the start of one whose quads may be removed.
    fn may_hide(&self) -> bool {
        let mut plans = self.runs.iter().map(|run| run.plan).skip_while(|plan| !plan.removable);
        plans.any(|plan| plan.opaque)
    }

    /// Walks backwards, drops the samples that are overwritten later, and packs what is left at the end.
    fn remove_hidden(&mut self) {
        self.memory.hidden.fill(0);
        // Nothing hides what follows the last opaque draw.
        let hiding = self.runs.iter().rposition(|run| run.plan.opaque).map_or(0, |last| last + 1);
        let quads = &mut self.memory.quads[..];
        let mut end = self.runs.get(hiding).map_or(quads.len(), |run| run.start);
        let mut kept = end;
        for run in self.runs[..hiding].iter_mut().rev() {
            // As masks, the draw's two properties cost the inner loop no branch.
            let all = |flag: bool| if flag { Coverage::MAX } else { 0 };
            let (removable, opaque) = (all(run.plan.removable), all(run.plan.opaque));
            for index in (run.start..end).rev() {
                let quad = quads[index];
                let hidden = &mut self.memory.hidden[usize::from(quad.offset) / QUAD_BYTES as usize % TILE_QUADS];
                let coverage = quad.coverage & !(*hidden & removable);
                *hidden |= coverage & opaque;
                // Every quad is written, but only one that has samples left keeps its place. That place is never before
                // the quad itself, so no quad is overwritten before it has been read.
                debug_assert!(kept > index);
                quads[kept - 1] = quad;
                quads[kept - 1].coverage = coverage;
                kept -= usize::from(coverage != 0);
            }
            end = std::mem::replace(&mut run.start, kept);
        }
        if kept != 0 {
            Optimization::Hiding.note();
        }
    }
}
