//! Shaded primitives that wait to be binned.
//!
//! How many shapes clipping and stippling make of a primitive is known only afterwards. So a job that runs out of room
//! keeps the rest of its primitives, and bins them when its turn comes. So does a job with a part of a stippled strip,
//! which needs the counter that the part before it ended with.

use swrast_geometry::Primitives;
use swrast_simd::LANES;
use swrast_state::vertex::PrimitiveKind;

use super::{Binner, Stream};

/// For each view, the line stipple counter after the last primitive that had to wait.
#[derive(Default)]
pub(crate) struct StippleCounters([u32; u32::BITS as usize]);

/// A copy of [`Primitives`], whose records stay in the job's arena.
pub(super) struct Unbinned {
    kind: PrimitiveKind,
    vertices: usize,
    vertex_count: usize,
    /// These have a batch of padding, so that they are padded from any primitive on.
    corners: [Vec<u32>; 3],
    ids: Vec<u32>,
    continues: Vec<bool>,
    count: usize,
    /// The first primitive that has not been binned.
    next: usize,
    /// The stipple counter before it, unless that comes from an earlier chunk.
    stipple: Option<u32>,
    pub(super) view: u32,
}

impl Unbinned {
    /// Keeps the primitives from `next` on.
    #[cold]
    pub(super) fn new(primitives: Stream, view: u32, next: usize, stipple: Option<u32>) -> Self {
        let Primitives { kind, count, vertices, vertex_count, corners, ids, continues, .. } = *primitives;
        let padded = |list: &[u32]| [&list[..count], &[0; LANES]].concat();
        let (corners, ids, continues) = (corners.map(padded), padded(ids), continues.to_vec());
        Self { kind, vertices: vertices as usize, vertex_count, corners, ids, continues, count, next, stipple, view }
    }

    /// The memory that it holds.
    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>() + (self.corners.len() + 1) * size_of_val(&self.ids[..]) + self.continues.len()
    }

    /// Bins as many as have room, and returns whether that was all of them.
    ///
    /// # Safety
    /// The records are still in their arena, and the binner is for the plan of their draw.
    pub(super) unsafe fn bin(&mut self, binner: &mut Binner, counters: &mut StippleCounters) -> bool {
        let count = self.count - self.next;
        let padded = self.next..self.next + count.next_multiple_of(LANES);
        let primitives = Primitives {
            kind: self.kind,
            count,
            vertices: self.vertices as *const u8,
            vertex_count: self.vertex_count,
            layout: binner.plan.layout,
            corners: self.corners.each_ref().map(|list| &list[padded.clone()]),
            ids: &self.ids[padded.clone()],
            continues: self.continues.get(self.next..).unwrap_or_default(),
        };
        let carried = &mut counters.0[self.view as usize];
        binner.stipple = self.stipple.unwrap_or(*carried);
        // SAFETY: this is the rest of a stream, whose records the caller says are still there, with their own layout.
        let Some(stop) = binner.add(unsafe { Stream::new(&primitives) }) else {
            *carried = binner.stipple;
            return true;
        };
        (self.next, self.stipple) = (self.next + stop.index, Some(stop.stipple));
        false
    }
}
