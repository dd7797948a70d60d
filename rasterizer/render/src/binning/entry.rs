//! What the geometry phase leaves for the tiles.

use swrast_state::fragment::Linear;

use crate::bounds::Bounds;

/// What an [`Entry`] stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Form {
    /// A whole triangle, whose corners are [`Projected`] vertices.
    #[default]
    Triangle,
    /// A triangular [`Shape`] that clipping has cut from a triangle, or that needs double precision.
    Part,
    /// The [`Shape`] of a point or line. Its fourth corner lies opposite the first.
    Parallelogram,
    /// The same, for a corner or edge of a polygon that faces away.
    BackParallelogram,
    /// A polygon that is rasterised conservatively. Its triangular [`Shape`] gives only its planes and its facing.
    Hull,
    /// A clear of the bounds.
    Clear,
}

impl Form {
    #[inline(always)]
    pub(crate) fn is_parallelogram(self) -> bool {
        matches!(self, Self::Parallelogram | Self::BackParallelogram)
    }
}

/// A primitive or clear in submission order. Tiles work out its edges and planes, so that it stays small.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(32))]
pub(crate) struct Entry {
    /// The vertices of the original primitive within its group, the provoking one first.
    pub(crate) corners: [u32; 3],
    /// The `PrimitiveId` of a whole triangle, or else the index of the shape or clear.
    pub(crate) item: u32,
    /// The pixels that it may cover, within the scissor.
    pub(crate) bounds: Bounds,
    /// The index of its [`Group`].
    pub(crate) group: u32,
    pub(crate) layer: u16,
    pub(crate) viewport: u8,
    pub(crate) form: Form,
}

/// The vertices that some entries share.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Group {
    /// The address of the first record.
    pub(crate) vertices: usize,
    pub(crate) stride: u32,
    /// The index of the first vertex's [`Projected`] form.
    pub(crate) projected: u32,
    /// The index of the draw's plan in the job.
    pub(crate) plan: u32,
}

impl Group {
    /// The addresses of the vertex records of one of its entries.
    #[inline(always)]
    pub(crate) fn records(&self, entry: &Entry) -> [usize; 3] {
        let record = |corner: usize| self.vertices + entry.corners[corner] as usize * self.stride as usize;
        [record(0), record(1), record(2)]
    }
}

/// A vertex in framebuffer coordinates.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(16))]
pub(crate) struct Projected {
    /// In subpixels. For a vertex that needs clipping, [`Projected::CLIPPED`] and the planes that it is outside of.
    pub(crate) position: [i32; 2],
    pub(crate) inverse_w: f32,
    pub(crate) depth: f32,
}

impl Projected {
    pub(crate) const CLIPPED: i32 = i32::MIN;
}

/// A corner of a [`Shape`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Corner {
    /// In subpixels.
    pub(crate) position: [i32; 2],
    /// Each [`Linear`] there.
    pub(crate) values: [f32; 4],
}

impl Corner {
    #[inline(always)]
    pub(crate) fn depth(self) -> f32 {
        self.values[Linear::Depth as usize]
    }
}

/// A triangle or parallelogram whose corners are not the vertices of its primitive.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub(crate) corners: [Corner; 3],
    /// `PrimitiveId`.
    pub(crate) id: u32,
    /// The index of its corners in double precision, or [`Shape::PLAIN`].
    pub(crate) precise: u32,
}

impl Shape {
    /// Single precision is enough for it. No list has this index.
    pub(crate) const PLAIN: u32 = u32::MAX;
}

/// Twice a triangle's area. It is positive if the corners run clockwise on the screen.
#[inline(always)]
pub(crate) fn doubled_area([a, b, c]: [[i32; 2]; 3]) -> i64 {
    i64::from(b[0] - a[0]) * i64::from(c[1] - a[1]) - i64::from(c[0] - a[0]) * i64::from(b[1] - a[1])
}
