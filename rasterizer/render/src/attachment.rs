//! The attachments of a pass, and what happens to them at its start and end.

use swrast_image::{ResolveMode, Surface};
use swrast_state::blend::MAX_COLOR_ATTACHMENTS;
use swrast_state::raster::{Rect, ShadingRate};

/// The bits of a `VkClearColorValue`. Depth is the first word as an `f32`, and stencil the first word.
pub type ClearValue = [u32; 4];

/// What an attachment holds at the start of a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadOp {
    /// What it held before. This also serves for `DONT_CARE` and `NONE`, which keeps results repeatable.
    Load,
    /// One value.
    Clear(ClearValue),
}

/// One aspect of an attachment.
#[derive(Clone, Copy)]
pub struct Attachment {
    /// The plane of the view's mip level, from its first layer on, with the view's format for that aspect.
    pub surface: Surface,
    /// What it holds at the start.
    pub load: LoadOp,
    /// Whether its contents are needed after the pass. Only `DONT_CARE` makes this false.
    pub store: bool,
    /// Where it is resolved to at the end.
    pub resolve: Option<Surface>,
    /// How samples are combined for `resolve`, or for a single-sampled `surface` in a multisampled pass.
    pub resolve_mode: ResolveMode,
}

/// A fragment shading rate attachment.
#[derive(Clone, Copy)]
pub struct RateAttachment {
    /// The level of the view, with one byte for each texel.
    pub surface: Surface,
    /// The binary logarithms of the width and height that a texel stands for.
    pub shifts: [u32; 2],
}

impl RateAttachment {
    /// The rate at a pixel of a layer or view. Outside the attachment it is one pixel.
    ///
    /// # Safety
    /// The surface is valid.
    #[inline]
    pub(crate) unsafe fn rate(&self, [x, y]: [u32; 2], layer: u32) -> ShadingRate {
        let Self { surface, shifts } = self;
        let (x, y, layer) = (x >> shifts[0], y >> shifts[1], if surface.slices > 1 { layer } else { 0 });
        if x >= surface.width || y >= surface.height || layer >= surface.slices {
            return ShadingRate::default();
        }
        // SAFETY: the texel is within the surface, and has at least a byte.
        ShadingRate::clamped(unsafe { surface.block(x, y, layer, 0).read() }.into())
    }
}

/// A dynamic render pass instance, or one subpass.
#[derive(Clone, Copy, Default)]
pub struct PassInfo {
    /// The render area.
    pub area: Rect,
    /// The number of layers. Ignored with multiview.
    pub layers: u32,
    /// The views, or 0 without multiview.
    pub view_mask: u32,
    /// The sample count for multisampled rendering to single-sampled attachments, or 0 to take the attachments'.
    pub samples: u32,
    /// The colour attachments.
    pub colors: [Option<Attachment>; MAX_COLOR_ATTACHMENTS],
    /// The depth attachment.
    pub depth: Option<Attachment>,
    /// The stencil attachment.
    pub stencil: Option<Attachment>,
    /// The fragment shading rate attachment.
    pub rates: Option<RateAttachment>,
}

/// Names one attachment of a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// A colour attachment, by index.
    Color(u8),
    /// The depth attachment.
    Depth,
    /// The stencil attachment.
    Stencil,
}

/// One rectangle of one aspect of `vkCmdClearAttachments`.
#[derive(Clone, Copy, Debug)]
pub struct Clear {
    /// The attachment. Nothing happens if the pass has none there.
    pub slot: Slot,
    /// The value.
    pub value: ClearValue,
    /// The rectangle.
    pub rect: Rect,
    /// The first layer. With multiview, every view is cleared.
    pub base_layer: u32,
    /// The number of layers.
    pub layer_count: u32,
}
