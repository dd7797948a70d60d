//! The quads of a tile that have passed the early tests and wait to be shaded.

use swrast_settings::Optimization;
use swrast_state::fragment::{Coverage, Primitive, QUAD_BYTES, Quad, TILE_SIZE};

use super::local::Records;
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
struct Run {
    /// A `Plan`, which outlives the tile. The queue is empty between tiles.
    plan: *const (),
    start: usize,
}

/// What queued quads refer to.
#[derive(Default)]
pub(super) struct Primitives {
    pub(super) records: Vec<Primitive>,
    /// For antialiased lines, by primitive.
    pub(super) rectangles: Vec<Rectangle>,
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

/// Quads in rasterisation order.
pub(super) struct Queue {
    quads: Vec<Quad>,
    primitives: Primitives,
    runs: Vec<Run>,
    /// Whether some run is opaque.
    has_opaque: bool,
    /// For each quad of the tile, the samples that an opaque quad further on overwrites.
    hidden: [Coverage; TILE_QUADS],
}

// SAFETY: the plan addresses are not followed once a tile has ended.
unsafe impl Send for Queue {}

impl Default for Queue {
    fn default() -> Self {
        Self {
            quads: Vec::with_capacity(QUADS + TILE_QUADS + BURST),
            primitives: Primitives::default(),
            runs: Vec::new(),
            has_opaque: false,
            hidden: [0; TILE_QUADS],
        }
    }
}

impl Run {
    fn plan<'p>(self) -> &'p Plan<'p> {
        // SAFETY: `begin_run` took a reference that lives as long as the tile, and no run is used after that.
        unsafe { &*self.plan.cast::<Plan>() }
    }
}

impl Queue {
    /// Says whose quads come next. The plan must stay valid until they are drained.
    pub(super) fn begin_run(&mut self, plan: &Plan) {
        self.runs.pop_if(|last| last.start == self.quads.len());
        self.has_opaque = plan.opaque || self.has_opaque && !self.runs.is_empty();
        self.runs.push(Run { plan: std::ptr::from_ref(plan).cast(), start: self.quads.len() });
    }

    /// Whether to drain it before a draw adds more. Only opaque quads are worth a long wait, and until late tests have
    /// run, the early ones reject less.
    #[inline(always)]
    pub(super) fn is_full(&self, plan: &Plan) -> bool {
        let patient = self.has_opaque && plan.late.is_none();
        self.quads.len() > if patient { QUADS } else { TILE_QUADS / 4 } || self.primitives.records.len() >= PRIMITIVES
    }

    /// The value of [`Quad::primitive`] for the next primitive that is kept.
    #[inline(always)]
    pub(super) fn next_primitive(&self) -> u32 {
        size_of_val(&self.primitives.records[..]) as u32
    }

    /// Where new quads are written. Unless the queue is full, there is room for a tile of them and a [`BURST`].
    #[inline(always)]
    pub(super) fn end(&mut self) -> *mut Quad {
        self.quads.spare_capacity_mut().as_mut_ptr().cast()
    }

    /// Adds the quads at [`Queue::end`].
    ///
    /// # Safety
    /// That many must have been written there.
    #[inline(always)]
    pub(super) unsafe fn keep_quads(&mut self, count: usize) {
        // SAFETY: the caller's contract.
        unsafe { self.quads.set_len(self.quads.len() + count) };
    }

    #[inline(always)]
    pub(super) fn keep_primitive(&mut self, primitive: &Primitive) {
        self.primitives.records.push(*primitive);
    }

    /// Where primitives keep vertex records of their own until the queue is drained.
    #[inline(always)]
    pub(super) fn local_records(&mut self) -> &mut Records {
        &mut self.primitives.local
    }

    /// Notes the shape of the next primitive that is kept, and its [`Rectangle::corner`].
    #[inline(never)]
    pub(super) fn keep_rectangle(&mut self, outline: &Outline, corner: [f32; 2]) {
        let [first, ends @ ..] = outline.corners.map(|corner| corner.position);
        let Primitives { records, rectangles, .. } = &mut self.primitives;
        rectangles.resize(records.len(), Default::default());
        rectangles.push(Rectangle { corner, sides: ends.map(|end| [end[0] - first[0], end[1] - first[1]]) });
    }

    /// Hands the visible quads of each draw to `shade`, and empties the queue. The last draw can go on afterwards.
    pub(super) fn drain(&mut self, mut shade: impl FnMut(&Plan, &mut [Quad], &Primitives)) {
        let Some(&current) = self.runs.last().filter(|_| !self.quads.is_empty()) else { return };
        self.runs.pop_if(|last| last.start == self.quads.len());
        if self.primitives.records.len() > 1 && self.may_hide() {
            self.remove_hidden();
        }
        for (index, run) in self.runs.iter().enumerate() {
            let end = self.runs.get(index + 1).map_or(self.quads.len(), |next| next.start);
            if run.start < end {
                shade(run.plan(), &mut self.quads[run.start..end], &self.primitives);
            }
        }
        self.quads.clear();
        self.primitives.records.clear();
        self.primitives.local.clear();
        self.runs.clear();
        self.runs.push(Run { start: 0, ..current });
        self.has_opaque = current.plan().opaque;
    }

    /// Drops the quads that wait, if nothing but their colours would come of them. Their primitives stay.
    pub(super) fn forget_removable(&mut self) {
        if self.runs.iter().all(|run| run.plan().removable) {
            if !self.quads.is_empty() {
                Optimization::Hiding.note();
            }
            self.quads.clear();
            self.runs.drain(..self.runs.len().saturating_sub(1));
            self.runs.iter_mut().for_each(|run| run.start = 0);
        }
    }

    fn may_hide(&self) -> bool {
        let mut plans = self.runs.iter().map(|run| run.plan()).skip_while(|plan| !plan.removable);
        plans.any(|plan| plan.opaque)
    }

    /// Walks backwards, drops the samples that are overwritten later, and packs what is left at the end.
    fn remove_hidden(&mut self) {
        self.hidden.fill(0);
        let quads = &mut self.quads[..];
        let (mut end, mut kept) = (quads.len(), quads.len());
        for run in self.runs.iter_mut().rev() {
            let all = |flag: bool| if flag { Coverage::MAX } else { 0 };
            let (removable, opaque) = (all(run.plan().removable), all(run.plan().opaque));
            for index in (run.start..end).rev() {
                let quad = quads[index];
                let hidden = &mut self.hidden[usize::from(quad.offset) / QUAD_BYTES as usize % TILE_QUADS];
                let coverage = quad.coverage & !(*hidden & removable);
                *hidden |= coverage & opaque;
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
