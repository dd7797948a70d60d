//! Makes the records through which shaders see images and texel buffers.

use std::ops::Range;

use swrast_format::{Aspect, Channel, Format, Numeric};
use swrast_state::image::{
    BlockRecord, ChannelSource, FilterTables, LEVEL_TABLE_LENGTH, MAX_TEXEL_BUFFER_ELEMENTS, PlaneRecord, Swizzle,
    TexelClass, TileRecord, ViewRecord, ViewType,
};
use swrast_state::sampler::{SUB_TEXEL_PRECISION_BITS, fixed_lod};

use crate::{BoundImage, PlaneLayout};

/// An image view as the application describes it.
#[derive(Clone, Debug)]
pub struct ViewDescription {
    /// The type.
    pub view_type: ViewType,
    /// The format of the view.
    pub format: Format,
    /// The aspect that shaders read.
    pub aspect: Aspect,
    /// The first mip level.
    pub base_level: u32,
    /// How many levels.
    pub levels: u32,
    /// The first array layer, or the first slice of a 2D view of a 3D image.
    pub base_layer: u32,
    /// How many of those.
    pub layers: u32,
    /// The swizzle.
    pub components: [Swizzle; 4],
    /// The least level of detail, counted from the image's first level.
    pub min_lod: f32,
    /// The slices of a 3D view that storage access sees.
    pub storage_slices: Option<Range<u32>>,
}

impl ViewDescription {
    /// A view of every colour texel of an image.
    pub fn whole(view_type: ViewType, image: &crate::ImageDescription) -> Self {
        Self {
            view_type,
            format: image.format,
            aspect: Aspect::Color,
            base_level: 0,
            levels: image.levels,
            base_layer: 0,
            layers: image.layers,
            components: Swizzle::IDENTITY,
            min_lod: 0.0,
            storage_slices: None,
        }
    }

    /// The image's level for an entry of a level table. The view has at least one.
    fn level(&self, index: usize) -> u32 {
        self.base_level + (index as u32).min(self.levels - 1)
    }
}

impl BoundImage<'_> {
    /// The record of a view. Ranges are cut to what the image has, and a view that makes no sense is empty.
    pub fn view(&self, view: &ViewDescription) -> ViewRecord {
        self.try_view(view).unwrap_or(ViewRecord::EMPTY)
    }

    fn try_view(&self, view: &ViewDescription) -> Option<ViewRecord> {
        let image = &self.layout.description;
        let levels = view.levels.min(image.levels.saturating_sub(view.base_level));
        let view = &ViewDescription { levels, ..view.clone() };
        let format = if image.format.is_color() { view.format } else { image.format.aspect_format(view.aspect) };
        let mut record = ViewRecord {
            levels,
            samples: image.samples,
            min_lod: fixed_lod((view.min_lod - view.base_level as f32).clamp(0.0, levels.checked_sub(1)? as f32)),
            max_lod: fixed_lod(levels as f32 - 1.0),
            ..record_for(format, view.components)
        };
        if let Some(divisor) = format.info().chroma_divisor {
            record.chroma_divisor = divisor;
            self.add_ycbcr_planes(view, &mut record)?;
        } else if let Some(decoded) = format.decoded() {
            match self.decoded.filter(|_| format.decodes_like(image.format)) {
                Some(copy) => record.planes[0] = plane_record(copy.layout, copy.address, decoded, view)?,
                None => self.add_blocks(view, decoded, &mut record)?,
            }
        } else {
            let plane = image.format.plane_index(view.aspect);
            record.planes[0] = plane_record(self.layout.planes.get(plane)?, self.planes[plane], format, view)?;
        }
        self.add_tiles(view, &mut record);
        record.filter = filter_tables(&record.planes[0]);
        let slices = record.planes[0].extent(2);
        let storage = view.storage_slices.clone().unwrap_or(0..slices);
        record.storage_first_slice = storage.start;
        record.storage_slices = storage.end.min(slices).saturating_sub(storage.start);
        Some(record)
    }

    /// Makes a record read the image's own blocks, whose texels have the format `decoded`.
    fn add_blocks(&self, view: &ViewDescription, decoded: Format, record: &mut ViewRecord) -> Option<()> {
        let layout = &self.layout.planes[0];
        layout.format.is_compatible_with(view.format).then_some(())?;
        let mut plane = with_format(plane_record(layout, self.planes[0], view.format, view)?, decoded);
        for index in 0..LEVEL_TABLE_LENGTH {
            let [width, height, _] = self.layout.level_extent(view.level(index));
            (plane.sizes[0][index], plane.sizes[1][index]) = (width, height);
        }
        record.blocks = Some(BlockRecord { format: view.format, class: plane.class, tiles: None });
        record.planes[0] = without_addresses(plane);
        Some(())
    }

    /// If the image is partially resident, makes a record look its texels up.
    fn add_tiles(&self, view: &ViewDescription, record: &mut ViewRecord) {
        let layout = self.layout.planes.get(self.layout.description.format.plane_index(view.aspect));
        let Some(tiling) = layout.and_then(|layout| layout.tiling.as_ref()) else { return };
        let first_slice = if view.view_type == ViewType::D3 { 0 } else { view.base_layer };
        let (table, first) = (self.planes[0] as u64, view.base_level * TileRecord::LEVEL + first_slice);
        let tiles =
            Some(TileRecord { tiling: std::ptr::from_ref(tiling) as u64, table, first, shows_residency: false });
        let plane = record.planes[0];
        let uncompressed = BlockRecord { format: plane.format, class: plane.class, tiles };
        record.blocks = Some(BlockRecord { tiles, ..record.blocks.unwrap_or(uncompressed) });
        record.planes[0] = PlaneRecord {
            // Nothing is read there, but it lets views be compared for overlap as if codes were addresses.
            base: table + u64::from(first),
            offsets: std::array::from_fn(|index| (view.level(index) - view.base_level) * TileRecord::LEVEL),
            slice_pitches: [1; _],
            sample_pitch: TileRecord::SAMPLE,
            ..without_addresses(plane)
        };
    }

    fn add_ycbcr_planes(&self, view: &ViewDescription, record: &mut ViewRecord) -> Option<()> {
        let format = view.format;
        let interleaved = format.block_extent()[0] == 2;
        if interleaved {
            // Luma and chroma are two readings of the same rows: as texels of two channels, and of four.
            let (pairs, blocks) = match format.channels()[0]?.bits {
                8 => (Format::R8G8_UNORM, Format::R8G8B8A8_UNORM),
                10 => (Format::R10X6G10X6_UNORM_2PACK16, Format::R10X6G10X6B10X6A10X6_UNORM_4PACK16),
                12 => (Format::R12X4G12X4_UNORM_2PACK16, Format::R12X4G12X4B12X4A12X4_UNORM_4PACK16),
                _ => (Format::R16G16_UNORM, Format::R16G16B16A16_UNORM),
            };
            let chroma = plane_record(&self.layout.planes[0], self.planes[0], blocks, view)?;
            let [widths, heights, slices] = chroma.sizes;
            let sizes = [widths.map(|width| width * 2), heights, slices];
            let row_texels = chroma.row_texels.map(|texels| texels * 2);
            record.planes[0] = with_format(PlaneRecord { sizes, row_texels, ..chroma }, pairs);
            record.planes[1] = chroma;
        } else {
            for (index, plane) in format.planes().iter().enumerate() {
                record.planes[index] =
                    plane_record(self.layout.planes.get(index)?, self.planes[index], plane.format, view)?;
            }
        }
        for (index, channel) in format.channels().iter().enumerate() {
            let Some(Channel { offset, bits, plane, .. }) = *channel else { continue };
            let plane = if interleaved { u8::from(index != Swizzle::G as usize) } else { plane };
            record.sources[index] = ChannelSource { plane, channel: (offset / bits.next_multiple_of(8)) as u8 };
        }
        Some(())
    }
}

