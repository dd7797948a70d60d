//! Splits a draw into chunks that can be assembled and shaded independently.

use std::ops::Range;

use swrast_state::vertex::Draw;

use crate::GeometryState;
use crate::assembly::Walk;
use crate::indices::Indices;
use crate::list::PrimitiveList;
use crate::mesh_stage;

/// The cost at which a chunk is full: about that of so many plain primitives.
const FULL_COST: u32 = 2048;
/// The primitives that a patch is expected to become.
const PATCH_COST: u32 = 64;

/// A primitive of a draw, as the strip that it is in and its number there.
#[derive(Clone, Copy, Debug, Default)]
struct Place {
    /// The position of the strip's first index.
    strip: u32,
    /// The primitives of the strip before this one.
    skipped: u32,
    /// The primitives of the instance before this one.
    id: u32,
}

/// Consecutive primitives of one instance, or all the primitives of consecutive instances.
#[derive(Clone, Copy, Debug)]
pub struct Chunk {
    first: Place,
    /// The primitives in each instance.
    pub(crate) primitives: u32,
    /// The first instance, counted from the draw's first.
    pub(crate) first_instance: u32,
    pub(crate) instances: u32,
    /// Whether it starts or ends inside a stippled line strip.
    pub(crate) shares_stipple: bool,
    cost: u32,
}

impl Chunk {
    /// An estimate of the work in the chunk, in primitives.
    pub fn cost(&self) -> u32 {
        self.cost
    }

    /// The primitives of all its instances.
    #[inline]
    pub(crate) fn total_primitives(&self) -> usize {
        self.primitives as usize * self.instances as usize
    }

    /// The `PrimitiveId` of the first primitive, or the number of the first workgroup.
    pub(crate) fn first_id(&self) -> u32 {
        self.first.id
    }

    /// Fills `list` with the indices of the primitives of one instance, all but their identifiers.
    pub(crate) fn assemble(&self, strips: &Strips, window: &mut Vec<u32>, list: &mut PrimitiveList) {
        let walk = strips.walk;
        list.reset(walk.corners as usize);
        let Place { mut strip, mut skipped, .. } = self.first;
        let mut left = self.primitives;
        while left > 0 && strip < strips.count {
            let limit = strip.saturating_add(walk.end(skipped + left)).min(strips.count);
            let end = strips.end(strip + walk.start(skipped)..limit);
            let taken = walk.primitives(end - strip).saturating_sub(skipped).min(left);
            if taken > 0 {
                walk.assemble(strips.indices, strip..end, skipped..skipped + taken, window, &mut list.corners);
                if walk.is_line_strip() {
                    list.continues.extend((skipped..skipped + taken).map(|number| number > 0));
                }
            }
            (strip, skipped, left) = (end.saturating_add(1), 0, left - taken);
        }
    }
}

/// A draw's indices, seen as strips.
#[derive(Clone, Copy)]
pub(crate) struct Strips<'a> {
    pub(crate) walk: Walk,
    indices: Indices<'a>,
    count: u32,
    /// The index that ends a strip, if one does.
    restart: Option<u32>,
}

impl Strips<'_> {
    /// # Safety
    ///
    /// The draw's index buffer is readable, and does not change while the result lives.
    pub(crate) unsafe fn new(state: &GeometryState, draw: &Draw) -> Self {
        // SAFETY: the caller's promise.
        let indices = unsafe { Indices::new(draw) };
        let restart = draw.indices.filter(|_| state.assembly.primitive_restart).map(|buffer| buffer.restart_index);
        // The indices past the buffer's end are zeros, so they make nothing if zero restarts.
        let count = if restart == Some(0) { indices.stored(draw.count) } else { draw.count };
        Self { walk: Walk::new(&state.assembly), indices, count, restart }
    }

    /// The vertices that input assembly takes in for one instance.
    pub(crate) fn vertex_count(&self) -> u64 {
        u64::from(self.count) - self.restart.map_or(0, |restart| self.indices.count_restarts(restart) as u64)
    }

    /// Where the strip that covers the start of some positions ends, looking no further than they go.
    fn end(&self, positions: Range<u32>) -> u32 {
        self.restart.map_or(positions.end, |restart| self.indices.find_restart(positions, restart))
    }
}

