//! Safe reads of vertex records. All of binning's trust in the front end is in [`Stream::new`].

use std::ops::Deref;

use swrast_geometry::Primitives;
use swrast_simd::{F32x8, I32x8, LANES, Simd, each};
use swrast_state::vertex::{Distances, VertexLayout};

/// Primitives whose vertex records are known to be there.
#[derive(Clone, Copy)]
pub(super) struct Stream<'s>(&'s Primitives<'s>);

/// One vertex of a [`Stream`].
#[derive(Clone, Copy)]
pub(super) struct Record<'s> {
    address: *const u8,
    layout: &'s VertexLayout,
}

/// Eight consecutive vertices of a [`Stream`]. Those past its last hold anything.
#[derive(Clone, Copy)]
pub(super) struct EightRecords<'s>(Record<'s>);

/// The two arrays of distances in a record.
#[derive(Clone, Copy)]
pub(super) enum Distance {
    Clip,
    Cull,
}

impl Distance {
    #[inline(always)]
    pub(super) fn of(self, layout: &VertexLayout) -> Distances {
        match self {
            Self::Clip => layout.clip,
            Self::Cull => layout.cull,
        }
    }
}

impl<'s> Stream<'s> {
    /// # Safety
    /// The primitives are as their type describes them: each corner is below the number of records, the layout's
    /// offsets lie within its stride, and the records are readable up to the next multiple of eight. They stay so until
    /// the tiles have drawn whatever is binned from them.
    #[inline(always)]
    pub(super) unsafe fn new(primitives: &'s Primitives<'s>) -> Self {
        Self(primitives)
    }

    /// The record with this number.
    #[inline(always)]
    pub(super) fn record(self, number: u32) -> Record<'s> {
        assert!((number as usize) < self.vertex_count);
        self.record_at(number as usize)
    }

    /// All the records, eight at a time.
    #[inline(always)]
    pub(super) fn records_by_eights(self) -> impl Iterator<Item = EightRecords<'s>> {
        (0..self.vertex_count.div_ceil(LANES)).map(move |eight| EightRecords(self.record_at(eight * LANES)))
    }

    #[inline(always)]
    fn record_at(self, number: usize) -> Record<'s> {
        let layout = self.0.layout;
        Record { address: self.vertices.wrapping_add(number * layout.stride as usize), layout }
    }
}

impl<'s> Deref for Stream<'s> {
    type Target = Primitives<'s>;

    #[inline(always)]
    fn deref(&self) -> &Primitives<'s> {
        self.0
    }
}

impl Record<'_> {
    /// In clip coordinates.
    #[inline(always)]
    pub(super) fn position(self) -> [f32; 4] {
        // SAFETY: every record starts with its position.
        unsafe { self.read(0) }
    }

    /// `PointSize`. This and the next two are `None` if the shader does not write them.
    #[inline(always)]
    pub(super) fn point_size(self) -> Option<f32> {
        // SAFETY: the offset is the layout's, for a built-in of one word.
        (self.layout.point_size != 0).then(|| unsafe { self.read(self.layout.point_size) })
    }

    /// `Layer`.
    #[inline(always)]
    pub(super) fn layer(self) -> Option<u32> {
        // SAFETY: the offset is the layout's, for a built-in of one word.
        (self.layout.layer != 0).then(|| unsafe { self.read(self.layout.layer) })
    }

    /// `ViewportIndex`.
    #[inline(always)]
    pub(super) fn viewport_index(self) -> Option<u32> {
        // SAFETY: the offset is the layout's, for a built-in of one word.
        (self.layout.viewport_index != 0).then(|| unsafe { self.read(self.layout.viewport_index) })
    }

    /// One element of `ClipDistance` or `CullDistance`.
    #[inline(always)]
    pub(super) fn distance(self, kind: Distance, plane: u32) -> f32 {
        let Distances { offset, count } = kind.of(self.layout);
        assert!(plane < count);
        // SAFETY: the layout has `count` floats from that offset on.
        unsafe { self.read(offset + 4 * plane) }
    }

    /// # Safety
    /// A `T` at this offset lies within the layout's stride.
    #[inline(always)]
    unsafe fn read<T: bytemuck::Pod>(self, offset: u32) -> T {
        // SAFETY: records are made only for those that a stream has, and any bits are a `T`.
        unsafe { self.address.add(offset as usize).cast::<T>().read_unaligned() }
    }
}

impl<'s> EightRecords<'s> {
    /// Their clip coordinates: x, y, z and w.
    #[inline(always)]
    pub(super) fn positions<S: Simd>(self) -> [F32x8<S>; 4] {
        // SAFETY: all eight records are readable, and each starts with the 16 bytes of its position.
        F32x8::transpose4(each!(lane in 4 => unsafe {
            I32x8::load_halves(self.lane(lane).address, self.lane(lane + 4).address).bitcast()
        }))
    }

    /// Their [`Record::distance`].
    #[inline(always)]
    pub(super) fn distances<S: Simd>(self, kind: Distance, plane: u32) -> F32x8<S> {
        F32x8::from_array(each!(lane in [0, 1, 2, 3, 4, 5, 6, 7] => self.lane(lane).distance(kind, plane)))
    }

    #[inline(always)]
    fn lane(self, lane: usize) -> Record<'s> {
        debug_assert!(lane < LANES);
        Record { address: self.0.address.wrapping_add(lane * self.0.layout.stride as usize), ..self.0 }
    }
}
