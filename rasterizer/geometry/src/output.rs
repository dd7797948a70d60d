//! The end of the front end: counts and captures primitives, and hands those of one stream to the rasteriser.

use swrast_simd::{LANES, dispatch};
use swrast_state::statistics::StreamCounter;
use swrast_state::vertex::{PrimitiveKind, ProvokingVertex};

use crate::feedback::Captured;
use crate::list::{PrimitiveList, Records};
use crate::{GeometryState, Piece, Primitives, VertexArena};

/// A list for each corner of a primitive.
pub(crate) type Columns = [Vec<u32>; 3];

/// Where the last stage of a chunk puts its results.
pub(crate) struct Output<'o, 'a> {
    pub(crate) state: &'a GeometryState<'a>,
    pub(crate) arena: &'o mut VertexArena,
    pub(crate) columns: &'o mut Columns,
    pub(crate) captured: &'o mut Option<Captured<'a>>,
    pub(crate) sink: &'o mut dyn FnMut(&Primitives),
    /// The bytes that stages may still promise to themselves.
    pub(crate) room: usize,
    /// The work that had no room, in order.
    pub(crate) pieces: &'o mut Vec<Piece>,
}

impl Output<'_, '_> {
    /// Whether a stage may make up to `bytes` now. Once work has been left for later, all that follows it must be too.
    pub(crate) fn has_room(&self, bytes: usize) -> bool {
        bytes <= self.room && self.room > 0 && self.pieces.is_empty()
    }

    pub(crate) fn take_room(&mut self, bytes: usize) {
        self.room = self.room.saturating_sub(bytes);
    }

    /// Takes the next primitives of a stream. The list is left in no particular state.
    ///
    /// # Safety
    ///
    /// The list's corners are records that the last stage wrote into the arena.
    pub(crate) unsafe fn emit(&mut self, stream: usize, records: Records, list: &mut PrimitiveList) {
        let count = list.len();
        if count == 0 {
            return;
        }
        if let Some(statistics) = self.state.statistics {
            statistics.add_to_stream(stream, StreamCounter::Generated, count as u64);
        }
        if let Some(captured) = self.captured {
            // SAFETY: the capture was made for the last stage, whose records these are.
            unsafe { captured.append(stream, records, list) };
        }
        // Every stream is counted and captured, and only one is rasterised.
        if stream != self.state.assembly.rasterization_stream as usize {
            return;
        }

        // The rasteriser takes a list for each corner, in whole vectors. Rotating a triangle brings its provoking
        // vertex to the front and keeps its winding.
        let padded = count.next_multiple_of(LANES);
        list.corners.resize(padded * list.corner_count, 0);
        list.ids.resize(padded, 0);
        let last = self.state.assembly.provoking_vertex == ProvokingVertex::Last;
        if list.corner_count > 1 {
            split_corners(&list.corners, list.corner_count, self.columns);
        }
        let column = |corner: usize| &self.columns[corner][..padded];
        let (kind, corners) = match list.corner_count {
            1 => (PrimitiveKind::Point, [&list.corners[..]; 3]),
            2 => (PrimitiveKind::Line, [0, 1, usize::from(last)].map(column)),
            _ => (PrimitiveKind::Triangle, if last { [2, 0, 1] } else { [0, 1, 2] }.map(column)),
        };
        if kind == PrimitiveKind::Line {
            list.continues.resize(count, false);
        }
        // A `PrimitiveId` that a geometry shader writes is a flat output, so it comes from the provoking vertex.
        if let offset @ 1.. = records.layout.primitive_id as usize {
            let provoking = corners[if kind == PrimitiveKind::Line { 2 } else { 0 }];
            for (id, &corner) in list.ids[..count].iter_mut().zip(provoking) {
                // SAFETY: the stage wrote this word of the record.
                *id = unsafe { records.at(corner).add(offset).cast::<u32>().read() };
            }
        }
        let Records { start: vertices, count: vertex_count, layout } = records;
        let (ids, continues) = (&list.ids[..], &list.continues[..]);
        (self.sink)(&Primitives { kind, count, vertices, vertex_count, layout, corners, ids, continues });
    }
}

dispatch! {
    fn split_corners<S>(corners: &[u32], corner_count: usize, columns: &mut Columns) {
        if corner_count == 2 { split::<2>(corners, columns) } else { split::<3>(corners, columns) }
    }
}

#[inline(always)]
fn split<const N: usize>(corners: &[u32], columns: &mut Columns) {
    let batches = corners.as_chunks::<N>().0.as_chunks::<LANES>().0;
    for (corner, column) in columns[..N].iter_mut().enumerate() {
        if column.len() < batches.len() * LANES {
            column.resize(batches.len() * LANES, 0);
        }
        for (batch, out) in batches.iter().zip(column.as_chunks_mut::<LANES>().0) {
            for lane in 0..LANES {
                out[lane] = batch[lane][corner];
            }
        }
    }
}
