//! Vertex reuse: lists the vertices that a chunk needs, and replaces each index with its place in that list.
//!
//! The list holds only indices that occur. Shading any other vertex could fault or hang, even with no side effects.

use swrast_simd::{I32x8, LANES, Simd, dispatch};

use crate::capacity_bytes;

/// The longest range of indices that is searched by marking.
const MARKED_RANGE: usize = 1 << 16;
/// Marking pays while the range is at most this many times the number of indices.
const MARKED_SPARSENESS: usize = 32;
/// The marks that are tested at once.
const GROUP: usize = 8;
/// The entries of the table that finds repeats among scattered indices.
const TABLE_SIZE: usize = 4096;

/// An index that the hash table has seen, and its place in the list.
#[derive(Clone, Copy, Default)]
struct Entry {
    index: u32,
    /// The place plus `Reuse::listed` as it was then, plus one.
    serial: u32,
}

/// The list of vertices, and the memory for making it.
#[derive(Default)]
pub(crate) struct Reuse {
    /// The index of each vertex to shade, padded to a whole batch.
    pub(crate) vertices: Vec<u32>,
    /// For each index of a range, 1 if it occurs. All zero between chunks.
    marks: Vec<u8>,
    /// For each index of a range that occurs, its place.
    places: Vec<u32>,
    table: Vec<Entry>,
    /// The vertices that earlier chunks put in the table. It tells their entries apart, so they need no clearing.
    listed: u32,
}

impl Reuse {
    /// Lists the vertices of some indices, with `base_vertex` added, and returns their number.
    pub(crate) fn number(&mut self, indices: &mut [u32], base_vertex: u32) -> usize {
        number(self, indices, base_vertex)
    }

    /// As [`Self::number`], with a vertex for each index even where they repeat.
    pub(crate) fn number_each(&mut self, indices: &mut [u32], base_vertex: u32) -> usize {
        self.make_room(indices.len());
        for (place, (index, vertex)) in indices.iter_mut().zip(&mut self.vertices).enumerate() {
            *vertex = std::mem::replace(index, place as u32);
        }
        self.finish(indices.len(), base_vertex)
    }

    /// The memory that it holds.
    pub(crate) fn footprint(&self) -> usize {
        let Self { vertices, marks, places, table, .. } = self;
        capacity_bytes(vertices) + capacity_bytes(marks) + capacity_bytes(places) + capacity_bytes(table)
    }

    #[inline(always)]
    fn make_room(&mut self, count: usize) {
        if self.vertices.len() < count + LANES {
            self.vertices.resize(count + LANES, 0);
        }
    }

    /// Adds the base vertex, and pads the list by repeating its last vertex, which does nothing that the real one does not.
    #[inline(always)]
    fn finish(&mut self, count: usize, base_vertex: u32) -> usize {
        for vertex in &mut self.vertices[..count] {
            *vertex = vertex.wrapping_add(base_vertex);
        }
        let last = self.vertices[count - 1];
        self.vertices[count..count + LANES].fill(last);
        count
    }

    /// Lists the indices that occur in increasing order, which is the best order to fetch them in.
    ///
    /// # Safety
    ///
    /// Every index is at least `low`, and less than `range` above it.
    #[inline(always)]
    unsafe fn number_by_marks<S: Simd>(&mut self, indices: &mut [u32], low: u32, range: usize) -> usize {
        let padded = range.next_multiple_of(GROUP);
        if self.marks.len() < padded {
            self.marks.resize(padded, 0);
            self.places.resize(padded, 0);
        }
        let (marks, places) = (&mut self.marks[..padded], &mut self.places[..padded]);
        for index in indices.iter_mut() {
            *index -= low;
        }
        for &step in indices.iter() {
            // SAFETY: every index is within the range.
            unsafe { *marks.get_unchecked_mut(step as usize) = 1 };
        }

        // In a range with no gap, an index's distance from the lowest is its place already.
        if range <= indices.len() && marks[..range].iter().fold(1, |all, mark| all & mark) == 1 {
            marks.fill(0);
            for (step, vertex) in self.vertices[..range].iter_mut().enumerate() {
                *vertex = low + step as u32;
            }
            return range;
        }

        let mut count = 0;
        let groups = marks.as_chunks_mut::<GROUP>().0.iter_mut().zip(places.as_chunks_mut::<GROUP>().0);
        for (group, (marks, places)) in groups.enumerate() {
            let mut word = u64::from_le_bytes(*marks);
            if word == 0 {
                continue;
            }
            *marks = [0; GROUP];
            let first = low + (group * GROUP) as u32;
            if word == u64::from_le_bytes([1; GROUP]) {
                let steps = I32x8::<S>::INDEX;
                // SAFETY: both destinations are eight words long.
                unsafe {
                    (steps + count as i32).store(places.as_mut_ptr());
                    (steps + first as i32).store(self.vertices[count..count + GROUP].as_mut_ptr());
                }
                count += GROUP;
                continue;
            }
            while word != 0 {
                let step = word.trailing_zeros() / 8;
                (places[step as usize], self.vertices[count]) = (count as u32, first + step);
                count += 1;
                word &= word - 1;
            }
        }

        for index in indices {
            // SAFETY: as above.
            *index = unsafe { *places.get_unchecked(*index as usize) };
        }
        count
    }

