//! Where each texel of an image lies in its memory.
//!
//! Planes follow one another. A plane holds its levels, a level its slices (array layers or depth slices), a slice its
//! samples, and a sample its rows of texel blocks. A partially resident image has a [`Tiling`] instead.

use swrast_format::Format;
use swrast_state::image::{LEVEL_TABLE_LENGTH, MAX_DIMENSION, MAX_RESOURCE_SIZE};

use crate::tiling::Tiling;

/// `maxResourceSize` for a partially resident image, whose offsets have 64 bits.
pub const MAX_TILED_SIZE: u64 = 1 << 40;

/// The alignment of planes and levels within an image, and the alignment to ask of its memory.
pub const IMAGE_ALIGNMENT: u64 = 64;

/// Bytes after the last texel of a plane that samplers may read, so that they can fetch neighbours in one load.
const READ_SLACK: u64 = 32;

/// What decides the layout of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageDescription {
    /// The format.
    pub format: Format,
    /// Width, height and depth in texels.
    pub extent: [u32; 3],
    /// Mip levels.
    pub levels: u32,
    /// Array layers.
    pub layers: u32,
    /// Samples in a texel.
    pub samples: u32,
    /// Linear tiling: rows have no padding.
    pub linear: bool,
}

impl ImageDescription {
    /// An optimally tiled 2D image with one level, layer and sample.
    pub const fn new(format: Format, width: u32, height: u32) -> Self {
        Self { format, extent: [width, height, 1], levels: 1, layers: 1, samples: 1, linear: false }
    }
}

/// One mip level of one plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LevelLayout {
    /// Bytes from the start of the plane.
    pub offset: u64,
    /// Width, height and depth in texels.
    pub extent: [u32; 3],
    /// Depth times array layers.
    pub slices: u32,
    /// Bytes from one row of blocks to the next.
    pub row_pitch: u64,
    /// Bytes from one sample of a texel to the next.
    pub sample_pitch: u64,
    /// Bytes from one array layer or depth slice to the next.
    pub slice_pitch: u64,
}

/// One plane, or one decoded copy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlaneLayout {
    /// The single-plane format of its texels.
    pub format: Format,
    /// Bytes from the start of an image that is not disjoint.
    pub offset: u64,
    /// Its size in bytes.
    pub size: u64,
    /// Samples in a texel.
    pub samples: u32,
    /// Its mip levels.
    pub levels: Vec<LevelLayout>,
    /// Present if it is stored in tiles. The levels' offsets and pitches then describe only what a copy by rows takes.
    pub tiling: Option<Tiling>,
}

impl PlaneLayout {
    fn new(image: &ImageDescription, format: Format, divisor: [u32; 2], offset: u64) -> Option<Self> {
        let [block_width, block_height] = format.block_extent();
        let mut levels = Vec::new();
        let mut size = 0;
        for level in 0..image.levels {
            let [width, height, depth] = image.extent.map(|length| (length >> level).max(1));
            let extent = [width.div_ceil(divisor[0]), height.div_ceil(divisor[1]), depth];
            let rows = u64::from(extent[1].div_ceil(block_height));
            let mut row_pitch = u64::from(extent[0].div_ceil(block_width)) * u64::from(format.block_size());
            // With a pitch that is a large power of two, a column of texels would fall into a few cache sets.
            // Blocks are read too seldom for that to matter.
            let may_pad = !image.linear && !format.is_compressed() && format.block_size().is_power_of_two();
            if may_pad && rows > 1 && row_pitch.is_multiple_of(1024) {
                row_pitch += 64;
            }
            let sample_pitch = row_pitch.checked_mul(rows)?;
            let mut slice_pitch = sample_pitch.checked_mul(image.samples.into())?;
            // So would the texels along a ray through a volume.
            if may_pad && depth > 1 && slice_pitch.is_multiple_of(4096) {
                slice_pitch += 3 * 64;
            }
            let slices = depth.checked_mul(image.layers)?;
            levels.push(LevelLayout { offset: size, extent, slices, row_pitch, sample_pitch, slice_pitch });
            let bytes = slice_pitch.checked_mul(slices.into()).filter(|&bytes| bytes <= MAX_TILED_SIZE)?;
            size += bytes.next_multiple_of(IMAGE_ALIGNMENT);
        }
        let size = (size + READ_SLACK).next_multiple_of(IMAGE_ALIGNMENT);
        Some(Self { format, offset, size, samples: image.samples, levels, tiling: None })
    }
}