/// What [`ViewRecord::residency`] has to point to, if the view is of a partially resident image.
pub fn residency_view(view: &ViewRecord) -> Option<Box<ViewRecord>> {
    let (blocks, format) = (view.blocks?, Format::R32_SFLOAT);
    let tiles = Some(TileRecord { shows_residency: true, ..blocks.tiles? });
    let ViewRecord { components, one, numeric, .. } = record_for(format, Swizzle::IDENTITY);
    let blocks = Some(BlockRecord { class: class_of(format), tiles, ..blocks });
    let mut record = Box::new(ViewRecord { components, one, numeric, blocks, ..*view });
    record.planes[0] = without_addresses(with_format(view.planes[0], format));
    Some(record)
}

/// The record of a texel buffer.
pub fn texel_buffer_view(address: *mut u8, size: u64, format: Format) -> ViewRecord {
    let elements = (size / u64::from(format.block_size())).min(MAX_TEXEL_BUFFER_ELEMENTS.into()) as u32;
    if elements == 0 || format.block_size() as usize > size_of::<crate::Texel>() || format.block_extent() != [1, 1] {
        return ViewRecord::EMPTY;
    }
    let mut record = ViewRecord { levels: 1, samples: 1, storage_slices: 1, ..record_for(format, Swizzle::IDENTITY) };
    let plane =
        PlaneRecord { base: address as u64, sizes: [elements, 1, 1].map(|size| [size; _]), ..PlaneRecord::EMPTY };
    record.planes[0] = with_format(plane, format);
    record
}

/// A record with no texels yet, and with what follows from the format and swizzle alone.
fn record_for(format: Format, components: [Swizzle; 4]) -> ViewRecord {
    let substitute = |component: Swizzle| match format.channels().get(component as usize) {
        Some(None) if component == Swizzle::A => Swizzle::One,
        Some(None) => Swizzle::Zero,
        _ => component,
    };
    ViewRecord {
        components: match (format.is_64_bit(), format.words()) {
            // The words of 64-bit channels travel as if they were channels.
            (true, 2) => [Swizzle::R, Swizzle::G, Swizzle::Zero, Swizzle::One],
            (true, _) => Swizzle::IDENTITY,
            _ => components.map(substitute),
        },
        one: if format.is_integer() { 1 } else { 1f32.to_bits() },
        numeric: format.numeric(),
        sources: [0, 1, 2, 3].map(|channel| ChannelSource { plane: 0, channel }),
        ..ViewRecord::EMPTY
    }
}

