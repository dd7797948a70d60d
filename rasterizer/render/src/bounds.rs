//! Rectangles of pixels.

use swrast_state::fragment::TILE_SIZE;
use swrast_state::raster::{MAX_FRAMEBUFFER_SIZE, Rect};

/// The pixels from `min` up to but not including `max`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Bounds {
    pub(crate) min: [u16; 2],
    pub(crate) max: [u16; 2],
}

impl Bounds {
    /// The identity of [`Bounds::union`].
    pub(crate) const EMPTY: Self = Self { min: [u16::MAX; 2], max: [0; 2] };

    /// The part of a rectangle that lies in the largest framebuffer.
    #[inline(always)]
    pub(crate) fn new(min: [i32; 2], max: [i32; 2]) -> Self {
        let limit = |value: i32| value.clamp(0, MAX_FRAMEBUFFER_SIZE as i32) as u16;
        Self { min: min.map(limit), max: max.map(limit) }
    }

    /// The pixels of the tile in a column and row.
    pub(crate) fn of_tile([column, row]: [u32; 2]) -> Self {
        let min = [column, row].map(|index| (index * TILE_SIZE) as u16);
        Self { min, max: min.map(|start| start + TILE_SIZE as u16) }
    }

    #[inline(always)]
    pub(crate) fn is_empty(self) -> bool {
        self.min[0] >= self.max[0] || self.min[1] >= self.max[1]
    }

    #[inline(always)]
    pub(crate) fn intersection(self, other: Self) -> Self {
        Self {
            min: [self.min[0].max(other.min[0]), self.min[1].max(other.min[1])],
            max: [self.max[0].min(other.max[0]), self.max[1].min(other.max[1])],
        }
    }

    #[inline(always)]
    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            min: [self.min[0].min(other.min[0]), self.min[1].min(other.min[1])],
            max: [self.max[0].max(other.max[0]), self.max[1].max(other.max[1])],
        }
    }

    #[inline(always)]
    pub(crate) fn contains(self, [x, y]: [u32; 2]) -> bool {
        let (x, y) = (x as u16, y as u16);
        (self.min[0] <= x) & (x < self.max[0]) & (self.min[1] <= y) & (y < self.max[1])
    }

    /// Width and height.
    #[inline(always)]
    pub(crate) fn size(self) -> [u32; 2] {
        [self.max[0].saturating_sub(self.min[0]).into(), self.max[1].saturating_sub(self.min[1]).into()]
    }

    /// The number of pixels.
    #[inline(always)]
    pub(crate) fn area(self) -> u32 {
        self.size()[0] * self.size()[1]
    }

    /// The columns and rows of the tiles that it touches.
    #[inline(always)]
    pub(crate) fn tiles(self) -> Self {
        const SIZE: u16 = TILE_SIZE as u16;
        Self {
            min: [self.min[0] / SIZE, self.min[1] / SIZE],
            max: [self.max[0].div_ceil(SIZE), self.max[1].div_ceil(SIZE)],
        }
    }

    /// Whether it touches the same tiles as `other`.
    #[inline(always)]
    pub(crate) fn has_tiles_of(self, other: Self) -> bool {
        const FINE: u16 = TILE_SIZE as u16 - 1;
        let corners =
            |Self { min, max }| bytemuck::cast::<_, u64>([min, max]) - bytemuck::cast::<_, u64>([0u16, 0, 1, 1]);
        (corners(self) ^ corners(other)) & bytemuck::cast::<_, u64>([!FINE; 4]) == 0
    }

    /// The same pixels, counted from `origin`, which must not lie right of or below them.
    #[inline(always)]
    pub(crate) fn relative_to(self, [x, y]: [u16; 2]) -> Self {
        Self { min: [self.min[0] - x, self.min[1] - y], max: [self.max[0] - x, self.max[1] - y] }
    }
}

impl From<Rect> for Bounds {
    fn from(Rect { x, y, width, height }: Rect) -> Self {
        Self::new([x, y], [x.saturating_add_unsigned(width), y.saturating_add_unsigned(height)])
    }
}
