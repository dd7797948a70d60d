//! The primitive stream that the front end hands to the rasteriser.

use swrast_state::vertex::{PrimitiveKind, VertexLayout};

/// Shaded primitives in submission order.
pub struct Primitives<'a> {
    /// Points, lines or triangles.
    pub kind: PrimitiveKind,
    /// How many primitives there are: at least one.
    pub count: usize,
    /// The first vertex record. Records live in the [`VertexArena`](crate::VertexArena) until it is reset, and can be
    /// read up to the next multiple of eight.
    pub vertices: *const u8,
    /// How many records there are. Some may belong to no primitive.
    pub vertex_count: usize,
    /// The layout of a record.
    pub layout: &'a VertexLayout,
    /// The record numbers of each primitive's corners, in slices padded with zeros to a multiple of eight.
    ///
    /// - A triangle has its provoking vertex first, and keeps its winding.
    /// - A line has its start, its end and its provoking vertex, which is one of the two.
    /// - A point has its vertex three times.
    pub corners: [&'a [u32]; 3],
    /// Each primitive's `PrimitiveId` as the fragment shader sees it, padded like `corners`.
    pub ids: &'a [u32],
    /// For lines, whether each one continues the strip of the one before it. Empty for other kinds.
    pub continues: &'a [bool],
}