/// The view's part of a plane, with each block read as one texel of `format`.
fn plane_record(layout: &PlaneLayout, address: *mut u8, format: Format, view: &ViewDescription) -> Option<PlaneRecord> {
    let size = u64::from(format.block_size());
    if format.block_size() != layout.format.block_size() || size as usize > size_of::<crate::Texel>() {
        return None;
    }
    let volume = view.view_type == ViewType::D3;
    let (base_layer, layers) = if volume { (0, u32::MAX) } else { (view.base_layer, view.layers) };
    let first = layout.surface(address, view.base_level).slice_range(base_layer, layers);
    let mut record =
        PlaneRecord { base: first.address as u64, sample_pitch: first.sample_pitch as u32, ..PlaneRecord::EMPTY };
    for index in 0..LEVEL_TABLE_LENGTH {
        let level = layout.surface(address, view.level(index)).slice_range(base_layer, layers);
        if level.slices == 0 || !volume && level.slices < first.slices {
            return None;
        }
        [record.sizes[0][index], record.sizes[1][index]] = level.blocks();
        record.sizes[2][index] = level.slices;
        record.row_texels[index] = (level.row_pitch as u64 / size) as u32;
        record.offsets[index] = (level.address as u64 - record.base) as u32;
        record.slice_pitches[index] = level.slice_pitch as u32;
    }
    Some(with_format(record, format))
}

fn filter_tables(plane: &PlaneRecord) -> FilterTables {
    let fixed = |size: u32| (size << SUB_TEXEL_PRECISION_BITS) as i32;
    FilterTables {
        derivative_scales: [0, 0, 1, 1].map(|axis| plane.extent(axis) as f32),
        scales: [0, 1].map(|axis| plane.sizes[axis].map(|size| fixed(size) as f32)),
        limits: [2, 1].map(|least_rows| {
            [plane.sizes[0], plane.sizes[1].map(|rows| rows.max(least_rows))]
                .map(|sizes| sizes.map(|size| fixed(size - 1) - 1))
        }),
        rows: std::array::from_fn(|level| {
            let first = plane.base + u64::from(plane.offsets[level]);
            let pitch = if plane.sizes[1][level] > 1 { plane.row_texels[level] * plane.texel_size } else { 0 };
            [first, first + u64::from(pitch)]
        }),
    }
}

fn with_format(plane: PlaneRecord, format: Format) -> PlaneRecord {
    let blue_first = format.channels()[2].is_some_and(|blue| blue.offset == 0);
    PlaneRecord {
        format,
        info: format.info(),
        texel_size: format.block_size(),
        inline_size: format.block_size(),
        inline_format: format.raw(),
        class: class_of(format),
        blue_first,
        ..plane
    }
}

/// The plane, for the general routines alone.
fn without_addresses(plane: PlaneRecord) -> PlaneRecord {
    PlaneRecord { class: TexelClass::Blocks, inline_size: 0, inline_format: 0, ..plane }
}

fn class_of(format: Format) -> TexelClass {
    let Some(red) = format.channels()[0] else { return TexelClass::Other };
    let count = format.channels().iter().flatten().count();
    match (format, red.numeric, red.bits, count) {
        (Format::R5G6B5_UNORM_PACK16, ..) => TexelClass::Unorm565,
        (Format::A2B10G10R10_UNORM_PACK32, ..) => TexelClass::Unorm10x3,
        (Format::B10G11R11_UFLOAT_PACK32, ..) => TexelClass::Float11x3,
        (Format::E5B9G9R9_UFLOAT_PACK32, ..) => TexelClass::Float9x3,
        (Format::R8G8_SNORM, ..) => TexelClass::Snorm8x2,
        (Format::R8G8B8A8_SNORM, ..) => TexelClass::Snorm8x4,
        (Format::R16G16_SNORM, ..) => TexelClass::Snorm16x2,
        (_, Numeric::Unorm, 8, 1) => TexelClass::Unorm8,
        (_, Numeric::Unorm, 8, 2) => TexelClass::Unorm8x2,
        (_, Numeric::Unorm, 8, 4) => TexelClass::Unorm8x4,
        (_, Numeric::Srgb, 8, 4) => TexelClass::Srgb8x4,
        (_, Numeric::Unorm, 16, 1) => TexelClass::Unorm16,
        (_, Numeric::Unorm, 16, 2) => TexelClass::Unorm16x2,
        (_, Numeric::Unorm, 16, 4) => TexelClass::Unorm16x4,
        (_, Numeric::Sfloat, 16, 1) => TexelClass::Float16,
        (_, Numeric::Sfloat, 16, 2) => TexelClass::Float16x2,
        (_, Numeric::Sfloat, 16, 4) => TexelClass::Float16x4,
        (_, _, 32, 1) => TexelClass::Word,
        (_, _, 32, 2) => TexelClass::Wordx2,
        (_, _, 32, 4) => TexelClass::Wordx4,
        _ => TexelClass::Other,
    }
}