/// The layout of a whole image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageLayout {
    /// What it was made from.
    pub description: ImageDescription,
    /// One for each of the format's planes.
    pub planes: Vec<PlaneLayout>,
    /// Its size in bytes.
    pub size: u64,
}

impl ImageLayout {
    /// The layout of an image, or `None` if it is empty or exceeds a limit such as [`MAX_RESOURCE_SIZE`].
    pub fn new(description: &ImageDescription) -> Option<Self> {
        Self::by_rows(description).filter(|layout| layout.size <= MAX_RESOURCE_SIZE)
    }

    /// That of a partially resident image. `None` also if its format has no standard shape of sparse block.
    pub fn tiled(description: &ImageDescription, is_volume: bool) -> Option<Self> {
        let mut layout = Self { size: 0, ..Self::by_rows(description)? };
        for plane in &mut layout.planes {
            let extents: Vec<_> = plane.levels.iter().map(|level| level.extent).collect();
            let tiling = Tiling::new(plane.format, plane.samples, is_volume, &extents, layout.size)?;
            plane.size = tiling.layer_pitch.checked_mul(description.layers.into())?;
            layout.size = layout.size.checked_add(plane.size)?;
            // Every plane starts from the one table of blocks.
            (plane.offset, plane.tiling) = (0, Some(tiling));
        }
        // A slice has to fit in its part of a view's codes, and only a volume has depth.
        let [slices, others] = if is_volume {
            [description.extent[2], description.layers]
        } else {
            [description.layers, description.extent[2]]
        };
        (layout.size <= MAX_TILED_SIZE && slices <= MAX_DIMENSION && others == 1).then_some(layout)
    }

    /// Makes each plane start at a multiple of `alignment`.
    pub fn align_planes(&mut self, alignment: u64) {
        self.size = 0;
        for plane in &mut self.planes {
            plane.offset = self.size.next_multiple_of(alignment);
            self.size = plane.offset + plane.size;
        }
    }

    fn by_rows(description: &ImageDescription) -> Option<Self> {
        let ImageDescription { format, extent, levels, layers, samples, .. } = *description;
        if extent.contains(&0) || [levels, layers, samples].contains(&0) || levels as usize >= LEVEL_TABLE_LENGTH {
            return None;
        }
        if extent.iter().any(|&length| length > MAX_DIMENSION) {
            return None;
        }
        let mut layout = Self { description: *description, planes: Vec::new(), size: 0 };
        for plane in format.planes() {
            let plane = PlaneLayout::new(description, plane.format, plane.divisor, layout.size)?;
            layout.size += plane.size;
            layout.planes.push(plane);
        }
        Some(layout)
    }

    /// The layout of a decoded copy, which lies outside the image's memory. `None` if the image is not compressed, or
    /// the copy would exceed [`MAX_RESOURCE_SIZE`].
    pub fn decoded(&self) -> Option<PlaneLayout> {
        let layout = PlaneLayout::new(&self.description, self.description.format.decoded()?, [1, 1], 0)?;
        (layout.size <= MAX_RESOURCE_SIZE).then_some(layout)
    }

    /// Width, height and depth of a level, in texels of the first plane.
    pub fn level_extent(&self, level: u32) -> [u32; 3] {
        self.planes[0].levels[level as usize].extent
    }
}
