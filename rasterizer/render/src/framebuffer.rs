//! The attachments of a pass, in the form in which tiles load, store and resolve them.

use swrast_format::Format;
use swrast_image::Surface;
use swrast_state::blend::MAX_COLOR_ATTACHMENTS;

use crate::bounds::Bounds;
use crate::tile::DepthFormat;
use crate::{Attachment, ClearValue, LoadOp, PassInfo, RateAttachment, ResolveMode, Slot};

/// The index of the depth target. Colour targets come before it.
pub(crate) const DEPTH: usize = MAX_COLOR_ATTACHMENTS;
/// The index of the stencil target.
pub(crate) const STENCIL: usize = DEPTH + 1;
/// The number of targets.
pub(crate) const TARGETS: usize = STENCIL + 1;

/// A texel in its format's little-endian words.
pub(crate) type Words = [u32; 4];

/// One aspect of an attachment.
pub(crate) struct Target {
    /// Where its samples are between flushes. With fewer samples than the pass, it is replicated when loaded and
    /// never stored.
    pub(crate) surface: Surface,
    /// The value that the load operation gives it, until the first flush has applied that.
    pub(crate) clear: Option<Words>,
    /// Whether the contents are needed after the pass.
    pub(crate) keep: bool,
    /// Where it is resolved to.
    pub(crate) resolve: Option<Surface>,
    pub(crate) resolve_mode: ResolveMode,
    /// Whether this is a single-sampled attachment of a multisampled pass. `resolve` is then the attachment itself,
    /// and is kept up to date by every flush.
    pub(crate) implicit: bool,
    /// Where an implicit target's samples go, from the first flush that is not the last.
    pub(crate) samples: Option<SampleStore>,
}

/// Multisampled storage for a single-sampled attachment.
pub(crate) struct SampleStore {
    _memory: Vec<u8>,
    pub(crate) surface: Surface,
}

/// What a pass renders to.
pub(crate) struct Framebuffer {
    pub(crate) area: Bounds,
    pub(crate) layers: u32,
    pub(crate) view_mask: u32,
    /// The sample count of the targets, if there are any.
    pub(crate) samples: Option<u32>,
    pub(crate) targets: [Option<Target>; TARGETS],
    /// A bit for each colour target.
    pub(crate) colors: u32,
    pub(crate) depth_format: Option<DepthFormat>,
    pub(crate) rates: Option<RateAttachment>,
}

impl Slot {
    pub(crate) fn index(self) -> usize {
        match self {
            Self::Color(index) => usize::from(index).min(DEPTH - 1),
            Self::Depth => DEPTH,
            Self::Stencil => STENCIL,
        }
    }
}

impl Framebuffer {
    pub(crate) fn new(info: &PassInfo) -> Self {
        let attachment = |index| match index {
            DEPTH => &info.depth,
            STENCIL => &info.stencil,
            _ => &info.colors[index],
        };
        let attachments = || (0..TARGETS).filter_map(|index| attachment(index).as_ref());
        let samples = attachments().map(|attachment| attachment.surface.samples.max(info.samples)).max();
        let mut area = Bounds::from(info.area);
        let mut layers = if info.view_mask == 0 { info.layers } else { info.view_mask.ilog2() + 1 };
        for surface in attachments().flat_map(|attachment| attachment.resolve.iter().chain([&attachment.surface])) {
            area = area.intersection(Bounds::new([0, 0], [surface.width as i32, surface.height as i32]));
            layers = layers.min(surface.slices);
        }
        let target = |index| attachment(index).as_ref().map(|found| Target::new(index, found, samples.unwrap_or(1)));
        Self {
            area,
            layers,
            view_mask: info.view_mask,
            samples,
            targets: std::array::from_fn(target),
            colors: info.colors.iter().rev().fold(0, |mask, color| mask << 1 | u32::from(color.is_some())),
            depth_format: info.depth.map(|depth| DepthFormat::of(depth.surface.format)),
            rates: info.rates,
        }
    }

    /// The targets that are present, with their indices.
    pub(crate) fn targets(&self) -> impl Iterator<Item = (usize, &Target)> {
        self.targets.iter().enumerate().filter_map(|(index, target)| Some((index, target.as_ref()?)))
    }

    /// Whether a layer belongs to the pass.
    pub(crate) fn has_layer(&self, layer: u32) -> bool {
        layer < self.layers && (self.view_mask == 0 || self.view_mask >> layer & 1 != 0)
    }

    /// Each `ViewIndex`: just 0 without multiview.
    pub(crate) fn views(&self) -> impl Iterator<Item = u32> + use<> {
        let mask = self.view_mask.max(1);
        (0..=mask.ilog2()).filter(move |view| mask >> view & 1 != 0)
    }

    /// A number for the tile in a layer, column and row, which grows in that order.
    #[inline(always)]
    pub(crate) fn tile_number(&self, layer: u32, [column, row]: [u32; 2]) -> u32 {
        let [columns, rows] = self.area.tiles().max.map(u32::from);
        (layer * rows + row) * columns + column
    }

    /// Prepares a flush, and says whether it has to visit tiles that nothing is drawn in.
    pub(crate) fn begin_flush(&mut self, last: bool) -> bool {
        let mut everywhere = false;
        for target in self.targets.iter_mut().flatten() {
            if target.implicit && !last && target.samples.is_none() {
                target.samples = Some(SampleStore::new(target.surface, self.samples.unwrap_or(1), self.layers));
                everywhere = true;
            }
            everywhere |= target.clear.is_some() && (target.keep || !last);
            everywhere |= last && target.resolve.is_some() && !target.implicit;
        }
        everywhere
    }

    /// Notes that memory now holds every target.
    pub(crate) fn end_flush(&mut self) {
        for target in self.targets.iter_mut().flatten() {
            target.clear = None;
            if let Some(store) = &target.samples {
                target.surface = store.surface;
            }
        }
    }
}

impl Target {
    fn new(index: usize, attachment: &Attachment, samples: u32) -> Self {
        let Attachment { surface, load, store, resolve, resolve_mode } = *attachment;
        let implicit = surface.samples < samples;
        Self {
            surface,
            clear: match load {
                LoadOp::Load => None,
                LoadOp::Clear(value) => Some(pack_clear(index, surface.format, value)),
            },
            keep: store,
            resolve: if implicit { Some(surface) } else { resolve },
            resolve_mode,
            implicit,
            samples: None,
        }
    }
}

/// A clear value in the format of the target at `index`.
pub(crate) fn pack_clear(index: usize, format: Format, value: ClearValue) -> Words {
    match index {
        DEPTH => [DepthFormat::of(format).pack(f32::from_bits(value[0])), 0, 0, 0],
        STENCIL => [value[0] & u32::from(u8::MAX), 0, 0, 0],
        _ => swrast_image::pack(format, value),
    }
}

impl SampleStore {
    fn new(model: Surface, samples: u32, slices: u32) -> Self {
        let row_pitch = model.width as usize * model.format.block_size() as usize;
        let sample_pitch = row_pitch * model.height as usize;
        let slice_pitch = sample_pitch * samples as usize;
        let (mut memory, size) = (Vec::new(), slice_pitch * slices as usize);
        // A panic loses the device, where a failed allocation would end the process.
        memory.try_reserve_exact(size).expect("no memory for the samples of a single-sampled attachment");
        memory.resize(size, 0);
        let address = memory.as_mut_ptr();
        Self {
            _memory: memory,
            surface: Surface { address, slices, samples, row_pitch, sample_pitch, slice_pitch, tiles: None, ..model },
        }
    }
}
