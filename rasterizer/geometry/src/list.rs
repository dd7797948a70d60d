//! The lists in which vertices and primitives pass from one stage to the next.

use swrast_state::vertex::VertexLayout;

use crate::capacity_bytes;

/// Shaded vertices.
#[derive(Clone, Copy)]
pub(crate) struct Records<'a> {
    pub(crate) start: *const u8,
    pub(crate) count: usize,
    pub(crate) layout: &'a VertexLayout,
}

impl Records<'_> {
    /// The address of one record.
    pub(crate) fn at(&self, number: u32) -> *const u8 {
        self.start.wrapping_add(number as usize * self.layout.stride as usize)
    }
}

/// Primitives, with the corners of each one side by side.
#[derive(Clone, Default)]
pub(crate) struct PrimitiveList {
    /// The corners of one primitive.
    pub(crate) corner_count: usize,
    /// Indices straight after assembly, and record numbers from the vertex stage on.
    pub(crate) corners: Vec<u32>,
    /// The `PrimitiveId` of each primitive.
    pub(crate) ids: Vec<u32>,
    /// Whether each line continues a strip. Empty if the primitives are not from line strips.
    pub(crate) continues: Vec<bool>,
}

impl PrimitiveList {
    /// Empties the list, for primitives of a new size.
    pub(crate) fn reset(&mut self, corner_count: usize) {
        self.corner_count = corner_count;
        self.corners.clear();
        self.ids.clear();
        self.continues.clear();
    }

    /// How many primitives there are.
    pub(crate) fn len(&self) -> usize {
        self.ids.len()
    }

    /// The memory that it holds.
    pub(crate) fn footprint(&self) -> usize {
        capacity_bytes(&self.corners) + capacity_bytes(&self.ids) + capacity_bytes(&self.continues)
    }

    /// Drops all but some corners of each primitive, which are given in increasing order.
    pub(crate) fn keep_corners(&mut self, kept: &[usize]) {
        let count = self.corners.len() / self.corner_count;
        for primitive in 0..count {
            for (to, from) in kept.iter().enumerate() {
                self.corners[primitive * kept.len() + to] = self.corners[primitive * self.corner_count + from];
            }
        }
        self.corner_count = kept.len();
        self.corners.truncate(count * kept.len());
    }

    /// Repeats the primitives for more instances, each of which has `records` records of its own.
    pub(crate) fn repeat(&mut self, instances: u32, records: u32) {
        let (corners, ids, continues) = (self.corners.len(), self.ids.len(), self.continues.len());
        // Doubling keeps the copies long when an instance is only a few primitives.
        let mut done = 1;
        while done < instances {
            let more = done.min(instances - done) as usize;
            self.corners.extend_from_within(..more * corners);
            self.corners[done as usize * corners..].iter_mut().for_each(|corner| *corner += done * records);
            self.ids.extend_from_within(..more * ids);
            self.continues.extend_from_within(..more * continues);
            done += more as u32;
        }
    }
}