    /// Lists indices in order of first use. One that another has pushed out of the table is listed again.
    fn number_by_table(&mut self, indices: &mut [u32]) -> usize {
        if self.table.is_empty() || self.listed.checked_add(indices.len() as u32 + 1).is_none() {
            (self.table, self.listed) = (vec![Entry::default(); TABLE_SIZE], 0);
        }
        let (table, vertices, first) = (&mut self.table[..TABLE_SIZE], &mut self.vertices[..], self.listed + 1);
        let mut count = 0;
        for place in indices {
            let index = *place;
            // Close indices never collide, and folding in the upper bits separates the rows of a wide grid.
            let entry = &mut table[(index as usize + index as usize / TABLE_SIZE * 1237) % TABLE_SIZE];
            let found = (entry.index == index) & (entry.serial >= first);
            *place = std::hint::select_unpredictable(found, entry.serial.wrapping_sub(first), count);
            *entry = Entry { index, serial: first + *place };
            vertices[count as usize] = index;
            count += u32::from(!found);
        }
        self.listed += count;
        count as usize
    }
}

dispatch! {
    fn number<S>(reuse: &mut Reuse, indices: &mut [u32], base_vertex: u32) -> usize {
        let (mut low, mut high) = (u32::MAX, 0);
        for &index in indices.iter() {
            (low, high) = (low.min(index), high.max(index));
        }
        let range = (high - low) as usize + 1;
        reuse.make_room(indices.len());
        let count = if range <= MARKED_RANGE.min(MARKED_SPARSENESS * indices.len()) {
            // SAFETY: the range runs from the lowest index to the highest.
            unsafe { reuse.number_by_marks::<S>(indices, low, range) }
        } else {
            reuse.number_by_table(indices)
        };
        reuse.finish(count, base_vertex)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbered(reuse: &mut Reuse, indices: &[u32]) -> usize {
        let mut places = indices.to_vec();
        let count = reuse.number(&mut places, 10);
        for (&place, index) in places.iter().zip(indices) {
            assert!((place as usize) < count);
            assert_eq!(reuse.vertices[place as usize], index.wrapping_add(10));
        }
        count
    }

    #[test]
    fn a_short_range_is_listed_without_its_gaps() {
        let mut reuse = Reuse::default();
        assert_eq!(numbered(&mut reuse, &[7, 9, 8, 9, 10, 12, 11]), 6);
        assert_eq!(numbered(&mut reuse, &[7, 9, 12, 9, 7, 12]), 3);
        assert_eq!(numbered(&mut reuse, &[7, 9, 8, 9, 10, 12, 12]), 5);
    }

    #[test]
    fn two_distant_rows_are_listed_without_the_gap() {
        let mut reuse = Reuse::default();
        for start in [0, 3, u32::MAX - 1100] {
            let indices: Vec<_> = (start..start + 100).flat_map(|at| [at, at + 1, at + 1000]).collect();
            assert_eq!(numbered(&mut reuse, &indices), 201);
        }
    }

    #[test]
    fn scattered_indices_are_listed_once_each_whatever_ran_before() {
        let mut reuse = Reuse::default();
        assert_eq!(numbered(&mut reuse, &[0, 900_000, u32::MAX, 900_000, 0, 77]), 4);
        assert_eq!(numbered(&mut reuse, &[77, 0, 77, u32::MAX, 3, 0]), 4);
        reuse.listed = u32::MAX - 3;
        assert_eq!(numbered(&mut reuse, &[77, 0, 77, u32::MAX, 3, 0]), 4);
    }
}