/// The chunks of a draw, in submission order.
pub struct Chunks<'a> {
    strips: Strips<'a>,
    primitive_cost: u32,
    /// The primitives in a full chunk.
    capacity: u32,
    /// Whether the rasteriser carries a stipple pattern along each strip.
    stippled: bool,
    instance: u32,
    instance_count: u32,
    next: Place,
    /// Where the strip of `next` ends, once that is known.
    strip_end: Option<u32>,
}

impl<'a> GeometryState<'a> {
    #[inline]
    fn primitive_cost(&self) -> u32 {
        if let Some(mesh) = self.shaders.mesh() {
            return mesh_stage::workgroup_cost(mesh, self.layout(), self.shaders.task_info());
        }
        let amplification = self.shaders.geometry.map_or(1, |geometry| {
            let modes = geometry.info().geometry;
            (modes.invocations * modes.max_vertices.div_ceil(2)).clamp(1, FULL_COST / 8)
        });
        amplification * if self.shaders.tessellation.is_some() { PATCH_COST } else { 1 }
    }

    /// A number that the costs of a draw's chunks together do not exceed. It reads no indices.
    #[inline]
    pub fn most_cost(&self, draw: &Draw) -> u32 {
        let primitives = Walk::new(&self.assembly).most_primitives(draw.count);
        primitives.saturating_mul(draw.instance_count).saturating_mul(self.primitive_cost())
    }

    /// Splits a draw.
    ///
    /// # Safety
    ///
    /// The draw's index buffer is readable, and does not change until the chunks have run.
    pub unsafe fn chunks(&self, draw: &Draw) -> Chunks<'a> {
        // SAFETY: the caller's promise.
        let strips = unsafe { Strips::new(self, draw) };
        let primitive_cost = self.primitive_cost();
        Chunks {
            strips,
            primitive_cost,
            capacity: (FULL_COST / primitive_cost).max(1),
            stippled: self.assembly.line_stipple && strips.walk.is_line_strip() && self.shaders.geometry.is_none(),
            instance: 0,
            instance_count: draw.instance_count,
            next: Place::default(),
            strip_end: None,
        }
    }
}

impl Chunks<'_> {
    /// Moves over a chunk's worth of primitives, and returns whether that finished the instance.
    fn advance(&mut self) -> bool {
        let Strips { walk, count, .. } = self.strips;
        let full = self.next.id.saturating_add(self.capacity);
        loop {
            let Place { strip, skipped, id } = self.next;
            let end = *self.strip_end.get_or_insert_with(|| self.strips.end(strip..count));
            let (available, room) = (walk.primitives(end - strip) - skipped, full.saturating_sub(id));
            // The parts of a stippled strip are binned one after another, so only a long one is split.
            let stays_whole = self.stippled && room > 0 && available <= self.capacity;
            if available > room && !stays_whole {
                self.next = Place { strip, skipped: skipped + room, id: id + room };
                return false;
            }
            self.next = Place { strip: end.saturating_add(1), skipped: 0, id: id + available };
            self.strip_end = None;
            if self.next.strip >= count {
                return true;
            }
        }
    }
}

impl Iterator for Chunks<'_> {
    type Item = Chunk;

    fn next(&mut self) -> Option<Chunk> {
        if self.instance == self.instance_count {
            return None;
        }
        let (first, first_instance) = (self.next, self.instance);
        let finished = self.advance();
        let primitives = self.next.id - first.id;
        if primitives == 0 {
            self.instance = self.instance_count;
            return None;
        }
        let mut instances = 1;
        if finished {
            if first.id == 0 && self.instance_count > 1 {
                instances = (self.capacity / primitives).clamp(1, self.instance_count - first_instance);
            }
            self.instance += instances;
            self.next = Place::default();
        }
        let shares_stipple = self.stippled && (first.skipped > 0 || self.next.skipped > 0);
        let cost = (primitives * instances).saturating_mul(self.primitive_cost);
        Some(Chunk { first, primitives, first_instance, instances, shares_stipple, cost })
    }
}

#[cfg(test)]
mod tests;
