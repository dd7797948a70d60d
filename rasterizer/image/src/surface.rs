//! Raw views of image memory.

use std::ptr::NonNull;

use swrast_format::{Aspect, Format};

use crate::layout::{ImageLayout, PlaneLayout};
use crate::tiling::Tiling;

/// Some slices (array layers or depth slices) of one level of one plane. It owns nothing and checks nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Surface {
    /// The first texel block.
    pub address: *mut u8,
    /// A single-plane format.
    pub format: Format,
    /// Width in texels.
    pub width: u32,
    /// Height in texels.
    pub height: u32,
    /// Array layers or depth slices.
    pub slices: u32,
    /// Samples in a texel.
    pub samples: u32,
    /// Bytes from one row of blocks to the next.
    pub row_pitch: usize,
    /// Bytes from one sample of a texel to the next.
    pub sample_pitch: usize,
    /// Bytes from one slice to the next.
    pub slice_pitch: usize,
    /// Present if it is stored in tiles. The address is then that of the image's table of blocks, the pitches mean
    /// nothing, and only [`Surface::pieces`] leads to the texels.
    pub tiles: Option<Tiles>,
}

/// Where a surface lies in a partially resident image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiles {
    pub(crate) tiling: NonNull<Tiling>,
    pub(crate) level: u8,
    /// Its first texel block and slice.
    pub(crate) origin: [u16; 3],
}

// SAFETY: a surface is an address and numbers; whoever dereferences the address answers for races.
unsafe impl Send for Surface {}
// SAFETY: as for `Send`.
unsafe impl Sync for Surface {}

impl PlaneLayout {
    /// All slices of a level, given the address of the plane.
    pub fn surface(&self, plane_address: *mut u8, level: u32) -> Surface {
        let tiles = self.tiling.as_ref().map(|it| Tiles { tiling: it.into(), level: level as u8, origin: [0; 3] });
        let level = &self.levels[level as usize];
        Surface {
            address: plane_address.wrapping_add(if tiles.is_some() { 0 } else { level.offset as usize }),
            tiles,
            format: self.format,
            width: level.extent[0],
            height: level.extent[1],
            slices: level.slices,
            samples: self.samples,
            row_pitch: level.row_pitch as usize,
            sample_pitch: level.sample_pitch as usize,
            slice_pitch: level.slice_pitch as usize,
        }
    }
}

impl Surface {
    /// The address of a texel block. `x` and `y` count blocks.
    #[inline]
    pub fn block(&self, x: u32, y: u32, slice: u32, sample: u32) -> *mut u8 {
        self.row(y, slice, sample).wrapping_add(x as usize * self.format.block_size() as usize)
    }

    /// The address of a row of blocks.
    #[inline]
    pub fn row(&self, y: u32, slice: u32, sample: u32) -> *mut u8 {
        debug_assert!(self.tiles.is_none());
        let offset = y as usize * self.row_pitch + slice as usize * self.slice_pitch;
        self.address.wrapping_add(offset + sample as usize * self.sample_pitch)
    }

    /// Width and height in blocks.
    pub fn blocks(&self) -> [u32; 2] {
        let [width, height] = self.format.block_extent();
        [self.width.div_ceil(width), self.height.div_ceil(height)]
    }

    /// At most `count` slices from `first` on.
    pub fn slice_range(self, first: u32, count: u32) -> Self {
        Self { slices: count.min(self.slices.saturating_sub(first)), ..self.moved([0, 0, first]) }
    }

    /// The part that lies in a box of texels. `x` and `y` are multiples of the block size.
    pub fn crop(self, [x, y, slice]: [u32; 3], [width, height, slices]: [u32; 3]) -> Self {
        let [block_width, block_height] = self.format.block_extent();
        Self {
            width: width.min(self.width.saturating_sub(x)),
            height: height.min(self.height.saturating_sub(y)),
            slices: slices.min(self.slices.saturating_sub(slice)),
            ..self.moved([x / block_width, y / block_height, slice])
        }
    }

    /// The part that lies in a box of texel blocks.
    pub fn part(self, origin: [u32; 3], extent: [u32; 3]) -> Self {
        let [width, height] = self.format.block_extent();
        let in_texels = |[x, y, slice]: [u32; 3]| [x * width, y * height, slice];
        self.crop(in_texels(origin), in_texels(extent))
    }

    /// With another first texel block. The caller cuts the size, to nothing if that block is outside.
    #[inline]
    fn moved(self, by: [u32; 3]) -> Self {
        let Some(tiles) = self.tiles else { return Self { address: self.block(by[0], by[1], by[2], 0), ..self } };
        let origin = std::array::from_fn(|axis| tiles.origin[axis].wrapping_add(by[axis] as u16));
        Self { tiles: Some(Tiles { origin, ..tiles }), ..self }
    }

    /// The same blocks, read as another format of the same block size.
    pub fn reinterpret(self, format: Format) -> Self {
        if format.block_extent() == self.format.block_extent() {
            return Self { format, ..self };
        }
        let ([columns, rows], [width, height]) = (self.blocks(), format.block_extent());
        Self { format, width: columns * width, height: rows * height, ..self }
    }
}

/// All the texels of a compressed image, which samplers read faster than its blocks. Whoever writes to the blocks
/// brings it up to date.
#[derive(Clone, Copy, Debug)]
pub struct DecodedCopy<'a> {
    /// What [`ImageLayout::decoded`] gives.
    pub layout: &'a PlaneLayout,
    /// Its first byte.
    pub address: *mut u8,
}

/// An image together with the memory that it is bound to.
#[derive(Clone, Copy, Debug)]
pub struct BoundImage<'a> {
    /// Its layout.
    pub layout: &'a ImageLayout,
    /// The address of each plane.
    pub planes: [*mut u8; 3],
    /// Its decoded copy, if it has one.
    pub decoded: Option<DecodedCopy<'a>>,
}

// SAFETY: as for `Surface`.
unsafe impl Send for BoundImage<'_> {}
// SAFETY: as for `Surface`.
unsafe impl Sync for BoundImage<'_> {}

impl<'a> BoundImage<'a> {
    /// An image that is not disjoint, starts at `address` and has no decoded copy.
    pub fn new(layout: &'a ImageLayout, address: *mut u8) -> Self {
        let offset = |index: usize| layout.planes.get(index).map_or(0, |plane| plane.offset as usize);
        Self { layout, planes: std::array::from_fn(|index| address.wrapping_add(offset(index))), decoded: None }
    }

    /// All slices of one level of an aspect.
    pub fn surface(&self, aspect: Aspect, level: u32) -> Surface {
        let plane = self.layout.description.format.plane_index(aspect);
        self.layout.planes[plane].surface(self.planes[plane], level)
    }
}
